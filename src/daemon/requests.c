/* What each request on the control socket does. The last reply to any has "done", and "error" if
 * it failed. */
#include "daemon/control.h"
#include "daemon/status.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    JOBS_PER_PIECE = 100, /* about a millisecond's work */
};

static const char *job_of(const struct client *client) {
    return json_get_text(client->request, "job");
}

static void produce_status(struct daemon *daemon, struct client *client) {
    for (int i = 0; i < JOBS_PER_PIECE && client->next_name < client->names.count; i++) {
        json_t *job = status_of_live_job(daemon->engine, client->names.items[client->next_name++]);
        if (job && daemon->is_stopping)
            json_put(job, "next", json_null());
        if (job)
            client_send(client, json_pack("{so}", "job", job));
    }
    if (client->next_name == client->names.count)
        client_finish(client, json_pack("{so}", "daemon", status_of_daemon(daemon)));
}

static void serve_status(struct daemon *daemon, struct client *client) {
    if (job_of(client))
        strings_add(&client->names, xstrdup(job_of(client)));
    else
        client->names = status_live_names(daemon->engine);
    client->produce = produce_status;
}

static int on_long_wait(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context) {
    struct client *client = context;
    CLEANUP(freep) char *why = status_why_waiting(client->control->daemon->engine, job_of(client));
    client_send(client, json_pack("{so}", "waiting", json_text(why)));
    return 0;
}

/* The client worked the instant out, perhaps from a schedule that has been edited since. */
static bool is_occurrence(const struct job *job, int64_t instant) {
    int64_t next;
    return job && instant > 0 &&
           schedule_next(job->schedule, job->options->zone, instant - 1, &next) == 0 &&
           next == instant;
}

static void serve_run(struct daemon *daemon, struct client *client) {
    bool is_backfill = json_object_get(client->request, "scheduled");
    struct run_request request = {
        .name = job_of(client),
        .trigger = is_backfill ? TRIGGER_BACKFILL : TRIGGER_MANUAL,
        .scheduled = json_get_integer(client->request, "scheduled"),
        .waits_its_turn = is_backfill,
    };
    sd_id128_t id;
    struct cause cause;
    if (is_backfill && !is_occurrence(config_find_job(engine_config(daemon->engine), request.name),
                                      request.scheduled)) {
        client_fail(client, "that time is not in the schedule that the daemon has for %s",
                    request.name);
        return;
    }
    if (engine_run(daemon->engine, &request, &id, &cause) < 0) {
        client_fail(client, "%s", cause.text);
        return;
    }
    json_put_text(client->request, "run_id", SD_ID128_TO_UUID_STRING(id));
    client_send(client, json_pack("{ss}", "run_id", SD_ID128_TO_UUID_STRING(id)));
    (void) sd_event_add_time_relative(daemon->loop, &client->timer, CLOCK_MONOTONIC,
                                      WAIT_WORTH_TELLING_US, MILLISECOND_US, on_long_wait, client);
}

static void serve_pause(struct daemon *daemon, struct client *client) {
    struct cause cause;
    if (engine_pause(daemon->engine, job_of(client), json_get_integer(client->request, "until_us"),
                     &cause) < 0)
        client_fail(client, "%s", cause.text);
    else
        client_finish(client, json_object());
}

static void serve_kill(struct daemon *daemon, struct client *client) {
    int count = engine_kill(daemon->engine, job_of(client));
    client_finish(client, json_pack("{si}", "count", count));
}

/* Sends what "tail_of" has printed if it is unfinished. With "follow" the listener goes on. */
static void serve_logs(struct daemon *daemon, struct client *client) {
    const char *wanted = json_get_text(client->request, "tail_of"), *tail = NULL;
    sd_id128_t id;
    size_t size = 0;
    if (wanted && sd_id128_from_string(wanted, &id) >= 0)
        tail = engine_output(daemon->engine, id, &size);
    client_send(client, json_pack("{sb}", "has_tail", size > 0));
    if (size > 0 && json_get_boolean(client->request, "as_text"))
        client_send(client, json_pack("{so}", "tail", json_bytes(tail, size)));
    else if (size > 0)
        client_send_output(client, STREAM_STDOUT, tail, size);
    if (!json_get_boolean(client->request, "follow"))
        client_finish(client, json_object());
}

static void serve_reload(struct daemon *daemon, struct client *client) {
    daemon_reload(daemon);
    const struct config *config = engine_config(daemon->engine);
    size_t errors = config->error_count + (daemon->listen_error.text[0] != '\0');
    client_finish(client,
                  json_pack("{sIsIso}", "jobs", (json_int_t) config->job_count, "errors",
                            (json_int_t) errors, "problems", status_of_live_problems(daemon)));
}

static void serve_upgrade(struct daemon *daemon, UNUSED struct client *client) {
    upgrade_begin(daemon);
}

/* Only those who could read it from our files or environment get this far. */
static void serve_cluster(struct daemon *daemon, struct client *client) {
    const char *url =
        status_cluster_of(engine_config(daemon->engine), engine_cluster_url(daemon->engine),
                          json_get_text(client->request, "of"));
    client_finish(client, json_pack("{so}", "url", json_text(url)));
}

static const struct handler {
    const char *command;
    void (*serve)(struct daemon *daemon, struct client *client);
    bool needs_job, works_while_stopping;
} handlers[] = {
    { "status", serve_status, .works_while_stopping = true },
    { "logs", serve_logs, .works_while_stopping = true },
    { "cluster", serve_cluster, .works_while_stopping = true },
    { "run", serve_run, .needs_job = true },
    { "pause", serve_pause, .needs_job = true, .works_while_stopping = true },
    { "kill", serve_kill, .needs_job = true, .works_while_stopping = true },
    { "reload", serve_reload, .needs_job = false },
    { "upgrade", serve_upgrade, .needs_job = false },
};

static void note_found(void *found, UNUSED const struct job_view *view) {
    *(bool *) found = true;
}

/* A removed job counts for as long as it has a run. */
static bool knows_job(const struct daemon *daemon, const char *name) {
    bool found = false;
    scheduler_each_job(engine_scheduler(daemon->engine), name, note_found, &found);
    return found;
}

void request_serve(struct daemon *daemon, struct client *client) {
    const struct config *config = engine_config(daemon->engine);
    const struct handler *handler = handlers;
    while (handler < handlers + COUNT_OF(handlers) && !client_awaits(client, handler->command))
        handler++;
    const char *job = job_of(client);

    if (handler == handlers + COUNT_OF(handlers) || (handler->needs_job && !job)) {
        client_fail(client, "the daemon does not understand this request");
    } else if (daemon->is_stopping && !handler->works_while_stopping) {
        client_fail(client, "the daemon is stopping");
    } else if (job && !knows_job(daemon, job) &&
               (handler->needs_job || !strings_contain(&config->faulty_jobs, job))) {
        CLEANUP(freep) char *message = status_why_no_job(config, job);
        client_fail(client, "%s", message);
    } else {
        handler->serve(daemon, client);
    }
}

/* A client follows one run if its request has "run_id", else every run of its job. */
static bool follows(const struct client *client, const char *job, sd_id128_t run_id) {
    if (!client_awaits(client, "run") && !client_awaits(client, "logs"))
        return false;
    const char *wanted = json_get_text(client->request, "run_id");
    if (wanted)
        return strcmp(wanted, SD_ID128_TO_UUID_STRING(run_id)) == 0;
    return job_of(client) && strcmp(job_of(client), job) == 0;
}

static void on_event(void *context, const struct event *event) {
    const struct daemon *daemon = context;
    struct client *client;
    TAILQ_FOREACH(client, &daemon->control->clients, link) {
        if (!follows(client, event->run->job, event->run->id))
            continue;
        client->timer = sd_event_source_disable_unref(client->timer);
        if (event->kind == EVENT_FINISHED && json_object_get(client->request, "run_id"))
            client_finish(client, status_of_event(event));
        else
            client_send(client, status_of_event(event));
    }
}

static void on_output(void *context, const struct child_tag *tag, enum stream stream,
                      const char *bytes, size_t size) {
    const struct daemon *daemon = context;
    struct client *client;
    TAILQ_FOREACH(client, &daemon->control->clients, link)
        if (follows(client, tag->job, tag->run_id) && !json_get_boolean(client->request, "quiet"))
            client_send_output(client, stream, bytes, size);
}

struct engine_listener request_listener(struct daemon *daemon) {
    return (struct engine_listener){ on_event, on_output, daemon };
}

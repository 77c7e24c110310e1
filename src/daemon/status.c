#include "daemon/status.h"

#include "base/duration.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* null for 0 and NEVER. */
static json_t *json_time(int64_t time_us) {
    if (time_us == 0 || time_us == NEVER)
        return json_null();
    return json_string_nocheck(time_format(time_us / SECOND_US, 0).text);
}

static const char *state_of(const struct job_view *view, bool is_disabled) {
    if (view->running > 0)
        return "running";
    if (view->waiting > 0)
        return "waiting";
    if (is_disabled)
        return "disabled";
    return view->paused_until_us > 0 ? "paused" : "idle";
}

static json_t *describe_run(const struct run_record *run) {
    json_t *object = json_object();
    run_put_json(run, object);
    json_put(object, "started", json_time(run->started_us));
    json_put(object, "due", json_time(run->due_us));
    return object;
}

static void put_definition(json_t *object, const struct job_view *view) {
    const struct job *job = view->job;
    if (view->is_listed) {
        CLEANUP(freep) char *english = schedule_describe(job->schedule);
        json_put_text(object, "schedule", schedule_text(job->schedule));
        json_put_text(object, "english", english);
        json_put_text(object, "timezone", zone_name(job->options->zone));
    } else {
        json_put(object, "removed", json_true());
    }
    json_put_text(object, "description", job->options->description);
    json_put_text(object, "lock", job->options->lock);
    json_put_text(object, "scope", job_is_shared(job) ? "cluster" : NULL);
    if (!job->options->enabled)
        json_put(object, "disabled", json_true());
}

char status_initial(enum result result) {
    return (char) toupper(*result_names[result]);
}

static void put_summary(json_t *object, const struct job_summary *summary) {
    char recent[RECENT_RESULTS + 1] = "";
    for (size_t i = 0; i < RECENT_RESULTS && summary->recent[i] != RESULT_NONE; i++)
        recent[i] = status_initial(summary->recent[i]);
    json_put(object, "last_finished", json_time(summary->last_finished_us));
    json_put(object, "last_success", json_time(summary->last_success_us));
    json_put_integer(object, "last_duration_ms", summary->last_duration_us / MILLISECOND_US);
    json_put_text(object, "recent", recent);
}

void status_put_activity(json_t *object, const struct job_view *view,
                         const struct job_summary *summary) {
    static const char *const optional[] = { "paused", "paused_until", "running", "waiting", "run" };
    for (size_t i = 0; json_object_get(object, "state") && i < COUNT_OF(optional); i++)
        (void) json_object_del(object, optional[i]);
    json_put_text(object, "state", state_of(view, json_get_boolean(object, "disabled")));
    json_put(object, "last_result", json_text(result_names[summary->recent[0]]));
    if (view->paused_until_us > 0) {
        json_put(object, "paused", json_true());
        json_put(object, "paused_until", json_time(view->paused_until_us));
    }
    if (view->running + view->waiting > 0) {
        json_put_integer(object, "running", view->running);
        json_put_integer(object, "waiting", view->waiting);
    }
    if (view->oldest_run)
        json_put(object, "run", describe_run(view->oldest_run));
    if (summary->recent[0] != RESULT_NONE)
        put_summary(object, summary);
}

json_t *status_of_job(const struct job_facts *facts) {
    json_t *object = json_object();
    json_put_text(object, "name", facts->name);
    if (facts->view.job)
        put_definition(object, &facts->view);
    json_put(object, "next", json_time(facts->view.next_us));
    status_put_activity(object, &facts->view, &facts->summary);
    if (facts->is_faulty)
        json_put(object, "faulty", json_true());
    if (!facts->view.job)
        json_put_text(object, "state", "faulty");
    json_put_text(object, "error", facts->error.text);
    return object;
}

static void add_name(void *names, const struct job_view *view) {
    strings_add(names, xstrdup(view->job->name));
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *) a, *(char *const *) b);
}

static bool is_among(const char *name, char *const *sorted, size_t count) {
    return count > 0 && bsearch(&name, sorted, count, sizeof *sorted, compare_names);
}

struct strings status_live_names(const struct engine *engine) {
    const struct strings *faulty = &engine_config(engine)->faulty_jobs;
    struct strings names = { 0 };
    scheduler_each_job(engine_scheduler(engine), NULL, add_name, &names);
    size_t scheduled_count = names.count;
    for (size_t i = 0; i < faulty->count; i++)
        if (!is_among(faulty->items[i], names.items, scheduled_count))
            strings_add(&names, xstrdup(faulty->items[i]));
    if (names.count > scheduled_count)
        qsort(names.items, names.count, sizeof *names.items, compare_names);
    return names;
}

static void copy_view(void *copy, const struct job_view *view) {
    *(struct job_view *) copy = *view;
}

static void copy_summary(void *copy, const struct job_summary *summary) {
    *(struct job_summary *) copy = *summary;
}

struct job_facts status_live_facts(const struct engine *engine, const char *name) {
    const struct strings *faulty = &engine_config(engine)->faulty_jobs;
    struct job_facts facts = { name, .is_faulty = is_among(name, faulty->items, faulty->count) };
    struct cause cause;
    scheduler_each_job(engine_scheduler(engine), name, copy_view, &facts.view);
    if (history_each_summary(engine_store(engine), name, copy_summary, &facts.summary, &cause) < 0)
        facts.error = cause;
    return facts;
}

json_t *status_of_live_job(const struct engine *engine, const char *name) {
    struct job_facts facts = status_live_facts(engine, name);
    const struct job *job = facts.view.job;
    if (!job && !facts.is_faulty)
        return NULL;
    json_t *object = status_of_job(&facts);
    if (job && job->options->heartbeats.count > 0)
        json_put(object, "monitors", heartbeat_job_status(engine_heartbeat(engine), job));
    return object;
}

static json_t *describe_problem(const struct problem *problem) {
    return json_pack("{sosIssso}", "file", json_text(problem->file), "line",
                     (json_int_t) problem->line, "severity",
                     problem->is_error ? "error" : "warning", "message",
                     json_text(problem->message));
}

json_t *status_of_problems(const struct config *config) {
    json_t *problems = json_array();
    for (size_t i = 0; i < config->problem_count; i++)
        (void) json_array_append_new(problems, describe_problem(&config->problems[i]));
    return problems;
}

json_t *status_of_live_problems(const struct daemon *daemon) {
    json_t *problems = status_of_problems(engine_config(daemon->engine));
    struct cause error = daemon->listen_error;
    struct problem unheard = { (char[]){ "listen" }, 0, true, error.text };
    if (error.text[0] != '\0')
        (void) json_array_append_new(problems, describe_problem(&unheard));
    return problems;
}

json_t *status_of_daemon(const struct daemon *daemon) {
    const struct config *config = engine_config(daemon->engine);
    struct outbox_status outbox = heartbeat_outbox_status(engine_heartbeat(daemon->engine));
    json_t *object = json_object();
    json_put(object, "running", json_true());
    json_put_integer(object, "pid", getpid());
    json_put_text(object, "version", VERSION);
    json_put_text(object, "node", config->settings.node_name);
    json_put(object, "started", json_time(daemon->started_us));
    json_put(object, "stopping", json_boolean(daemon->is_stopping));
    json_put(object, "ledger_error", json_text(engine_ledger_error(daemon->engine)));
    json_put_text(object, "cluster_error", engine_cluster_error(daemon->engine));
    json_put(object, "stuck", json_boolean(engine_is_stuck(daemon->engine)));
    json_put(object, "clock_is_wrong",
             json_boolean(scheduler_clock_is_wrong(engine_scheduler(daemon->engine))));
    json_put_integer(object, "outbox_depth", (int64_t) outbox.depth);
    json_put(object, "outbox_oldest", json_time(outbox.oldest_us));
    json_put(object, "problems", status_of_live_problems(daemon));
    return object;
}

json_t *status_of_event(const struct event *event) {
    return json_pack("{sosi}", "event", event_to_json(event), "status",
                     run_exit_status(event->run));
}

static char *why_behind(const struct run_record *earlier) {
    int64_t left_us = earlier->due_us - clock_wall_us();
    if (earlier->phase != PHASE_WAITING || earlier->result == RESULT_NONE || left_us <= 0)
        return xstrdup("waiting for an earlier run to end");
    return xasprintf("waiting for the earlier run %.8s, which tries again in %s",
                     SD_ID128_TO_STRING(earlier->id), duration_format_roughly(left_us).text);
}

char *status_why_waiting(const struct engine *engine, const char *name) {
    struct job_view view = { 0 };
    scheduler_each_job(engine_scheduler(engine), name, copy_view, &view);
    if (view.job && job_is_shared(view.job))
        return xstrdup("waiting for its turn in the cluster");
    if (!view.job || view.waiting == 0)
        return xstrdup("waiting for the ledger");
    if (view.running + view.waiting > 1 && view.job->options->overlap != OVERLAP_ALLOW)
        return why_behind(view.oldest_run);
    if (view.job->options->lock)
        return xasprintf("waiting for the lock '%s'", view.job->options->lock);
    return xstrdup("waiting for a place under max_running");
}

char *status_why_no_job(const struct config *config, const char *name) {
    if (strings_contain(&config->faulty_jobs, name))
        return xasprintf("job '%s' is faulty; 'hbcron check' says why", name);
    struct suggestion suggestion = { .typed = name };
    for (size_t i = 0; i < config->job_count; i++)
        suggestion_offer(&suggestion, config->jobs[i]->name);
    if (suggestion.best)
        return xasprintf("there is no job '%s'; did you mean '%s'?", name, suggestion.best);
    return xasprintf("there is no job '%s'; 'hbcron check' lists the jobs%s", name,
                     config->error_count > 0 ? " and the errors in their files" : "");
}

const char *status_cluster_of(const struct config *config, const char *url, const char *name) {
    const struct job *job = name ? config_find_job(config, name) : NULL;
    return name && !(job && job_is_shared(job)) ? NULL : url;
}

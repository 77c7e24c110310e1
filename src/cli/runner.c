#include "cli/runner.h"

#include "cli/output.h"
#include "cli/remote.h"
#include "daemon/socket.h"
#include "daemon/solo.h"
#include "daemon/status.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool on_reply(void *context, json_t *reply) {
    struct runner *runner = context;
    const json_t *event = json_object_get(reply, "event");
    const char *name = json_get_text(event, "event");
    runner->has_lost_output |= json_get_integer(reply, "skipped") > 0;
    if (json_get_text(reply, "waiting"))
        log_say(LEVEL_WARNING, "run.waiting", runner->job, "%s", json_get_text(reply, "waiting"));
    if (name && !runner->solo) /* our own engine logs by itself */
        log_write(json_deep_copy(event));
    if (name && strcmp(name, "run.finished") == 0)
        runner->outcome = json_incref(reply);
    return true;
}

static void on_event(void *runner, const struct event *event) {
    CLEANUP(json_decrefp) json_t *reply = status_of_event(event);
    (void) on_reply(runner, reply);
}

/* Through the log's writer, since a slow reader must not hold up our engine. */
static void on_output(void *context, UNUSED const struct child_tag *tag, enum stream stream,
                      const char *bytes, size_t size) {
    const struct runner *runner = context;
    if (runner->is_quiet || size == 0)
        return;
    int fd = stream == STREAM_STDOUT ? STDOUT_FILENO : STDERR_FILENO;
    CLEANUP(buffer_free) struct buffer shown = { 0 };
    output_add(&shown, fd, bytes, size);
    log_write_raw(fd, shown.data, shown.size);
    log_flush();
}

static int load_job(const struct runner *runner, struct config **ret) {
    struct config_sources sources = runner->invocation->sources;
    sources.runs_jobs = true;
    const struct config *config = *ret = config_load(&sources, NULL);
    if (!config->settings_are_faulty && config_find_job(config, runner->job))
        return 0;
    log_problems(config);
    return config->settings_are_faulty ? cli_fail("the settings are faulty")
                                       : cli_no_such_job(config, runner->job);
}

/* The job is looked for first, so that a mistake makes no state folder and waits for no lock. */
static int open_without_daemon(struct runner *runner) {
    CLEANUP(config_freep) struct config *config = NULL;
    int status = load_job(runner, &config);
    if (status != 0)
        return status;
    struct cause cause;
    bool is_daemon;
    int r = runner->fd = socket_connect_or_lock(runner->state_dir, &is_daemon, &cause);
    if (r >= 0 && !is_daemon)
        r = solo_new(TAKE(config), runner->state_dir, runner->job,
                     &(struct engine_listener){ on_event, on_output, runner }, &runner->solo,
                     &cause);
    return r < 0 ? cli_fail("%s", cause.text) : 0;
}

int runner_open(struct runner *runner, const struct invocation *invocation) {
    *runner = (struct runner){
        .invocation = invocation,
        .job = invocation->arguments[0],
        .state_dir = cli_state_dir(invocation),
        .fd = -1,
    };
    if (!runner->state_dir)
        return EXIT_FAILURE;
    runner->fd = remote_connect(invocation, true);
    return runner->fd == -ECONNREFUSED ? open_without_daemon(runner) : runner->fd < 0;
}

void runner_close(struct runner *runner) {
    solo_free(runner->solo);
    closep(&runner->fd);
    json_decref(runner->outcome);
    free(runner->state_dir);
}

static int ask(struct runner *runner, json_t *request, enum patience patience) {
    int fd = runner->fd >= 0 ? runner->fd : remote_connect(runner->invocation, false);
    runner->fd = -1;
    json_put(request, "job", json_text(runner->job));
    if (fd >= 0)
        return remote_ask(fd, request, patience, on_reply, runner);
    json_decref(request);
    return EXIT_FAILURE;
}

/* Whoever presses Ctrl-C may well think that it stopped the job. */
static void on_interrupt(int number) {
    static const char note[] = "\nhbcron: the run goes on in the daemon; 'hbcron kill' ends it\n";
    if (write(STDERR_FILENO, note, sizeof note - 1) != 0)
        (void) signal(number, SIG_DFL);
    (void) raise(number);
}

int runner_run(struct runner *runner, const int64_t *scheduled) {
    json_decref(TAKE(runner->outcome));
    if (runner->solo) {
        struct run_request request = {
            .name = runner->job,
            .trigger = scheduled ? TRIGGER_BACKFILL : TRIGGER_MANUAL,
            .scheduled = scheduled ? *scheduled : 0,
            .waits_its_turn = true, /* what it may find is a dead program's run, being recovered */
        };
        struct cause cause;
        return solo_run(runner->solo, &request, &cause) < 0 ? cli_fail("%s", cause.text) : 0;
    }
    json_t *request = json_pack("{sssb}", "command", "run", "quiet", runner->is_quiet);
    if (scheduled)
        json_put_integer(request, "scheduled", *scheduled);
    (void) signal(SIGINT, on_interrupt);
    return ask(runner, request, PATIENCE_ENDLESS);
}

int runner_pause(struct runner *runner, int64_t until_us) {
    if (!runner->solo)
        return ask(runner,
                   json_pack("{sssI}", "command", "pause", "until_us", (json_int_t) until_us),
                   PATIENCE_LONG);
    struct cause cause;
    if (engine_pause(solo_engine(runner->solo), runner->job, until_us, &cause) < 0)
        return cli_fail("%s", cause.text);
    return 0;
}

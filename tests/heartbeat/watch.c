#include "heartbeat/watch.h"

#include <string.h>

void write_watched_job(const char *rest, ...) {
    FORMATTED(settings, rest);
    scratch_write("jobs.d/a.ini",
                  "[a]\nschedule = @manual\ncommand = env > env; seq 50; exit $(cat code)\n"
                  "heartbeat = %s\n",
                  settings);
}

void run_job(int exit_code) {
    scratch_write("code", "%d", exit_code);
    ASSERT_STATUS(hbcron("run a"), exit_code);
}

static json_t *monitor_status(void) {
    json_t *job = json_array_get(json_object_get(hbcron("status a --json").json, "jobs"), 0);
    return json_array_get(json_object_get(job, "monitors"), 0);
}

void wait_for_monitor(const char *pattern) {
    WAIT_FOR(object_matches(monitor_status(), pattern), "%s in %s", pattern,
             (char *) keep(json_dumps(monitor_status(), 0)));
}

void reload(struct instance *daemon) {
    size_t loads = instance_count(daemon, "event=config.loaded");
    instance_signal(daemon, SIGHUP);
    instance_wait(daemon, loads + 1, "event=config.loaded");
}

char *paths_heard(struct receiver *receiver, const char *part) {
    struct buffer heard = { 0 };
    const struct received *ping;
    for (size_t nth = 1; (ping = receiver_find(receiver, nth, part)); nth++)
        buffer_printf(&heard, "%s%.*s", nth > 1 ? " " : "", (int) strcspn(ping->target, "?"),
                      ping->target);
    return keep(buffer_take(&heard));
}

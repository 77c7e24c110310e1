#include "heartbeat/pulse.h"

#include "heartbeat/line.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static json_t *event_of(const char *trouble) {
    CLEANUP(freep)
    char *text =
        trouble ? xasprintf("failure: %s", trouble) : xstrdup("success: hbcron is running");
    json_t *event = log_entry(trouble ? LEVEL_ERROR : LEVEL_INFO, "daemon.heartbeat", text);
    json_put_text(event, "result", result_names[trouble ? RESULT_FAILURE : RESULT_SUCCESS]);
    return event;
}

static void beat(struct alarm *alarm) {
    struct pulse *pulse = CONTAINER_OF(alarm, struct pulse, alarm);
    int64_t now_us = clock_steady_us();
    alarm_set(alarm, time_after(now_us, pulse->interval_us));
    struct monitor *monitor = monitor_get(pulse->monitors, pulse->job, 0);
    if (!monitor)
        return;
    CLEANUP(json_decrefp) json_t *event = event_of(pulse->trouble);
    CLEANUP(json_decrefp) json_t *row = row_new(event, clock_wall_us());
    struct ping *ping = ping_new(row);
    ping->waiting_since_us = now_us;
    line_add(monitor, ping);
}

void pulse_init(struct pulse *pulse, sd_event *loop, struct monitors *monitors) {
    *pulse = (struct pulse){ .monitors = monitors, .alarm = { .loop = loop, .ring = beat } };
}

void pulse_free(struct pulse *pulse) {
    alarm_free(&pulse->alarm);
    job_unref(pulse->job);
    free(pulse->trouble);
}

/* As a job, it is told to services like any other. Its grace outlasts a restart. */
static struct job *job_of(const char *url, int64_t interval_us) {
    CLEANUP(job_options_unrefp) struct job_options *options = job_options_new();
    CLEANUP(schedule_unrefp) struct schedule *schedule = NULL;
    int64_t seconds = MAX(1, MIN(interval_us / SECOND_US, EXPECTATION_MAX_SECONDS));
    CLEANUP(freep) char *every = xasprintf("@every %" PRId64 "s", seconds);
    struct cause cause;
    if (schedule_parse(every, &schedule, &cause) < 0 ||
        zone_load("UTC", &options->zone, &cause) < 0)
        return NULL;
    strings_add(&options->heartbeats, xstrdup(url));
    options->heartbeat_grace_us = MAX(interval_us, 2 * MINUTE_US);
    return job_new(DAEMON_JOB_NAME, schedule, options, &(struct strings){ 0 });
}

void pulse_configure(struct pulse *pulse, const char *url, int64_t interval_us) {
    if (url && pulse->job && interval_us == pulse->interval_us &&
        strcmp(url, pulse->job->options->heartbeats.items[0]) == 0)
        return;
    job_unref(pulse->job);
    pulse->job = url ? job_of(url, interval_us) : NULL;
    pulse->interval_us = interval_us;
    alarm_set(&pulse->alarm, pulse->job ? 0 : NEVER);
}

void pulse_set_trouble(struct pulse *pulse, const char *trouble) {
    if (text_is_same(trouble, pulse->trouble))
        return;
    free(pulse->trouble);
    pulse->trouble = trouble ? xstrdup(trouble) : NULL;
    if (pulse->job)
        alarm_set(&pulse->alarm, 0);
}

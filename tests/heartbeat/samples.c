#include "heartbeat/samples.h"

static const struct {
    enum event_kind kind;
    enum result result;
    int32_t exit_code, signal;
} endings[] = {
    [START] = { EVENT_STARTED, RESULT_NONE, -1, 0 },
    [SUCCESS] = { EVENT_FINISHED, RESULT_SUCCESS, 0, 0 },
    [SUCCESS_CODE_3] = { EVENT_FINISHED, RESULT_SUCCESS, 3, 0 },
    [EXIT_3] = { EVENT_FINISHED, RESULT_FAILURE, 3, 0 },
    [EXIT_0_UNWANTED] = { EVENT_FINISHED, RESULT_FAILURE, 0, 0 },
    [SIGNAL_9] = { EVENT_FINISHED, RESULT_FAILURE, -1, 9 },
    [TIMEOUT_EXIT_0] = { EVENT_FINISHED, RESULT_TIMEOUT, 0, 0 },
    [KILLED_EXIT_0] = { EVENT_FINISHED, RESULT_KILLED, 0, 0 },
    [INTERRUPTED] = { EVENT_FINISHED, RESULT_INTERRUPTED, -1, 0 },
    [MISSED] = { EVENT_MISSED, RESULT_MISSED, -1, 0 },
};

json_t *sample_row(enum sample sample, uint16_t run) {
    struct run_record record = {
        .id.bytes = { (uint8_t) run, (uint8_t) (run >> 8), [6] = 0x40, [8] = 0x80 },
        .job = "backup",
        .attempt = sample != MISSED,
        .step_count = 1,
        .duration_us = 1500000,
        .result = endings[sample].result,
        .exit_code = endings[sample].exit_code,
        .signal = endings[sample].signal,
        .reason = sample == MISSED ? REASON_OVERLAP : REASON_NONE,
        .missed_count = sample == MISSED,
    };
    struct event event = { .kind = endings[sample].kind, .run = &record };
    CLEANUP(json_decrefp) json_t *entry = event_to_json(&event);
    return row_new(entry, run);
}

struct job *sample_job(const char *schedule, const char *zone, struct job_options *options) {
    CLEANUP(job_options_unrefp) struct job_options *owned = options ? options : job_options_new();
    CLEANUP(schedule_unrefp) struct schedule *parsed = NULL;
    struct cause cause;
    ck_assert_int_eq(schedule_parse(schedule, &parsed, &cause), 0);
    ck_assert_int_eq(zone_load(zone, &owned->zone, &cause), 0);
    return job_new("backup", parsed, owned, &(struct strings){ 0 });
}

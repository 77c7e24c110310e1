/* A run's durable state, as one flat record. A stretch of missed occurrences is one too. */
#pragma once

#include "base/json.h"
#include "model/job.h"

#include <systemd/sd-id128.h>

enum {
    OUTPUT_TAIL_BYTES = 64 * 1024, /* a failure's cause is usually printed last */
    DETAIL_MAX = 199,
};

/* The ledger stores these enums by number: add to their ends only. */

enum trigger {
    TRIGGER_SCHEDULE,
    TRIGGER_CATCH_UP,
    TRIGGER_START, /* run_at_start */
    TRIGGER_REBOOT,
    TRIGGER_MANUAL,
    TRIGGER_BACKFILL,
};
extern const char *const trigger_names[TRIGGER_BACKFILL + 1];
/* Whether such a run does the work of the occurrence at its `scheduled`. */
bool trigger_serves_occurrence(enum trigger trigger);

enum phase {
    PHASE_WAITING, /* no process exists: it may safely start later */
    PHASE_ACTIVE,  /* a process may exist, or may have */
    PHASE_FINISHED,
};

enum result {
    RESULT_NONE,
    RESULT_SUCCESS,
    RESULT_FAILURE,
    RESULT_TIMEOUT,
    RESULT_KILLED,
    RESULT_INTERRUPTED,
    RESULT_MISSED,
};
extern const char *const result_names[RESULT_MISSED + 1];

enum reason {
    REASON_NONE,
    REASON_OVERLAP,
    REASON_DOWNTIME,
    REASON_UNRECORDED,
    REASON_CLUSTER,
};
extern const char *const reason_names[REASON_CLUSTER + 1];

struct run_record {
    sd_id128_t id;
    char job[JOB_NAME_MAX + 1];
    char timezone[ZONE_NAME_MAX + 1];
    enum trigger trigger;
    enum phase phase;
    int64_t scheduled; /* the occurrence, a stretch's first, or when a run was asked for */
    int64_t due_us;    /* the next child starts no earlier than this */

    uint32_t attempt;    /* from 1; 0 before the first */
    uint32_t resumes;    /* how many attempts followed an interruption */
    uint32_t steps_done; /* so also the index of the step at hand */
    uint32_t step_count;
    uint64_t steps_hash; /* of the commands of the steps that are done */

    int64_t started_us, finished_us; /* 0 until then */
    int64_t duration_us, cpu_us;     /* summed over its children */
    int64_t attempt_duration_us;     /* of the last attempt's finished steps, for its timeout */
    int64_t max_rss_kb;

    /* Before PHASE_FINISHED these are the last attempt's, or say why it is being stopped. */
    enum result result;
    int32_t exit_code; /* -1 if there is none */
    int32_t signal;    /* 0 if there is none */
    char detail[DETAIL_MAX + 1];

    /* For a cluster job; else empty and 0. */
    char node[NODE_NAME_MAX + 1]; /* the host of its last attempt */
    int64_t fence;                /* of its last claim; only that claim's host may make the next */

    /* For RESULT_MISSED. */
    enum reason reason;
    int64_t last_missed, missed_count;
    bool count_is_lower_bound;
};

/* How to know a run's processes again after the daemon's death, and not mistake a recycled pid. */
struct session {
    sd_id128_t boot_id;
    int32_t leader;     /* 0 if no child was recorded */
    int64_t started_us; /* CLOCK_BOOTTIME, just before the leader was made */
};

/* Adds the record's fields to `object` under the log's names. */
void run_put_json(const struct run_record *run, json_t *object);
/* One line that begins with the result: "failure: exit code 3, after 1.2s". The caller frees it. */
char *run_summary(const struct run_record *run);
/* As a shell would tell it: 0 for success alone, else the exit code, 128 + the signal, or 1. */
int run_exit_status(const struct run_record *run);

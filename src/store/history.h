/* Questions about the past. They yield 0, or a negative errno with `cause` set. */
#pragma once

#include "store/store.h"

enum {
    RECENT_RESULTS = 20,
};

struct history_query {
    const char *job;       /* NULL for all */
    const char *id_prefix; /* hexadecimal digits and dashes; NULL for all */
    bool bad_only;         /* finished, and not a success */
    int64_t since;         /* by scheduled time, a stretch's last; 0 for all */
    int64_t limit;         /* 0 for all */
    bool with_output;
};

/* As committed, unfinished runs included. Newest first, by the time that `since` goes by. */
int history_each_run(struct store *store, const struct history_query *query,
                     void (*visit)(void *context, const struct stored_run *run), void *context,
                     struct cause *cause);

/* A job's past in brief. Pruning takes nothing from it. */
struct job_summary {
    const char *job;
    uint8_t recent[RECENT_RESULTS]; /* enum result, newest first, then RESULT_NONE */
    int64_t last_finished_us;       /* of recent[0] */
    int64_t last_duration_us;       /* of the last run that had a child */
    int64_t last_success_us;        /* 0 if there was none */
    int64_t counts[RESULT_MISSED + 1];
    int64_t pruned_through; /* the newest scheduled time of a pruned record; 0 if there is none */
};

/* For each job with a result, or for `job` alone, in strcmp order, uncommitted results included. */
int history_each_summary(struct store *store, const char *job,
                         void (*visit)(void *context, const struct job_summary *summary),
                         void *context, struct cause *cause);

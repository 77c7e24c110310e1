/* What passes between the scheduler, which claims a run's record, and whoever keeps the records.
 * The local ledger grants every claim. The cluster holds one to its terms, which say what the
 * scheduler has assumed about the other hosts. */
#pragma once

#include "model/run.h"

struct claim_terms {
    /* For a new run, whose fence is 0: */
    bool moves_cursor;  /* none of its occurrences has been decided */
    int64_t jitter_us;  /* so long after its instant, each is due and not within a pause */
    uint32_t most_runs; /* the job has no more unfinished runs than this; UINT32_MAX for any */
    bool replaces;      /* those that it has are to be killed */
    /* For a waiting run that becomes active: */
    bool needs_turn;  /* it is the job's oldest */
    const char *lock; /* nobody holds this, or has waited for it longer; may be NULL */
};

enum verdict {
    VERDICT_WON,
    VERDICT_LOST,        /* the occurrence, or the run, is no longer ours to decide */
    VERDICT_BUSY,        /* another run is in the way; nothing was written */
    VERDICT_UNAVAILABLE, /* nothing was written, and nothing will be */
};

struct claim_answer {
    sd_id128_t run_id;
    enum verdict verdict;
    int64_t fence;  /* if won: for the run's next claim */
    int64_t cursor; /* if lost: the job's, as it stands */
};

enum stop_reason {
    STOP_REQUESTED,
    STOP_REPLACED,
};

/* How this host stands with the cluster. */
struct standing {
    bool has_lease;
    int64_t ahead_us;  /* how far our clock is ahead of the database's; 0 if it is not */
    int64_t failed_us; /* the wall time of the last exchange that failed; or 0 */
};

/* The simulated disk. It keeps what a restart reads: jobs' states, unfinished runs and the mark. */
#pragma once

#include "scheduler/names.h"

/* A host's writes since its last commit. */
struct batch {
    bool has_state[JOBS_MAX];
    struct job_state states[JOBS_MAX];
    struct run_record *runs;
    size_t run_count;
};

struct ledger {
    struct batch stored; /* its runs are the unfinished ones, oldest first */
    bool is_full;
    int64_t mark_us;
    uint64_t mark_boot;
};

void batch_put_state(struct batch *batch, size_t job, const struct job_state *state);
void batch_put_run(struct batch *batch, const struct run_record *run);
void batch_clear(struct batch *batch);

/* Empties the batch and clears the mark; or yields false, if the disk is full. */
bool ledger_commit(struct ledger *ledger, struct batch *batch);
/* The mark never moves back, though the clock may. */
void ledger_mark(struct ledger *ledger, int64_t until_us, uint64_t boot);
/* As the host that wrote `batch` sees it; NULL for a job that is not known. */
const struct job_state *ledger_state(const struct ledger *ledger, const struct batch *batch,
                                     size_t job);
void ledger_free(struct ledger *ledger);

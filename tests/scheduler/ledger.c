#include "scheduler/ledger.h"

#include <stdlib.h>
#include <sys/param.h>

void batch_put_state(struct batch *batch, size_t job, const struct job_state *state) {
    batch->has_state[job] = true;
    batch->states[job] = *state;
}

void batch_put_run(struct batch *batch, const struct run_record *run) {
    for (size_t i = batch->run_count; i-- > 0;)
        if (run_number(&batch->runs[i]) == run_number(run)) {
            batch->runs[i] = *run;
            return;
        }
    *APPEND(batch->runs, batch->run_count) = *run;
}

void batch_clear(struct batch *batch) {
    free(batch->runs);
    *batch = (struct batch){ 0 };
}

bool ledger_commit(struct ledger *ledger, struct batch *batch) {
    if (ledger->is_full)
        return false;
    struct batch *stored = &ledger->stored;
    for (size_t job = 0; job < JOBS_MAX; job++)
        if (batch->has_state[job])
            batch_put_state(stored, job, &batch->states[job]);
    for (size_t i = 0; i < batch->run_count; i++)
        batch_put_run(stored, &batch->runs[i]);
    size_t kept = 0;
    for (size_t i = 0; i < stored->run_count; i++)
        if (stored->runs[i].phase != PHASE_FINISHED && kept++ != i)
            stored->runs[kept - 1] = stored->runs[i];
    stored->run_count = kept;
    batch_clear(batch);
    ledger->mark_us = 0;
    ledger->mark_boot = 0;
    return true;
}

void ledger_mark(struct ledger *ledger, int64_t until_us, uint64_t boot) {
    ledger->mark_us = MAX(ledger->mark_us, until_us);
    ledger->mark_boot = boot;
}

const struct job_state *ledger_state(const struct ledger *ledger, const struct batch *batch,
                                     size_t job) {
    const struct batch *source = batch->has_state[job] ? batch : &ledger->stored;
    return source->has_state[job] ? &source->states[job] : NULL;
}

void ledger_free(struct ledger *ledger) {
    batch_clear(&ledger->stored);
}

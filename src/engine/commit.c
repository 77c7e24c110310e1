/* When writes are committed, and what happens if they cannot be. A sync blocks the loop, so those
 * that no child waits for keep out of the way of starts, and gather while the loop is busy. */
#include "engine/internal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define LOW_URGENCY_US (10 * MILLISECOND_US) /* a short job's end comes along meanwhile */
#define LONGEST_DELAY_US (250 * MILLISECOND_US)
#define RETRY_US SECOND_US

void commit_want(struct engine *engine, enum urgency urgency) {
    struct pending *pending = &engine->pending;
    int64_t delay_us = urgency != URGENCY_LOW      ? 0
                       : engine->ledger_is_failing ? RETRY_US
                                                   : LOW_URGENCY_US;
    int64_t from_us = clock_steady_us() + delay_us;
    pending->from_us = MIN(pending->from_us, from_us);
    pending->holds_start |= urgency == URGENCY_START;
}

void commit_await(struct engine *engine, const struct run_record *claimed) {
    struct pending *pending = &engine->pending;
    *APPEND(pending->claims, pending->claim_count) = claimed->id;
    if (claimed->phase == PHASE_ACTIVE)
        pending->latest_due_us = MAX(pending->latest_due_us, claimed->due_us);
    commit_want(engine, claimed->phase == PHASE_ACTIVE ? URGENCY_START : URGENCY_SOON);
}

int64_t commit_time(const struct engine *engine, bool loop_is_idle, bool start_is_near) {
    const struct pending *pending = &engine->pending;
    if (pending->holds_start || (loop_is_idle && !start_is_near))
        return pending->from_us;
    return time_after(pending->from_us, LONGEST_DELAY_US);
}

static void set_failing(struct engine *engine, bool is_failing) {
    if (engine->ledger_is_failing == is_failing)
        return;
    engine->ledger_is_failing = is_failing;
    if (is_failing)
        log_say(LEVEL_ERROR, "ledger.failed", NULL, "%s; records wait in memory",
                engine->ledger_error.text);
    else
        log_say(LEVEL_INFO, "ledger.recovered", NULL, "the ledger is being written again");
    engine_tell_trouble(engine);
}

/* With the mark on disk, a restart repeats nothing, so claims may count without the ledger. */
static int set_mark(struct engine *engine) {
    int64_t now_us = clock_wall_us();
    struct mark mark = store_get_mark(engine->store);
    mark.until_us = MAX(mark.until_us, MAX(now_us, engine->pending.latest_due_us));
    mark.boot = engine->boot;
    return store_set_mark(engine->store, &mark);
}

static void answer_claims(struct engine *engine) {
    struct pending *pending = &engine->pending;
    CLEANUP(freep) sd_id128_t *claims = TAKE(pending->claims);
    size_t count = pending->claim_count;
    pending->claim_count = 0;
    pending->latest_due_us = 0;
    struct moment now = engine_now();
    for (size_t i = 0; i < count; i++)
        scheduler_claimed(engine->scheduler, claims[i], now);
}

void commit_now(struct engine *engine) {
    struct pending *pending = &engine->pending;
    int r = store_commit(engine->store, &engine->ledger_error);
    set_failing(engine, r < 0);
    pending->holds_start = false;
    for (size_t i = 0; i < pending->result_count; i++)
        log_write(pending->results[i]);
    free(TAKE(pending->results));
    pending->result_count = 0;
    pending->from_us = r < 0 ? clock_steady_us() + RETRY_US : NEVER;
    if (r < 0)
        r = pending->claim_count > 0 ? set_mark(engine) : 0;
    if (r < 0 && !engine->mark_is_failing)
        log_say(LEVEL_ERROR, "ledger.failed", NULL,
                "cannot even write the mark that keeps runs from repeating: %s; no run can start",
                strerror(-r));
    engine->mark_is_failing = r < 0;
    if (r >= 0)
        answer_claims(engine);
}

bool engine_is_stuck(const struct engine *engine) {
    return engine->mark_is_failing;
}

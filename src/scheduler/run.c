/* A run's states. Each change of its record is a claim, and nothing follows until that is durable:
 *
 *   CLAIMING -> WAITING -> CLAIMING -> READY -> RUNNING -> CLAIMING -> CLOSING
 *                  ^                     ^                    |
 *                  +-- retry, resume ----+-- next step -------+
 */
#include "scheduler/internal.h"

#include <stdlib.h>
#include <sys/param.h>

void run_act(const struct scheduler *scheduler, const struct run *run, struct action action) {
    action.name = run->job->name;
    action.job = run->job;
    action.run = &run->record;
    perform(scheduler, action);
}

void run_record(const struct scheduler *scheduler, const struct run *run) {
    if (!run->is_shared || run->state != RUN_CLAIMING) /* else it is ahead of its fence */
        run_act(scheduler, run, (struct action){ .kind = ACTION_RECORD });
}

void run_enter(struct scheduler *scheduler, struct run *run, enum run_state state,
               int64_t deadline_us) {
    scheduler->waiting_count -= run->state == RUN_WAITING;
    scheduler->waiting_count += state == RUN_WAITING;
    run->state = state;
    heap_set(&scheduler->run_deadlines, &run->deadline, deadline_us);
}

static bool awaits_retry(const struct run_record *record) {
    return record->phase == PHASE_WAITING && record->attempt > record->resumes;
}

/* The steady time at which the run is due. Past times keep their order. */
static int64_t due_deadline(const struct scheduler *scheduler, const struct run *run) {
    int64_t wait_us = run->record.due_us - scheduler->now.wall_us;
    if (!run->is_ahead ||
        wait_us > CORRECTION_US + job_retry_delay_us(run->job, run->record.attempt))
        wait_us = MIN(wait_us, 0); /* the clock has been set back since */
    /* With a claim in hand, it must notice a shutdown, or a clock that is set forward again. */
    if (run->record.phase == PHASE_ACTIVE)
        wait_us = MIN(wait_us, SECOND_US);
    return scheduler->now.steady_us + wait_us;
}

void run_wake(struct scheduler *scheduler, struct run *run) {
    if (run->state == RUN_WAITING && run->deadline.place == 0)
        run_enter(scheduler, run, RUN_WAITING, AT_ONCE);
}

void run_claim(struct scheduler *scheduler, struct run *run, enum event_kind event,
               const struct job_state *state) {
    struct action action = { .kind = ACTION_CLAIM, .event = event, .state = state };
    struct claim_terms terms;
    if (run->is_shared) {
        terms = shared_terms(run);
        run->unreported = event;
        action = (struct action){ .kind = ACTION_SHARED_CLAIM, .state = state, .terms = &terms };
    }
    run_enter(scheduler, run, RUN_CLAIMING, NEVER);
    run_act(scheduler, run, action);
}

struct run *run_add(struct scheduler *scheduler, struct slot *slot,
                    const struct run_record *record) {
    struct run *run = xmalloc(sizeof *run);
    *run = (struct run){ .record = *record, .job = job_ref(slot->job) };
    (void) index_add(&scheduler->runs, run);
    return run;
}

struct run *run_new(struct scheduler *scheduler, struct slot *slot, enum trigger trigger,
                    int64_t scheduled) {
    struct run_record record = {
        .id = scheduler->setup.new_id(scheduler->setup.context),
        .trigger = trigger,
        .scheduled = scheduled,
        .due_us = scheduler->now.wall_us,
        .step_count = slot->job->step_count,
        .exit_code = -1,
    };
    COPY_TEXT(record.job, slot->job->name);
    COPY_TEXT(record.timezone, zone_name(slot->job->options->zone));
    struct run *run = run_add(scheduler, slot, &record);
    run->is_shared = job_is_shared(slot->job);
    if (run->is_shared)
        COPY_TEXT(run->record.node, scheduler->node_name);
    return run;
}

void run_free(struct run *run) {
    job_unref(run->job);
    free(run);
}

void run_remove(struct scheduler *scheduler, struct run *run) {
    scheduler->finished_count -= run->record.phase == PHASE_FINISHED;
    index_remove(&scheduler->runs, run);
    run_free(run);
}

void run_mark_finished(struct scheduler *scheduler, struct run *run) {
    run->record.phase = PHASE_FINISHED;
    run->record.finished_us = scheduler->now.wall_us;
    scheduler->finished_count++;
}

static bool may_begin_active(const struct scheduler *scheduler, const struct run *run) {
    return !run->is_shared || (scheduler->standing.has_lease && shared_may_begin_active(run));
}

void run_begin(struct scheduler *scheduler, struct run *run, const struct job_state *state) {
    bool is_missed = run->record.result == RESULT_MISSED;
    if (is_missed)
        run_mark_finished(scheduler, run);
    else if (may_begin_active(scheduler, run) && turn_take(scheduler, run, false))
        attempt_open(run);
    run_claim(scheduler, run, is_missed ? EVENT_MISSED : EVENT_NONE, state);
}

void run_wait_again(struct scheduler *scheduler, struct run *run, enum event_kind event) {
    run->record.phase = PHASE_WAITING;
    run->doom = RESULT_NONE;
    turn_yield(scheduler, run);
    slot_wake(scheduler, run->slot);
    run_claim(scheduler, run, event, NULL);
}

static bool may_start(const struct scheduler *scheduler, const struct run *run) {
    return !scheduler->is_draining && (!run->is_shared || scheduler->standing.has_lease);
}

static bool advance_ready(struct scheduler *scheduler, struct run *run) {
    int64_t deadline_us = due_deadline(scheduler, run);
    if (!run->is_mid_attempt && (!may_start(scheduler, run) || !run->seat.is_seated)) {
        run->record.attempt--;
        run_wait_again(scheduler, run, EVENT_NONE);
    } else if (deadline_us > scheduler->now.steady_us && !run->is_shared) {
        /* The clock was set back meanwhile. */
        run_enter(scheduler, run, RUN_READY, deadline_us);
    } else {
        return attempt_start_step(scheduler, run);
    }
    return false;
}

static void advance_waiting(struct scheduler *scheduler, struct run *run) {
    if (!may_start(scheduler, run) || !turn_take(scheduler, run, false))
        return;
    if (run->is_shared)
        COPY_TEXT(run->record.node, scheduler->node_name);
    if (awaits_retry(&run->record)) { /* its delay, in steady time, is over */
        run->record.due_us = MIN(run->record.due_us, scheduler->now.wall_us);
        run->is_ahead = false;
    }
    attempt_open(run);
    run_claim(scheduler, run, EVENT_NONE, NULL);
}

static bool advance_closing(struct scheduler *scheduler, struct run *run) {
    bool has_started = hooks_start(scheduler, run);
    run_act(scheduler, run, (struct action){ .kind = ACTION_RELEASE });
    run_remove(scheduler, run);
    return has_started;
}

bool run_advance(struct scheduler *scheduler, struct run *run) {
    switch (run->state) {
    case RUN_WAITING:
        advance_waiting(scheduler, run);
        break;
    case RUN_READY:
        return advance_ready(scheduler, run);
    case RUN_CLOSING:
        return advance_closing(scheduler, run);
    case RUN_CLAIMING:
    case RUN_RUNNING:
        break; /* these wait for an input, and have no deadline */
    }
    return false;
}

void run_go_on(struct scheduler *scheduler, struct run *run) {
    if (run->is_shared) { /* its due time may be of another host's clock */
        int64_t most_us = awaits_retry(&run->record)
                              ? job_retry_delay_us(run->job, run->record.attempt)
                              : LEAD_US;
        run->record.due_us = MIN(run->record.due_us, scheduler->now.wall_us + most_us);
    }
    if (run->record.phase == PHASE_FINISHED)
        run_enter(scheduler, run, RUN_CLOSING, scheduler->now.steady_us);
    else if (run->doom != RESULT_NONE)
        run_meet_doom(scheduler, run);
    else
        run_enter(scheduler, run, run->record.phase == PHASE_ACTIVE ? RUN_READY : RUN_WAITING,
                  due_deadline(scheduler, run));
}

void scheduler_claimed(struct scheduler *scheduler, sd_id128_t run_id, struct moment now) {
    set_time(scheduler, now);
    struct run *run = index_find(&scheduler->runs, &run_id);
    if (run && run->state == RUN_CLAIMING)
        run_go_on(scheduler, run);
}

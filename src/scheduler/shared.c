/* Jobs that hosts share. Each host decides for them as it would alone, from the cursor that it last
 * heard of, and the cluster holds each claim to its terms. So this is only about learning that a
 * decision did not stand, and deciding again. */
#include "scheduler/internal.h"
#include "scheduler/span.h"
#include "scheduler/sparse.h"

#include <stdlib.h>
#include <sys/param.h>

/* After a claim that came too early by the database's clock. */
#define HASTE_US (10 * MILLISECOND_US)

static bool is_of_occurrence(const struct run *run) {
    return run->record.trigger == TRIGGER_SCHEDULE || run->record.trigger == TRIGGER_CATCH_UP;
}

struct claim_terms shared_terms(const struct run *run) {
    const struct job_options *options = run->job->options;
    struct claim_terms terms = {
        .moves_cursor = run->record.fence == 0 && is_of_occurrence(run),
        .jitter_us = job_jitter_us(run->job, ""),
        .most_runs = UINT32_MAX,
        .needs_turn = options->overlap != OVERLAP_ALLOW,
        .lock = options->lock,
    };
    if (run->record.fence > 0 || !run->slot || run->waits_its_turn)
        return terms;
    if (options->overlap == OVERLAP_SKIP || (terms.moves_cursor && run->slot->is_lined_up))
        terms.most_runs = 0;
    else if (options->overlap == OVERLAP_QUEUE)
        terms.most_runs = 1;
    else
        terms.replaces = options->overlap == OVERLAP_REPLACE;
    return terms;
}

bool shared_may_begin_active(const struct run *run) {
    struct claim_terms terms = shared_terms(run);
    return !terms.lock && (!terms.needs_turn || terms.most_runs == 0);
}

static bool awaits_answer(const struct slot *slot) {
    return slot->contact == CONTACT_JOINING || slot->contact == CONTACT_CLAIMING;
}

int64_t shared_back_us(const struct scheduler *scheduler) {
    return scheduler->now.wall_us - (scheduler->now.steady_us - scheduler->back_steady_us);
}

bool shared_was_away_at(const struct scheduler *scheduler, int64_t due_us) {
    return due_us <= shared_back_us(scheduler);
}

void shared_forget_change(struct scheduler *scheduler, const struct slot *slot) {
    sparse_set(&scheduler->changes, slot->job->name, 0);
}

void shared_retire(const struct scheduler *scheduler, const char *name) {
    perform(scheduler, (struct action){ .kind = ACTION_RETIRE, .name = name });
}

/* A host that has had the job all along must not move its cursor, whatever other hosts have done
 * to their files: the job still owes what passed while this one was down. */
static struct job_state state_to_join(const struct scheduler *scheduler, const struct slot *slot) {
    struct job_state state = slot_state(scheduler, slot);
    int64_t changed_us = sparse_get(&scheduler->changes, slot->job->name);
    int64_t since_us = changed_us > 0 ? changed_us : scheduler->now.wall_us;
    state.cursor = slot->is_retired ? slot_due_by(scheduler, slot, since_us) : 0;
    return state;
}

static void join(struct scheduler *scheduler, struct slot *slot, struct job_state state) {
    slot->contact = CONTACT_JOINING;
    perform(scheduler,
            (struct action){
                .kind = ACTION_JOIN, .name = slot->job->name, .job = slot->job, .state = &state });
}

/* For a database that has never had the job. Only a change of fingerprint moves its cursor up. */
static void start_anew(struct scheduler *scheduler, struct slot *slot) {
    slot->is_retired = true;
    struct job_state state = state_to_join(scheduler, slot);
    state.fingerprint = ~state.fingerprint;
    join(scheduler, slot, state);
}

bool shared_is_ready(struct scheduler *scheduler, struct slot *slot) {
    const char *name = slot->job->name;
    if (slot->is_retired && awaits_answer(slot) && sparse_get(&scheduler->changes, name) == 0)
        sparse_set(&scheduler->changes, name, scheduler->now.wall_us);
    if ((slot->is_new || slot->is_retired) && !awaits_answer(slot)) {
        join(scheduler, slot, state_to_join(scheduler, slot));
        shared_forget_change(scheduler, slot);
        slot->is_retired = slot->is_new = false;
    }
    return scheduler->standing.has_lease && !awaits_answer(slot);
}

void scheduler_joined(struct scheduler *scheduler, const char *name, int64_t cursor,
                      struct moment now) {
    set_time(scheduler, now);
    struct slot *slot = slot_find(scheduler, name);
    if (!slot || slot->contact != CONTACT_JOINING)
        return;
    slot->contact = CONTACT_IDLE;
    slot_set_cursor(slot, MAX(slot->cursor, cursor));
    slot_wake(scheduler, slot);
    if (cursor == 0 && job_is_shared(slot->job) && slot->job->options->enabled && slot->is_listed)
        start_anew(scheduler, slot);
    slot_record(scheduler, slot);
}

/* Else what was in line is judged again, and follows `catch_up` if it is late enough by then. */
static bool line_stands(const struct scheduler *scheduler, const struct slot *slot,
                        const struct run_record *refused, enum verdict verdict) {
    if (verdict == VERDICT_UNAVAILABLE || slot->is_retired)
        return false;
    if (refused->result == RESULT_MISSED)
        return refused->reason == REASON_OVERLAP;
    return verdict != VERDICT_BUSY || refused->trigger == TRIGGER_CATCH_UP ||
           !shared_was_away_at(scheduler, refused->due_us);
}

/* Takes the cursor back to where the refused claim found it, or on to where others have put it. */
static void decide_again(struct scheduler *scheduler, struct slot *slot, const struct run *run,
                         const struct claim_answer *answer) {
    const struct run_record *refused = &run->record;
    slot_set_cursor(slot, MAX(run->cursor_before, answer->cursor));
    slot->contact = answer->verdict == VERDICT_BUSY ? CONTACT_BLOCKED : CONTACT_OUTRUN;
    if (answer->verdict == VERDICT_LOST && answer->cursor == 0)
        slot->is_retired = true; /* the cluster may not know the job any more */
    bool stands = line_stands(scheduler, slot, refused, answer->verdict);
    /* What our clock took for due, before we knew that it is ahead, leaves the line again. */
    int64_t due = slot_due_by(scheduler, slot, scheduler->now.wall_us);
    int64_t end = MIN(slot_line_end(scheduler, slot), due);
    slot_set_line(scheduler, slot, stands ? span_between(slot->job, slot->cursor, end).count : 0,
                  end);
    if (answer->verdict == VERDICT_LOST && answer->cursor < refused->scheduled)
        heap_set(&scheduler->slot_deadlines, &slot->deadline, scheduler->now.wall_us + HASTE_US);
}

static void answer_slot(struct scheduler *scheduler, const struct run *run,
                        const struct claim_answer *answer) {
    struct slot *slot = slot_find(scheduler, run->record.job);
    if (!slot || slot->contact != CONTACT_CLAIMING)
        return;
    slot->contact = CONTACT_IDLE;
    slot_wake(scheduler, slot);
    if (answer->verdict != VERDICT_WON)
        decide_again(scheduler, slot, run, answer);
}

/* NULL for an occurrence, which is no news: it is simply decided again, here or elsewhere. */
static const char *why_abandoned(const struct run *run, enum verdict verdict) {
    if (run->record.fence > 0)
        return "the run is no longer this host's; the one that takes it over reports it";
    if (is_of_occurrence(run))
        return NULL;
    if (verdict == VERDICT_LOST && run->record.trigger == TRIGGER_BACKFILL)
        return "not started: another run has that occurrence, or has done it";
    return verdict == VERDICT_BUSY ? "not started: it is running on another host"
                                   : "not started: the cluster's database cannot be reached";
}

/* Only what the cluster has confirmed enters this host's ledger, and is reported. */
static void confirm(struct scheduler *scheduler, struct run *run, int64_t fence) {
    run->record.fence = fence;
    run_act(scheduler, run, (struct action){ .kind = ACTION_RECORD, .event = run->unreported });
    run_go_on(scheduler, run);
}

static void put_off(struct scheduler *scheduler, struct run *run) {
    run->record.phase = PHASE_WAITING;
    run->record.attempt--;
    turn_yield(scheduler, run);
    if (run->doom != RESULT_NONE)
        run_meet_doom(scheduler, run);
    else
        run_enter(scheduler, run, RUN_WAITING, scheduler->now.steady_us + ASK_AGAIN_US);
}

static void abandon(struct scheduler *scheduler, struct run *run, enum verdict verdict) {
    if (run->slot)
        turn_leave(scheduler, run);
    run_act(scheduler, run,
            (struct action){ .kind = ACTION_ABANDON, .text = why_abandoned(run, verdict) });
    run_remove(scheduler, run);
}

void scheduler_answer(struct scheduler *scheduler, const struct claim_answer *answer,
                      struct moment now) {
    set_time(scheduler, now);
    struct run *run = index_find(&scheduler->runs, &answer->run_id);
    if (!run || run->state != RUN_CLAIMING)
        return;
    struct run claimed = *run; /* which may be gone when its slot hears */
    bool moved_cursor = shared_terms(run).moves_cursor;
    if (answer->verdict == VERDICT_WON)
        confirm(scheduler, run, answer->fence);
    else if (answer->verdict == VERDICT_BUSY && run->record.fence > 0)
        put_off(scheduler, run);
    else
        abandon(scheduler, run, answer->verdict);
    if (moved_cursor)
        answer_slot(scheduler, &claimed, answer);
}

static void follow_lease(struct scheduler *scheduler, struct run *run) {
    if (scheduler->standing.has_lease) {
        if (run->state == RUN_WAITING) /* it may have been taken over meanwhile */
            run_claim(scheduler, run, EVENT_NONE, NULL);
        return;
    }
    if (run->state != RUN_RUNNING)
        turn_yield(scheduler, run); /* so that this host's own jobs go on */
    if (run_is_under_way(run))
        run_doom(scheduler, run, RESULT_INTERRUPTED, "its host lost touch with the cluster");
}

void scheduler_set_standing(struct scheduler *scheduler, struct standing standing,
                            struct moment now) {
    set_time(scheduler, now);
    bool lease_has_changed = standing.has_lease != scheduler->standing.has_lease;
    if (llabs(standing.ahead_us - scheduler->standing.ahead_us) < HASTE_US / 2)
        standing.ahead_us = scheduler->standing.ahead_us;
    bool is_news = lease_has_changed || standing.ahead_us != scheduler->standing.ahead_us;
    if (lease_has_changed || standing.failed_us != scheduler->standing.failed_us)
        scheduler->back_steady_us = now.steady_us;
    scheduler->standing = standing;
    for (size_t i = 0; is_news && i < scheduler->slot_count; i++) {
        struct slot *slot = &scheduler->slots[i];
        if (job_is_shared(slot->job)) {
            slot_wake(scheduler, slot);
            if (!standing.has_lease) /* its line is part of the outage */
                slot_drop_line(scheduler, slot);
        }
        for (struct run *run = slot->runs, *next; lease_has_changed && run; run = next) {
            next = run->next;
            if (run->is_shared)
                follow_lease(scheduler, run);
        }
    }
}

void scheduler_stop(struct scheduler *scheduler, sd_id128_t run_id, enum stop_reason reason,
                    struct moment now) {
    set_time(scheduler, now);
    struct run *run = index_find(&scheduler->runs, &run_id);
    if (run && run->slot && run->doom != RESULT_KILLED)
        run_kill(scheduler, run, reason);
}

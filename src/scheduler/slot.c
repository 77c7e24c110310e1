/* From a job's occurrences to runs and missed stretches. Each decision moves the cursor over the
 * oldest undecided occurrences, in the transaction that records what became of them. */
#include "scheduler/internal.h"
#include "scheduler/span.h"

#include <stdlib.h>
#include <sys/param.h>

/* An occurrence noticed this late was passed in downtime. */
#define DOWNTIME_US (10 * SECOND_US)
/* A job that is slower than its schedule never works a line off. Unless it asked for `all`, its
 * `overlap` takes over again once the line is this late. */
#define PATIENCE_US (30 * SECOND_US)

enum {
    CATCH_UP_MAX = 1000,
    LINE_MAX_LENGTH = 2 * CATCH_UP_MAX, /* as many again may line up behind */
};

void slot_wake(struct scheduler *scheduler, struct slot *slot) {
    heap_set(&scheduler->slot_deadlines, &slot->deadline, AT_ONCE);
}

static void begin_run(struct scheduler *scheduler, struct slot *slot, struct run *run) {
    struct job_state state = slot_state(scheduler, slot);
    turn_join(slot, run);
    run_begin(scheduler, run, &state);
}

static void run_occurrence(struct scheduler *scheduler, struct slot *slot, int64_t instant) {
    struct run *run =
        run_new(scheduler, slot, slot->is_behind ? TRIGGER_CATCH_UP : TRIGGER_SCHEDULE, instant);
    run->record.due_us = slot_due_us(scheduler, slot, instant);
    run->is_ahead = slot->line_length == 0;
    run->cursor_before = slot->cursor;
    slot_set_cursor(slot, instant);
    if (run->is_shared)
        slot->contact = CONTACT_CLAIMING;

    slot_end_stretch(scheduler, slot);
    begin_run(scheduler, slot, run);
}

/* All that is undecided follows `catch_up`: what it keeps becomes the line. */
static void judge_downtime(struct scheduler *scheduler, struct slot *slot, int64_t until) {
    static const int64_t most[] = { [CATCH_UP_LATEST] = 1, [CATCH_UP_ALL] = CATCH_UP_MAX };
    const struct catch_up *rule = &slot->job->options->catch_up;
    int64_t after = slot->cursor;
    if (rule->max_age_us != NEVER)
        after =
            MAX(after, slot_due_by(scheduler, slot, scheduler->now.wall_us - rule->max_age_us - 1));
    struct span kept = span_newest(slot->job, after, until, most[rule->mode]);
    int64_t oldest_us = slot_due_us(scheduler, slot, occurrence_after(slot->job, slot->cursor));
    bool was_cut_off =
        job_is_shared(slot->job) && oldest_us < scheduler->standing.failed_us + DOWNTIME_US;
    slot_miss_until(scheduler, slot, kept.count > 0 ? kept.first - 1 : until,
                    was_cut_off ? REASON_CLUSTER : REASON_DOWNTIME);
    slot_set_line(scheduler, slot, kept.count, kept.last);
    slot->is_behind = kept.count > 0;
    slot->is_lined_up = kept.count > 0 && rule->mode == CATCH_UP_ALL;
}

/* Puts what has come due in line. */
static void line_up(struct scheduler *scheduler, struct slot *slot) {
    int64_t now_us = scheduler->now.wall_us, until = slot_due_by(scheduler, slot, now_us);
    int64_t seen = slot_newest_seen(scheduler, slot);
    if (until <= seen)
        return;
    int64_t next = occurrence_after(slot->job, seen);
    if (next <= until && now_us - slot_due_us(scheduler, slot, next) >= DOWNTIME_US) {
        judge_downtime(scheduler, slot, until);
        return;
    }
    for (; next <= until && slot->contact != CONTACT_CLAIMING;
         next = occurrence_after(slot->job, next)) {
        bool is_full = slot->line_length == LINE_MAX_LENGTH;
        slot_set_line(scheduler, slot, slot->line_length + !is_full, next);
        if (is_full)
            slot_miss_until(scheduler, slot, occurrence_after(slot->job, slot->cursor),
                            REASON_OVERLAP);
        else if (slot->line_length > 1)
            slot->is_lined_up = true;
    }
}

/* A shared run that we hold may have been taken over and finished: only the cluster can tell. */
static bool has_room(struct scheduler *scheduler, struct slot *slot) {
    return (job_is_shared(slot->job) && slot->runs && slot->runs->is_shared) ||
           slot_make_room(scheduler, slot);
}

/* Until when the line waits for the run in its way; then `overlap` takes over. */
static int64_t wait_end_us(const struct scheduler *scheduler, const struct slot *slot,
                           int64_t first) {
    if (slot->is_lined_up && slot->job->options->catch_up.mode == CATCH_UP_ALL)
        return NEVER;
    int64_t due_us = slot_due_us(scheduler, slot, first);
    /* That run may have ended while we were away, and the cluster have yet to learn of it. */
    if (slot->contact == CONTACT_BLOCKED && shared_was_away_at(scheduler, due_us))
        return shared_back_us(scheduler) + PATIENCE_US;
    return slot->is_lined_up ? due_us + PATIENCE_US : AT_ONCE;
}

/* Yields the time at which to look at the line again, even if no run ends here. */
static int64_t serve_line(struct scheduler *scheduler, struct slot *slot) {
    int64_t now_us = scheduler->now.wall_us;
    for (; slot->line_length > 0 && slot->contact != CONTACT_CLAIMING; slot->line_length--) {
        int64_t first = occurrence_after(slot->job, slot->cursor);
        if (first > slot_line_end(scheduler, slot)) /* new zone rules have taken the rest away */
            break;
        bool is_blocked = slot->contact == CONTACT_BLOCKED;
        if (slot->runs || is_blocked) {
            int64_t until_us = wait_end_us(scheduler, slot, first);
            if (now_us < until_us)
                return is_blocked ? MIN(until_us, now_us + ASK_AGAIN_US) : until_us;
            if (slot->is_lined_up)
                slot->is_lined_up = is_blocked = false;
        }
        if (!is_blocked && has_room(scheduler, slot))
            run_occurrence(scheduler, slot, first);
        else
            slot_miss_until(scheduler, slot, first, REASON_OVERLAP);
    }
    if (slot->contact == CONTACT_CLAIMING) /* the line's end stays, in case the claim is refused */
        return NEVER;
    slot_set_line(scheduler, slot, 0, 0);
    slot->is_behind = false;
    if (!slot->runs && slot->contact == CONTACT_IDLE) /* else another host may be working it off */
        slot->is_lined_up = false;
    return NEVER;
}

/* Claims the next occurrence if it is near and nothing could yet change the decision. Yields the
 * time at which to look again. */
static int64_t look_ahead(struct scheduler *scheduler, struct slot *slot) {
    int64_t next = occurrence_after(slot->job, slot_newest_seen(scheduler, slot));
    int64_t due = slot_due_us(scheduler, slot, next);
    if (due == NEVER)
        return NEVER;
    if (scheduler->now.wall_us < due - LEAD_US)
        return due - LEAD_US;
    if (slot->line_length > 0 || !turn_is_free(scheduler, slot))
        return due;
    run_occurrence(scheduler, slot, next);
    return time_after(slot_next_due_us(scheduler, slot), -LEAD_US);
}

/* It comes after any catch-up, and waits its turn, so that neither costs the other its run. */
static void run_for_start(struct scheduler *scheduler, struct slot *slot) {
    slot->wants_start = false;
    for (const struct run *run = slot->runs; run; run = run->next)
        if (run->record.trigger == TRIGGER_START && !is_reboot(slot->job))
            return; /* so that a crash loop builds no line */
    struct run *run =
        run_new(scheduler, slot, is_reboot(slot->job) ? TRIGGER_REBOOT : TRIGGER_START,
                scheduler->now.wall_us / SECOND_US);
    run->waits_its_turn = true;
    begin_run(scheduler, slot, run);
}

/* What a dead daemon left behind is about to be gone, and should cost no occurrence its run. */
static bool is_recovering(const struct slot *slot) {
    for (const struct run *run = slot->runs; run; run = run->next)
        if (run->doom == RESULT_INTERRUPTED)
            return true;
    return false;
}

static int64_t decide(struct scheduler *scheduler, struct slot *slot) {
    if (!slot->is_listed || !slot->job->options->enabled || scheduler->setup.on_request_only ||
        scheduler->is_draining)
        return NEVER;
    if (scheduler->clock_is_wrong)
        return scheduler->setup.earliest_us;
    if (!job_is_shared(slot->job))
        slot_settle(scheduler, slot);
    else if (!shared_is_ready(scheduler, slot))
        return NEVER;
    int64_t pause_end_us = slot_pause_end_us(scheduler, slot);
    if (pause_end_us > 0) {
        if (slot->wants_start) {
            slot->wants_start = false;
            slot_record(scheduler, slot);
        }
        return pause_end_us;
    }
    line_up(scheduler, slot);
    if (is_recovering(slot))
        return slot_next_due_us(scheduler, slot);
    int64_t line_us = serve_line(scheduler, slot);
    if (slot->contact == CONTACT_CLAIMING)
        return NEVER;
    if (slot->wants_start && slot->line_length == 0)
        run_for_start(scheduler, slot);
    int64_t next_us = look_ahead(scheduler, slot);
    return MIN(line_us, next_us);
}

void slot_advance(struct scheduler *scheduler, struct slot *slot) {
    heap_set(&scheduler->slot_deadlines, &slot->deadline, decide(scheduler, slot));
    if (slot->contact == CONTACT_BLOCKED) /* that news does not keep */
        slot->contact = CONTACT_OUTRUN;
}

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

/* From an instant to when it is due. A shared job's is never before the database's clock says. */
static int64_t delay_us(const struct scheduler *scheduler, const struct job *job) {
    return job_jitter_us(job, scheduler->node_name) +
           (job_is_shared(job) ? scheduler->standing.ahead_us : 0);
}

static int64_t due_us(const struct scheduler *scheduler, const struct slot *slot, int64_t instant) {
    return instant == NEVER ? NEVER : instant * SECOND_US + delay_us(scheduler, slot->job);
}

int64_t slot_due_by(const struct scheduler *scheduler, const struct slot *slot, int64_t time_us) {
    return (time_us - delay_us(scheduler, slot->job)) / SECOND_US;
}

/* The newest occurrence that has been decided or is in line. */
static int64_t newest_seen(const struct slot *slot) {
    return slot->line_length > 0 ? slot->line_end : slot->cursor;
}

int64_t slot_next_due_us(const struct scheduler *scheduler, const struct slot *slot) {
    if (slot->is_retired || slot->is_joining || slot->paused_until_us == NEVER)
        return NEVER;
    int64_t after = MAX(newest_seen(slot), slot->paused_until_us / SECOND_US);
    return due_us(scheduler, slot, occurrence_after(slot->job, after));
}

bool slot_owes(const struct slot *slot, int64_t instant) {
    return !slot->is_retired && slot->paused_until_us == 0 && instant > slot->cursor;
}

static void add_to_stretch(struct run_record *stretch, const struct span *span) {
    stretch->last_missed = span->last;
    stretch->missed_count += span->count;
    stretch->count_is_lower_bound |= span->count_is_lower_bound;
}

static void slot_miss_until(struct scheduler *scheduler, struct slot *slot, int64_t until,
                            enum reason reason) {
    struct span span = span_between(slot->job, slot->cursor, until);
    if (span.count == 0)
        return;
    slot->cursor = span.last;
    struct job_state state = slot_state(scheduler, slot);
    if (slot->stretch && slot->stretch->reason == reason) {
        add_to_stretch(slot->stretch, &span);
        perform(scheduler, (struct action){ .kind = ACTION_RECORD,
                                            .name = slot->job->name,
                                            .job = slot->job,
                                            .state = &state,
                                            .run = slot->stretch });
        return;
    }
    struct run *run = run_new(scheduler, slot, TRIGGER_SCHEDULE, span.first);
    run->record.result = RESULT_MISSED;
    run->record.reason = reason;
    add_to_stretch(&run->record, &span);
    run_begin(scheduler, run, &state);
    free(TAKE(slot->stretch));
    slot->is_claiming = run->is_shared;
    if (reason == REASON_OVERLAP && !run->is_shared) /* the cluster joins its stretches itself */
        slot->stretch = xmemdup(&run->record, sizeof run->record);
}

static void start_from(struct scheduler *scheduler, struct slot *slot, int64_t time_us) {
    slot->cursor = MAX(slot->cursor, time_us / SECOND_US);
    slot_record(scheduler, slot);
}

static void end_pause_by(struct scheduler *scheduler, struct slot *slot, int64_t time_us) {
    int64_t until_us = slot->paused_until_us;
    if (until_us == 0 || until_us > time_us)
        return;
    slot->paused_until_us = 0;
    start_from(scheduler, slot, until_us);
}

void slot_write_off(struct scheduler *scheduler, struct slot *slot, int64_t until_us,
                    enum reason reason) {
    end_pause_by(scheduler, slot, until_us);
    /* What a shared job owes is for the hosts that still have it. */
    if (!slot->is_retired && slot->paused_until_us == 0 && !job_is_shared(slot->job))
        slot_miss_until(scheduler, slot, MAX(until_us / SECOND_US, newest_seen(slot)), reason);
    slot->line_length = 0;
    slot->is_lined_up = slot->is_behind = false;
    free(TAKE(slot->stretch));
}

void slot_rewind(struct scheduler *scheduler, struct slot *slot) {
    int64_t now_us = scheduler->now.wall_us;
    slot_wake(scheduler, slot);
    if (newest_seen(slot) <= now_us / SECOND_US || job_is_shared(slot->job))
        return;
    slot_write_off(scheduler, slot, now_us, REASON_DOWNTIME);
    slot->cursor = 0;
    start_from(scheduler, slot, now_us);
}

void slot_pause(struct scheduler *scheduler, struct slot *slot, int64_t until_us) {
    int64_t now_us = scheduler->now.wall_us;
    if (until_us == 0 && slot->paused_until_us == 0)
        return;
    slot_advance(scheduler, slot); /* what is due by now came before the pause */
    if (until_us > 0)
        slot_write_off(scheduler, slot, now_us, REASON_DOWNTIME);
    else if (scheduler->clock_is_wrong)
        slot->is_retired = true;
    else if (slot->paused_until_us > 0)
        slot->cursor = MAX(slot->cursor, MIN(slot->paused_until_us, now_us) / SECOND_US);
    slot->paused_until_us = until_us;
    slot_record(scheduler, slot);
    slot_advance(scheduler, slot);
}

uint32_t slot_kill(struct scheduler *scheduler, struct slot *slot, enum stop_reason reason) {
    uint32_t count = 0;
    for (struct run *run = slot->runs, *next; run; run = next, count++) {
        next = run->next;
        run_doom(scheduler, run, RESULT_KILLED, stop_details[reason]);
    }
    return count;
}

bool slot_make_room(struct scheduler *scheduler, struct slot *slot) {
    switch (slot->job->options->overlap) {
    case OVERLAP_SKIP:
        return !slot->runs;
    case OVERLAP_QUEUE:
        return !slot->runs || !slot->runs->next;
    case OVERLAP_REPLACE:
        if (!job_is_shared(slot->job)) /* else the cluster sees to it, if the claim stands */
            (void) slot_kill(scheduler, slot, STOP_REPLACED);
        break;
    case OVERLAP_ALLOW:
        break;
    }
    return true;
}

static void begin_run(struct scheduler *scheduler, struct slot *slot, struct run *run) {
    struct job_state state = slot_state(scheduler, slot);
    turn_join(slot, run);
    run_begin(scheduler, run, &state);
}

static void run_occurrence(struct scheduler *scheduler, struct slot *slot, int64_t instant) {
    struct run *run =
        run_new(scheduler, slot, slot->is_behind ? TRIGGER_CATCH_UP : TRIGGER_SCHEDULE, instant);
    run->record.due_us = due_us(scheduler, slot, instant);
    run->is_ahead = slot->line_length == 0;
    slot->cursor = instant;
    slot->is_claiming = run->is_shared;
    free(TAKE(slot->stretch));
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
    int64_t oldest_us = due_us(scheduler, slot, occurrence_after(slot->job, slot->cursor));
    bool was_cut_off =
        job_is_shared(slot->job) && oldest_us < scheduler->standing.failed_us + DOWNTIME_US;
    slot_miss_until(scheduler, slot, kept.count > 0 ? kept.first - 1 : until,
                    was_cut_off ? REASON_CLUSTER : REASON_DOWNTIME);
    slot->line_end = kept.last;
    slot->line_length = (uint16_t) kept.count;
    slot->is_behind = kept.count > 0;
    slot->is_lined_up = kept.count > 0 && rule->mode == CATCH_UP_ALL;
}

/* Puts what has come due in line. */
static void line_up(struct scheduler *scheduler, struct slot *slot) {
    int64_t now_us = scheduler->now.wall_us, until = slot_due_by(scheduler, slot, now_us);
    if (until <= newest_seen(slot))
        return;
    int64_t next = occurrence_after(slot->job, newest_seen(slot));
    if (next <= until && now_us - due_us(scheduler, slot, next) >= DOWNTIME_US) {
        judge_downtime(scheduler, slot, until);
        return;
    }
    for (; next <= until && !slot->is_claiming; next = occurrence_after(slot->job, next)) {
        slot->line_end = next;
        if (slot->line_length == LINE_MAX_LENGTH)
            slot_miss_until(scheduler, slot, occurrence_after(slot->job, slot->cursor),
                            REASON_OVERLAP);
        else if (++slot->line_length > 1)
            slot->is_lined_up = true;
    }
}

/* A shared run that we hold may have been taken over and finished: only the cluster can tell. */
static bool has_room(struct scheduler *scheduler, struct slot *slot) {
    if (slot->is_busy_elsewhere)
        return false;
    return (job_is_shared(slot->job) && slot->runs && slot->runs->is_shared) ||
           slot_make_room(scheduler, slot);
}

/* Yields the time at which to look at the line again, even if no run ends. */
static int64_t serve_line(struct scheduler *scheduler, struct slot *slot) {
    int64_t again_us = slot->is_busy_elsewhere ? scheduler->now.wall_us + ASK_AGAIN_US : NEVER;
    for (; slot->line_length > 0 && !slot->is_claiming; slot->line_length--) {
        int64_t first = occurrence_after(slot->job, slot->cursor);
        if (first > slot->line_end) /* new zone rules have taken the rest away */
            break;
        if (slot->is_lined_up && (slot->runs || slot->is_busy_elsewhere)) {
            if (slot->job->options->catch_up.mode == CATCH_UP_ALL)
                return again_us;
            int64_t patience_us = due_us(scheduler, slot, first) + PATIENCE_US;
            if (scheduler->now.wall_us < patience_us)
                return MIN(patience_us, again_us);
            slot->is_lined_up = slot->is_busy_elsewhere = false;
        }
        if (has_room(scheduler, slot))
            run_occurrence(scheduler, slot, first);
        else
            slot_miss_until(scheduler, slot, first, REASON_OVERLAP);
    }
    if (slot->is_claiming)
        return NEVER;
    slot->line_length = 0;
    slot->is_behind = false;
    if (!slot->runs && !slot->is_outrun) /* else another host may be working the line off */
        slot->is_lined_up = false;
    return NEVER;
}

/* Claims the next occurrence if it is near and nothing could yet change the decision. Yields the
 * time at which to look again. */
static int64_t look_ahead(struct scheduler *scheduler, struct slot *slot) {
    int64_t next = occurrence_after(slot->job, newest_seen(slot));
    int64_t due = due_us(scheduler, slot, next);
    if (due == NEVER)
        return NEVER;
    if (scheduler->now.wall_us < due - LEAD_US)
        return due - LEAD_US;
    if (slot->line_length > 0 || !turn_is_free(scheduler, slot))
        return due;
    run_occurrence(scheduler, slot, next);
    return time_after(slot_next_due_us(scheduler, slot), -LEAD_US);
}

/* Brings the cursor to where occurrences count again. */
static void settle_cursor(struct scheduler *scheduler, struct slot *slot) {
    int64_t now_us = scheduler->now.wall_us;
    if (slot->is_new && slot->cursor > (now_us + CORRECTION_US) / SECOND_US) {
        tell_correction(scheduler);
        slot_rewind(scheduler, slot);
    }
    slot->is_new = false;
    if (slot->is_retired) {
        slot->is_retired = false;
        start_from(scheduler, slot, now_us);
    }
    end_pause_by(scheduler, slot, now_us);
}

/* It comes after any catch-up, and waits its turn, so that neither costs the other its run. */
static void run_for_start(struct scheduler *scheduler, struct slot *slot) {
    bool is_reboot = schedule_kind(slot->job->schedule) == SCHEDULE_REBOOT;
    slot->wants_start = false;
    struct run *run = run_new(scheduler, slot, is_reboot ? TRIGGER_REBOOT : TRIGGER_START,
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
        scheduler->mode != MODE_SCHEDULING)
        return NEVER;
    if (scheduler->clock_is_wrong)
        return scheduler->setup.earliest_us;
    if (!job_is_shared(slot->job))
        settle_cursor(scheduler, slot);
    else if (!shared_is_ready(scheduler, slot))
        return NEVER;
    if (slot->paused_until_us > 0) {
        if (slot->wants_start) {
            slot->wants_start = false;
            slot_record(scheduler, slot);
        }
        return slot->paused_until_us;
    }
    line_up(scheduler, slot);
    if (is_recovering(slot))
        return slot_next_due_us(scheduler, slot);
    int64_t patience_us = serve_line(scheduler, slot);
    if (slot->is_claiming)
        return NEVER;
    if (slot->wants_start && slot->line_length == 0)
        run_for_start(scheduler, slot);
    int64_t next_us = look_ahead(scheduler, slot);
    return MIN(patience_us, next_us);
}

void slot_advance(struct scheduler *scheduler, struct slot *slot) {
    heap_set(&scheduler->slot_deadlines, &slot->deadline, decide(scheduler, slot));
    slot->is_busy_elsewhere = false;
}

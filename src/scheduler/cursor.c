/* A job's cursor: when its instants are due, and how it moves other than by a run. */
#include "scheduler/internal.h"
#include "scheduler/span.h"
#include "scheduler/sparse.h"

#include <stdlib.h>
#include <sys/param.h>

/* From an instant to when it is due. A shared job's is never before the database's clock says. */
static int64_t delay_us(const struct scheduler *scheduler, const struct job *job) {
    return job_jitter_us(job, scheduler->node_name) +
           (job_is_shared(job) ? scheduler->standing.ahead_us : 0);
}

int64_t slot_due_us(const struct scheduler *scheduler, const struct slot *slot, int64_t instant) {
    return instant == NEVER ? NEVER : instant * SECOND_US + delay_us(scheduler, slot->job);
}

int64_t slot_due_by(const struct scheduler *scheduler, const struct slot *slot, int64_t time_us) {
    return (time_us - delay_us(scheduler, slot->job)) / SECOND_US;
}

void slot_set_cursor(struct slot *slot, int64_t instant) {
    const int64_t most = (INT64_C(1) << 38) - 1;
    slot->cursor = MIN(MAX(instant, 0), most) & most;
}

int64_t slot_pause_end_us(const struct scheduler *scheduler, const struct slot *slot) {
    return sparse_get(&scheduler->pauses, slot->job->name);
}

void slot_set_pause_end(struct scheduler *scheduler, const struct slot *slot, int64_t until_us) {
    sparse_set(&scheduler->pauses, slot->job->name, until_us);
}

int64_t slot_line_end(const struct scheduler *scheduler, const struct slot *slot) {
    return sparse_get(&scheduler->line_ends, slot->job->name);
}

void slot_set_line(struct scheduler *scheduler, struct slot *slot, int64_t length, int64_t end) {
    slot->line_length = (uint16_t) length;
    sparse_set(&scheduler->line_ends, slot->job->name, end);
}

int64_t slot_newest_seen(const struct scheduler *scheduler, const struct slot *slot) {
    return slot->line_length > 0 ? slot_line_end(scheduler, slot) : slot->cursor;
}

void slot_drop_line(struct scheduler *scheduler, struct slot *slot) {
    slot_set_line(scheduler, slot, 0, 0);
    slot->is_lined_up = slot->is_behind = false;
}

static bool has_cursor(const struct slot *slot) {
    return !slot->is_retired && slot->cursor > 0 && slot->contact != CONTACT_JOINING;
}

int64_t slot_next_due_us(const struct scheduler *scheduler, const struct slot *slot) {
    int64_t pause_end_us = slot_pause_end_us(scheduler, slot);
    if (!has_cursor(slot) || pause_end_us == NEVER)
        return NEVER;
    int64_t pause_end = slot_due_by(scheduler, slot, pause_end_us);
    int64_t after = MAX(slot_newest_seen(scheduler, slot), pause_end);
    return slot_due_us(scheduler, slot, occurrence_after(slot->job, after));
}

bool slot_owes(const struct scheduler *scheduler, const struct slot *slot, int64_t instant) {
    return has_cursor(slot) && slot_pause_end_us(scheduler, slot) == 0 && instant > slot->cursor;
}

static struct run_record *stretch_of(const struct scheduler *scheduler, const struct slot *slot) {
    return INDEX_FIND_OWNER(&scheduler->stretches, slot->job->name, struct run_record, job);
}

void slot_end_stretch(struct scheduler *scheduler, const struct slot *slot) {
    struct run_record *stretch = stretch_of(scheduler, slot);
    if (stretch)
        index_remove(&scheduler->stretches, stretch->job);
    free(stretch);
}

static void add_to_stretch(struct run_record *stretch, const struct span *span) {
    stretch->last_missed = span->last;
    stretch->missed_count += span->count;
    stretch->count_is_lower_bound |= span->count_is_lower_bound;
}

static void miss(struct scheduler *scheduler, struct slot *slot, int64_t until, enum reason reason,
                 const char *detail) {
    int64_t cursor_before = slot->cursor;
    struct span span = span_between(slot->job, cursor_before, until);
    if (span.count == 0)
        return;
    slot_set_cursor(slot, span.last);
    struct job_state state = slot_state(scheduler, slot);
    struct run_record *stretch = stretch_of(scheduler, slot);
    if (stretch && stretch->reason == reason) {
        add_to_stretch(stretch, &span);
        perform(scheduler, (struct action){ .kind = ACTION_RECORD,
                                            .name = slot->job->name,
                                            .job = slot->job,
                                            .state = &state,
                                            .run = stretch });
        return;
    }
    struct run *run = run_new(scheduler, slot, TRIGGER_SCHEDULE, span.first);
    run->cursor_before = cursor_before;
    COPY_TEXT(run->record.detail, detail);
    run->record.result = RESULT_MISSED;
    run->record.reason = reason;
    add_to_stretch(&run->record, &span);
    run_begin(scheduler, run, &state);
    slot_end_stretch(scheduler, slot);

    if (run->is_shared) { /* the cluster joins its stretches itself */
        slot->contact = CONTACT_CLAIMING;
    } else if (reason == REASON_OVERLAP) {
        stretch = xmemdup(&run->record, sizeof run->record);
        (void) index_add(&scheduler->stretches, stretch->job);
    }
}

void slot_miss_until(struct scheduler *scheduler, struct slot *slot, int64_t until,
                     enum reason reason) {
    miss(scheduler, slot, until, reason, "");
}

/* An instant that has passed still counts if jitter makes it due later. */
static void skip_to(const struct scheduler *scheduler, struct slot *slot, int64_t time_us) {
    int64_t due = slot_due_by(scheduler, slot, time_us);
    slot_set_cursor(slot, MAX(slot->cursor, due));
}

static void start_from(struct scheduler *scheduler, struct slot *slot, int64_t time_us) {
    skip_to(scheduler, slot, time_us);
    slot_record(scheduler, slot);
}

static void end_pause_by(struct scheduler *scheduler, struct slot *slot, int64_t time_us) {
    int64_t until_us = slot_pause_end_us(scheduler, slot);
    if (until_us == 0 || until_us > time_us)
        return;
    slot_set_pause_end(scheduler, slot, 0);
    start_from(scheduler, slot, until_us);
}

void slot_write_off(struct scheduler *scheduler, struct slot *slot, int64_t until_us,
                    enum reason reason) {
    /* What ran without a record may have had any jitter. */
    int64_t due =
        reason == REASON_UNRECORDED ? until_us / SECOND_US : slot_due_by(scheduler, slot, until_us);
    end_pause_by(scheduler, slot, until_us);
    /* What a shared job owes is for the hosts that still have it. */
    if (!slot->is_retired && slot_pause_end_us(scheduler, slot) == 0 && !job_is_shared(slot->job))
        miss(scheduler, slot, MAX(due, slot_newest_seen(scheduler, slot)), reason,
             slot->line_length > 0
                 ? "still in line when the job was paused or changed, or the clock set"
                 : "");
    slot_drop_line(scheduler, slot);
    slot_end_stretch(scheduler, slot);
}

void slot_rewind(struct scheduler *scheduler, struct slot *slot) {
    int64_t now_us = scheduler->now.wall_us;
    slot_wake(scheduler, slot);
    if (slot_newest_seen(scheduler, slot) <= now_us / SECOND_US || job_is_shared(slot->job))
        return;
    slot_write_off(scheduler, slot, now_us, REASON_DOWNTIME);
    slot_set_cursor(slot, 0);
    start_from(scheduler, slot, now_us);
}

void slot_pause(struct scheduler *scheduler, struct slot *slot, int64_t until_us) {
    int64_t now_us = scheduler->now.wall_us;
    if (until_us == 0 && slot_pause_end_us(scheduler, slot) == 0)
        return;
    slot_advance(scheduler, slot); /* what is due by now came before the pause */
    int64_t old_until_us = slot_pause_end_us(scheduler, slot);
    if (until_us > 0)
        slot_write_off(scheduler, slot, now_us, REASON_DOWNTIME);
    else if (scheduler->clock_is_wrong)
        slot->is_retired = true;
    else if (old_until_us > 0)
        skip_to(scheduler, slot, MIN(old_until_us, now_us));
    slot_set_pause_end(scheduler, slot, until_us);
    slot_record(scheduler, slot);
    slot_advance(scheduler, slot);
}

void slot_settle(struct scheduler *scheduler, struct slot *slot) {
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

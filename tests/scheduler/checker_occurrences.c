/* Each occurrence gets exactly one result, in good time, and nothing else gets one. */
#include "scheduler/checker.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

int64_t instant_after(const struct job *job, int64_t after) {
    int64_t next = NEVER;
    (void) schedule_next(job->schedule, job->options->zone, after, &next);
    return next;
}

static int64_t now_of(const struct checker *checker) {
    return checker->now_us / SECOND_US;
}

static int64_t due_by_now(const struct checker *checker, const struct debt *debt) {
    return (checker->now_us - debt->jitter_us) / SECOND_US;
}

static bool is_scheduling(const struct checker *checker) {
    return checker->now_us >= checker->earliest_us && !checker->is_stopping;
}

static bool is_owing(const struct debt *debt) {
    return debt->job && !debt->starts_anew && debt->paused_until_us == 0;
}

static int64_t next_owed(struct debt *debt) {
    if (!is_owing(debt))
        return NEVER;
    if (debt->must_next == 0)
        debt->must_next = instant_after(debt->job, debt->must_after);
    return debt->must_next;
}

static void move(struct debt *debt, int64_t may_after, int64_t must_after) {
    debt->may_after = may_after;
    debt->must_after = must_after;
    debt->must_next = 0;
}

/* Nothing has to run that may have done so unrecorded, up to `mark_us`. */
static void begin_at(struct debt *debt, int64_t time_us, int64_t mark_us) {
    time_us -= debt->jitter_us;
    int64_t excused = MAX(time_us, mark_us) / SECOND_US;
    move(debt, debt->start_is_vague ? debt->may_after : MAX(debt->may_after, time_us / SECOND_US),
         MAX(debt->must_after, excused));
    debt->stretch = 0;
}

static void end_pause(struct debt *debt, int64_t time_us) {
    if (debt->paused_until_us > 0 && debt->paused_until_us <= time_us) {
        begin_at(debt, debt->paused_until_us, 0);
        debt->paused_until_us = 0;
    }
}

void debt_copy(struct debt *to, const struct debt *from) {
    checker_hold(&to->job, from->job);
    *to = *from;
}

static void follow_correction(const struct checker *checker, struct watched_job *job) {
    struct debt *debt = &job->debt;
    int64_t now = now_of(checker);
    move(debt, MIN(debt->may_after, due_by_now(checker, debt)),
         job->loaded ? MIN(debt->must_after, now) : debt->must_after);
    job->awaits_correction = job->missed_hastily = false;
}

static void check_reason(struct checker *checker, size_t number, const struct run_record *record,
                         int64_t first) {
    struct watched_job *job = &checker->jobs[number];
    const struct job_options *options = job->debt.job->options;
    bool never_skips = options->overlap == OVERLAP_ALLOW || options->overlap == OVERLAP_REPLACE;
    bool is_far_behind = now_of(checker) - first >= 1000 || checker->peak_us > checker->now_us;
    if (record->reason == REASON_OVERLAP && !is_far_behind &&
        (never_skips || job->unfinished < (options->overlap == OVERLAP_QUEUE ? 2 : 1)))
        checker_fail(checker, number, "%" PRId64 " was missed, with nothing in its way", first);
    if (record->reason == REASON_UNRECORDED &&
        record->last_missed * SECOND_US > checker->highest_mark_us)
        checker_fail(checker, number, "%" PRId64 " lies after the mark", record->last_missed);
    bool keeps_newest =
        options->catch_up.mode != CATCH_UP_NONE && options->catch_up.max_age_us == NEVER;
    if (record->reason == REASON_DOWNTIME &&
        (checker->now_us - first * SECOND_US < 10 * SECOND_US ||
         (keeps_newest && instant_after(job->debt.job, record->last_missed) > now_of(checker))))
        job->missed_hastily = true;
}

/* Yields the first occurrence that the record adds. */
static int64_t check_stretch(struct checker *checker, size_t number,
                             const struct run_record *record) {
    struct debt *debt = &checker->jobs[number].debt;
    bool grows = debt->stretch == run_number(record);
    int64_t first = grows ? instant_after(debt->job, debt->stretch_last) : record->scheduled;
    int64_t count = grows ? debt->stretch_count : 0, last = 0;
    for (int64_t next = first; next <= record->last_missed; next = instant_after(debt->job, next)) {
        last = next;
        count++;
    }
    bool count_fits = record->count_is_lower_bound
                          ? record->missed_count > 1000 && record->missed_count <= count
                          : record->missed_count == count;
    if (last != record->last_missed || !count_fits)
        checker_fail(checker, number, "the stretch from %" PRId64 " is miscounted", first);
    check_reason(checker, number, record, first);
    debt->stretch_last = last;
    debt->stretch_count = count;
    return first;
}

void debt_pay(struct checker *checker, const struct run_record *record) {
    size_t number = job_number(record->job);
    struct watched_job *job = &checker->jobs[number];
    struct debt *debt = &job->debt;
    bool is_missed = record->result == RESULT_MISSED;
    if (record->reason == REASON_UNRECORDED)
        end_pause(debt, record->scheduled * SECOND_US + debt->jitter_us);
    else if (is_missed)
        end_pause(debt, checker->now_us);
    if (job->awaits_correction && !is_missed && debt->must_after > now_of(checker))
        follow_correction(checker, job);
    if (record->reason == REASON_UNRECORDED && job->loaded && !debt->job &&
        record->scheduled > debt->may_after) { /* it was disabled only since */
        move(debt, record->last_missed, record->last_missed);
        return;
    }
    if (!debt->job || (!is_owing(debt) && !debt->start_is_vague)) {
        checker_fail(checker, number, "%" PRId64 " is invented", record->scheduled);
        return;
    }
    int64_t first = is_missed ? check_stretch(checker, number, record) : record->scheduled;
    int64_t last = is_missed ? record->last_missed : first;
    if (first <= debt->may_after)
        checker_fail(checker, number, "%" PRId64 " is decided twice, or invented", first);
    else if (first > next_owed(debt))
        checker_fail(checker, number, "%" PRId64 " has vanished", next_owed(debt));
    else if (first != next_owed(debt) && instant_after(debt->job, first - 1) != first)
        checker_fail(checker, number, "%" PRId64 " is no occurrence", first);
    else if (record->reason != REASON_UNRECORDED && !job->awaits_correction &&
             last * SECOND_US > checker->peak_us + (is_missed ? 0 : 20 * MILLISECOND_US))
        checker_fail(checker, number, "%" PRId64 " is decided early", last);
    enum overlap overlap = debt->job->options->overlap;
    if (!is_missed && overlap <= OVERLAP_QUEUE && job->unfinished > (overlap == OVERLAP_QUEUE))
        checker_fail(checker, number, "%" PRId64 " is let in against overlap", first);
    move(debt, last, last);
    debt->stretch = is_missed ? run_number(record) : 0;
}

/* The job stops having occurrences: it must leave none behind. */
static void check_paid(struct checker *checker, size_t number) {
    struct watched_job *job = &checker->jobs[number];
    if (job->loaded && next_owed(&job->debt) <= due_by_now(checker, &job->debt))
        checker_fail(checker, number, "%" PRId64 " has vanished", next_owed(&job->debt));
    job->missed_hastily = false;
}

bool same_instants(const struct job *a, const struct job *b) {
    return a && b && strcmp(schedule_text(a->schedule), schedule_text(b->schedule)) == 0 &&
           (schedule_kind(a->schedule) != SCHEDULE_CRON ||
            strcmp(zone_name(a->options->zone), zone_name(b->options->zone)) == 0);
}

void debt_load(struct checker *checker, size_t number, struct job *loaded, bool is_complete) {
    struct watched_job *job = &checker->jobs[number];
    struct debt *debt = &job->debt;
    struct job *enabled = loaded && loaded->options->enabled ? loaded : NULL;
    if (!loaded && !job->loaded && !is_complete) /* it may be faulty, which is downtime */
        return;
    if (!same_instants(debt->job, enabled)) {
        check_paid(checker, number);
        debt->starts_anew = true;
        /* A change that a restart may undo before it has had any effect. */
        debt->start_is_vague |= !is_scheduling(checker);
        job->reboot_boot = 0;
    }
    if (loaded)
        debt->jitter_us = job_jitter_us(loaded, "node");
    if (loaded && !job->loaded && debt->paused_until_us > 0 &&
        debt->paused_until_us > checker->mark_us - loaded->options->jitter_us - SECOND_US)
        begin_at(debt, 0, checker->highest_mark_us); /* it may have been resumed unrecorded */
    if (loaded && !job->loaded) /* it ran out before the mark, whatever the clock says now */
        end_pause(debt, checker->mark_us);
    job->is_fresh |= !job->loaded;
    checker_hold(&debt->job, enabled);
    checker_hold(&job->loaded, loaded);
}

void checker_paused(struct checker *checker, size_t job, int64_t until_us) {
    struct debt *debt = &checker->jobs[job].debt;
    end_pause(debt, checker->now_us);
    check_paid(checker, job);
    debt->paused_until_us = until_us;
}

/* The cluster may have run any instant so far. */
void checker_was_shared(struct checker *checker, size_t job) {
    struct debt *debt = &checker->jobs[job].debt;
    move(debt, debt->may_after, MAX(debt->must_after, now_of(checker)));
}

void checker_resumed(struct checker *checker, size_t job) {
    struct debt *debt = &checker->jobs[job].debt;
    if (debt->paused_until_us == 0)
        return;
    if (checker->now_us < checker->earliest_us)
        debt->starts_anew = true;
    else
        begin_at(debt, MIN(debt->paused_until_us, checker->now_us), checker->highest_mark_us);
    debt->paused_until_us = 0;
}

static void settle(struct checker *checker, struct watched_job *job) {
    struct debt *debt = &job->debt;
    int64_t ahead_us = MAX(debt->must_after * SECOND_US, checker->highest_mark_us);
    if (job->is_fresh && ahead_us - checker->now_us > 3 * HOUR_US) {
        move(debt, MIN(debt->may_after, due_by_now(checker, debt)), debt->must_after);
        checker->era++;
    }
    if (job->is_fresh && schedule_kind(debt->job->schedule) == SCHEDULE_REBOOT)
        move(debt, debt->may_after, MAX(debt->must_after, now_of(checker)));
    if (debt->starts_anew)
        begin_at(debt, checker->now_us, checker->highest_mark_us);
    job->is_fresh = debt->starts_anew = debt->start_is_vague = false;
    end_pause(debt, checker->now_us);
}

void checker_time(struct checker *checker, struct moment now) {
    checker->now_us = now.wall_us;
    checker->peak_us = MAX(checker->peak_us, now.wall_us);
    if (now.wall_us < checker->earliest_us)
        return;
    int64_t offset_us = now.wall_us - now.steady_us;
    if (checker->offset_us - offset_us > 3 * HOUR_US + SECOND_US) {
        checker->tally.corrections++;
        checker->era++;
        checker->peak_us = now.wall_us;
        for (size_t i = 0; i < JOBS_MAX; i++)
            checker->jobs[i].awaits_correction = true;
    }
    checker->offset_us = offset_us;
    for (size_t i = 0; i < JOBS_MAX && is_scheduling(checker); i++)
        if (checker->jobs[i].loaded && checker->jobs[i].debt.job)
            settle(checker, &checker->jobs[i]);
}

void checker_ticked(struct checker *checker) {
    checker->is_starting = false;
    for (size_t i = 0; i < JOBS_MAX; i++) {
        struct watched_job *job = &checker->jobs[i];
        if (job->awaits_correction)
            follow_correction(checker, job);
        if (job->missed_hastily && checker->peak_us == checker->now_us)
            checker_fail(checker, i, "an occurrence was missed that should have been caught up");
        job->missed_hastily = false;
        int64_t next = job->loaded && job->unfinished == 0 ? next_owed(&job->debt) : NEVER;
        if (next != NEVER && is_scheduling(checker) &&
            next * SECOND_US + job->loaded->options->jitter_us <= checker->now_us)
            checker_fail(checker, i, "%" PRId64 " has vanished, or is stuck", next);
    }
}

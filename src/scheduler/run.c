/* A run's states. Each change of its record is a claim, and nothing follows until that is durable:
 *
 *   CLAIMING -> WAITING -> CLAIMING -> READY -> RUNNING -> CLAIMING -> CLOSING
 *                  ^                     ^                    |
 *                  +-- retry, resume ----+-- next step -------+
 */
#include "scheduler/internal.h"

#include "base/duration.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define MAIL_TIMEOUT_US (10 * MINUTE_US)

enum {
    RESUMES_MAX = 3, /* a job that takes the daemon down with it must not do so for ever */
};

const char *const stop_details[] = {
    [STOP_REQUESTED] = "on request",
    [STOP_REPLACED] = "replaced by a newer run",
};

static void act(const struct scheduler *scheduler, const struct run *run, struct action action) {
    action.name = run->job->name;
    action.job = run->job;
    action.run = &run->record;
    perform(scheduler, action);
}

void run_record(const struct scheduler *scheduler, const struct run *run) {
    if (!run->is_shared || run->state != RUN_CLAIMING) /* else it is ahead of its fence */
        act(scheduler, run, (struct action){ .kind = ACTION_RECORD });
}

static void enter(struct scheduler *scheduler, struct run *run, enum run_state state,
                  int64_t deadline_us) {
    scheduler->run_counts[run->state]--;
    scheduler->run_counts[state]++;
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
        enter(scheduler, run, RUN_WAITING, AT_ONCE);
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
    enter(scheduler, run, RUN_CLAIMING, NEVER);
    act(scheduler, run, action);
}

static struct run *run_add(struct scheduler *scheduler, struct slot *slot,
                           const struct run_record *record) {
    struct run *run = xmalloc(sizeof *run);
    *run = (struct run){ .record = *record, .job = job_ref(slot->job) };
    scheduler->run_counts[run->state]++;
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

static void run_remove(struct scheduler *scheduler, struct run *run) {
    scheduler->run_counts[run->state]--;
    scheduler->finished_count -= run->record.phase == PHASE_FINISHED;
    index_remove(&scheduler->runs, run);
    run_free(run);
}

static void set_result(struct run_record *record, enum result result, const char *detail) {
    record->result = result;
    COPY_TEXT(record->detail, detail);
}

static void open_attempt(struct run *run) {
    struct run_record *record = &run->record;
    record->phase = PHASE_ACTIVE;
    record->attempt++;
    record->attempt_duration_us = 0;
    record->exit_code = -1;
    record->signal = 0;
    set_result(record, RESULT_NONE, "");
    run->is_mid_attempt = false;
}

static void mark_finished(struct scheduler *scheduler, struct run *run) {
    run->record.phase = PHASE_FINISHED;
    run->record.finished_us = scheduler->now.wall_us;
    scheduler->finished_count++;
}

void run_begin(struct scheduler *scheduler, struct run *run, const struct job_state *state) {
    bool is_missed = run->record.result == RESULT_MISSED;
    if (is_missed)
        mark_finished(scheduler, run);
    else if ((!run->is_shared || (scheduler->standing.has_lease && shared_may_begin_active(run))) &&
             turn_take(scheduler, run, false))
        open_attempt(run);
    run_claim(scheduler, run, is_missed ? EVENT_MISSED : EVENT_NONE, state);
}

static void finish(struct scheduler *scheduler, struct run *run) {
    mark_finished(scheduler, run);
    turn_leave(scheduler, run);
    run_claim(scheduler, run, EVENT_FINISHED, NULL);
}

static void wait_again(struct scheduler *scheduler, struct run *run, enum event_kind event) {
    run->record.phase = PHASE_WAITING;
    run->doom = RESULT_NONE;
    turn_yield(scheduler, run);
    slot_wake(scheduler, run->slot);
    run_claim(scheduler, run, event, NULL);
}

/* The attempt is over, and the record has its result. */
static void close_attempt(struct scheduler *scheduler, struct run *run) {
    struct run_record *record = &run->record;
    const struct job_options *options = run->job->options;
    bool may_go_on = !run->is_undefined && run->doom != RESULT_KILLED;
    bool failed = record->result == RESULT_FAILURE || record->result == RESULT_TIMEOUT;
    uint32_t tries = record->attempt - record->resumes;

    if (may_go_on && failed && tries <= options->retries) {
        record->due_us = scheduler->now.wall_us + job_retry_delay_us(run->job, tries);
        run->is_ahead = true;
        wait_again(scheduler, run, EVENT_RETRYING);
    } else if (may_go_on && record->result == RESULT_INTERRUPTED &&
               options->on_interrupt == ON_INTERRUPT_RESUME && record->resumes < RESUMES_MAX) {
        record->resumes++;
        wait_again(scheduler, run, EVENT_RETRYING);
    } else {
        finish(scheduler, run);
    }
}

/* The run has no child just now, and must not start the one that it claimed. */
static void meet_doom(struct scheduler *scheduler, struct run *run) {
    struct run_record *record = &run->record;
    if (record->phase == PHASE_ACTIVE && !run->is_mid_attempt)
        record->attempt--;
    record->exit_code = -1;
    record->signal = 0;
    set_result(record, run->doom, run->doom_detail);
    close_attempt(scheduler, run);
}

void run_doom(struct scheduler *scheduler, struct run *run, enum result result,
              const char *detail) {
    if (run->doom != RESULT_KILLED) {
        run->doom = result;
        run->doom_detail = detail;
        if (run->state == RUN_RUNNING) {
            set_result(&run->record, result, detail);
            run_record(scheduler, run);
        }
    }
    if (run->state == RUN_RUNNING)
        act(scheduler, run, (struct action){ .kind = ACTION_STOP });
    else if (run->state != RUN_CLAIMING)
        meet_doom(scheduler, run);
}

static void set_timed_out(struct run *run) {
    run->record.result = RESULT_TIMEOUT;
    (void) snprintf(run->record.detail, sizeof run->record.detail, "not done within %s",
                    duration_format(run->job->options->timeout_us).text);
}

static bool start_step(struct scheduler *scheduler, struct run *run) {
    struct run_record *record = &run->record;
    int64_t timeout_us = run->job->options->timeout_us;
    if (timeout_us != NEVER)
        timeout_us -= record->attempt_duration_us;
    if (timeout_us <= 0) {
        set_timed_out(run);
        close_attempt(scheduler, run);
        return false;
    }
    if (record->started_us == 0)
        record->started_us = scheduler->now.wall_us;
    run->is_mid_attempt = true;
    enter(scheduler, run, RUN_RUNNING, NEVER);
    act(scheduler, run,
        (struct action){ .kind = ACTION_SPAWN,
                         .event = EVENT_STARTED,
                         .role = CHILD_STEP,
                         .text = job_step(run->job, record->steps_done),
                         .timeout_us = timeout_us });
    return true;
}

static bool may_start(const struct scheduler *scheduler, const struct run *run) {
    return scheduler->mode == MODE_SCHEDULING && (!run->is_shared || scheduler->standing.has_lease);
}

static bool advance_ready(struct scheduler *scheduler, struct run *run) {
    int64_t deadline_us = due_deadline(scheduler, run);
    if (!run->is_mid_attempt && (!may_start(scheduler, run) || !run->seat.is_seated)) {
        run->record.attempt--;
        wait_again(scheduler, run, EVENT_NONE);
    } else if (deadline_us > scheduler->now.steady_us && !run->is_shared) {
        /* The clock was set back meanwhile. */
        enter(scheduler, run, RUN_READY, deadline_us);
    } else {
        return start_step(scheduler, run);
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
    open_attempt(run);
    run_claim(scheduler, run, EVENT_NONE, NULL);
}

static bool wants_mail(const struct run *run) {
    const struct job_options *options = run->job->options;
    switch (options->mail_on) {
    case MAIL_ON_FAILURE:
        return options->mail_to && run->record.result != RESULT_SUCCESS;
    case MAIL_ON_OUTPUT:
        return options->mail_to && run->has_output;
    case MAIL_ON_ALWAYS:
        break;
    }
    return options->mail_to;
}

/* Whether the run may have gone further than its record says, even to its end. */
static bool is_stale(const struct run_record *record) {
    return record->reason == REASON_UNRECORDED && record->result != RESULT_MISSED;
}

/* Hooks follow the durable result, so a crash can lose one but never run two. */
static bool close_run(struct scheduler *scheduler, struct run *run) {
    const struct job_options *options = run->job->options;
    struct action spawn = {
        .kind = ACTION_SPAWN,
        .role = CHILD_HOOK,
        .text = run->record.result == RESULT_SUCCESS ? options->on_success : options->on_failure,
        .timeout_us = options->timeout_us,
    };
    if (is_stale(&run->record)) /* it may have had its hook */
        spawn.text = NULL;
    bool mails = wants_mail(run);
    if (spawn.text)
        act(scheduler, run, spawn);
    if (mails)
        act(scheduler, run,
            (struct action){
                .kind = ACTION_SPAWN, .role = CHILD_MAIL, .timeout_us = MAIL_TIMEOUT_US });
    act(scheduler, run, (struct action){ .kind = ACTION_RELEASE });

    run_remove(scheduler, run);
    return spawn.text || mails;
}

bool run_advance(struct scheduler *scheduler, struct run *run) {
    switch (run->state) {
    case RUN_WAITING:
        advance_waiting(scheduler, run);
        break;
    case RUN_READY:
        return advance_ready(scheduler, run);
    case RUN_CLOSING:
        return close_run(scheduler, run);
    case RUN_CLAIMING:
    case RUN_RUNNING:
        break; /* these wait for an input, and have no deadline */
    }
    return false;
}

/* Goes on from a record that is durable, and that has no child. */
static void go_on(struct scheduler *scheduler, struct run *run) {
    if (run->is_shared) { /* its due time may be of another host's clock */
        int64_t most_us = awaits_retry(&run->record)
                              ? job_retry_delay_us(run->job, run->record.attempt)
                              : LEAD_US;
        run->record.due_us = MIN(run->record.due_us, scheduler->now.wall_us + most_us);
    }
    if (run->record.phase == PHASE_FINISHED)
        enter(scheduler, run, RUN_CLOSING, scheduler->now.steady_us);
    else if (run->doom != RESULT_NONE)
        meet_doom(scheduler, run);
    else
        enter(scheduler, run, run->record.phase == PHASE_ACTIVE ? RUN_READY : RUN_WAITING,
              due_deadline(scheduler, run));
}

void scheduler_claimed(struct scheduler *scheduler, sd_id128_t run_id, struct moment now) {
    set_time(scheduler, now);
    struct run *run = index_find(&scheduler->runs, &run_id);
    if (run && run->state == RUN_CLAIMING)
        go_on(scheduler, run);
}

void run_confirm(struct scheduler *scheduler, struct run *run) {
    act(scheduler, run, (struct action){ .kind = ACTION_RECORD, .event = run->unreported });
    go_on(scheduler, run);
}

void run_put_off(struct scheduler *scheduler, struct run *run) {
    run->record.phase = PHASE_WAITING;
    run->record.attempt--;
    turn_yield(scheduler, run);
    if (run->doom != RESULT_NONE)
        meet_doom(scheduler, run);
    else
        enter(scheduler, run, RUN_WAITING, scheduler->now.steady_us + ASK_AGAIN_US);
}

void run_abandon(struct scheduler *scheduler, struct run *run, const char *why) {
    if (run->slot)
        turn_leave(scheduler, run);
    act(scheduler, run, (struct action){ .kind = ACTION_ABANDON, .text = why });
    run_remove(scheduler, run);
}

static void account(struct run_record *record, const struct child_exit *exit) {
    record->exit_code = exit->exit_code;
    record->signal = exit->signal;
    record->duration_us += exit->duration_us;
    record->attempt_duration_us += exit->duration_us;
    record->cpu_us += exit->cpu_us;
    record->max_rss_kb = MAX(record->max_rss_kb, exit->max_rss_kb);
}

static void step_succeeded(struct scheduler *scheduler, struct run *run) {
    struct run_record *record = &run->record;
    if (++record->steps_done >= record->step_count) {
        set_result(record, RESULT_SUCCESS, "");
        finish(scheduler, run);
    } else if (run->doom != RESULT_NONE) {
        close_attempt(scheduler, run);
    } else if (run->is_undefined) {
        set_result(record, RESULT_INTERRUPTED, "its job was removed or its steps changed");
        finish(scheduler, run);
    } else {
        record->due_us = scheduler->now.wall_us;
        run_claim(scheduler, run, EVENT_NONE, NULL);
    }
}

void scheduler_exited(struct scheduler *scheduler, sd_id128_t run_id, const struct child_exit *exit,
                      bool has_output, struct moment now) {
    set_time(scheduler, now);
    struct run *run = index_find(&scheduler->runs, &run_id);
    if (!run || run->state != RUN_RUNNING)
        return;
    account(&run->record, exit);
    run->has_output = has_output;
    run->is_ahead &= exit->duration_us == 0; /* a survivor may never have existed */

    bool ended_by_itself = !exit->stopped && !exit->timed_out &&
                           (exit->exit_code >= 0 || exit->signal > 0 || exit->error[0] != '\0');
    if (ended_by_itself && exit->error[0] == '\0' &&
        exit_codes_contain(&run->job->options->success_codes, exit->exit_code)) {
        step_succeeded(scheduler, run);
        return;
    }
    if (exit->timed_out && run->doom != RESULT_KILLED)
        set_timed_out(run);
    else if (ended_by_itself || run->doom == RESULT_NONE)
        set_result(&run->record, RESULT_FAILURE, exit->error);
    close_attempt(scheduler, run);
}

void scheduler_restore(struct scheduler *scheduler, const struct run_record *record,
                       enum fate fate) {
    struct slot *slot = slot_find(scheduler, record->job);
    if (!slot)
        slot = slot_for_removed_job(scheduler, record->job);
    struct run *run = run_add(scheduler, slot, record);
    turn_join(slot, run);
    run->is_shared = record->fence > 0 && scheduler->has_cluster;
    /* The reason is kept in the record, which outlives the mark. */
    if (scheduler->setup.unrecorded_until_us > 0 && record->fence == 0) {
        run->record.reason = REASON_UNRECORDED;
        if (record->phase == PHASE_WAITING)
            open_attempt(run);
    }
    record = &run->record;
    bool is_active = record->phase == PHASE_ACTIVE;
    if (is_active)
        (void) turn_take(scheduler, run, true);
    else if (record->attempt == 0)
        run->record.step_count = slot->job->step_count; /* nothing of the old steps has run */

    run->is_undefined = is_stale(record) || (record->fence > 0 && !run->is_shared) ||
                        !slot->is_listed || record->step_count != slot->job->step_count;
    run->is_mid_attempt = fate != FATE_NOT_STARTED || record->attempt_duration_us > 0;
    run->is_ahead = !is_active || record->duration_us == 0;

    if (is_stale(record) || (is_active && fate != FATE_NOT_STARTED)) {
        enter(scheduler, run, RUN_RUNNING, NEVER);
        if (fate == FATE_RUNNING || record->result == RESULT_KILLED)
            run->doom = record->result;
        if (fate == FATE_RUNNING)
            return;
        run_doom(scheduler, run, RESULT_INTERRUPTED,
                 fate == FATE_ELSEWHERE
                     ? "its host fell silent; the run may have done none, some or all of its work"
                     : "hbcron died; the run may have done none, some or all of its work");
    } else if (run->is_undefined) {
        run->doom = RESULT_INTERRUPTED;
        run->doom_detail = "its job was removed, is faulty, or has other steps now";
        meet_doom(scheduler, run);
    } else {
        go_on(scheduler, run);
    }
}

/* An attempt, from its first step to its outcome: a result, a retry or a resumption. */
#include "scheduler/internal.h"

#include "base/duration.h"

#include <stdio.h>
#include <sys/param.h>

enum {
    RESUMES_MAX = 3, /* a job that takes the daemon down with it must not do so for ever */
};

static void set_result(struct run_record *record, enum result result, const char *detail) {
    record->result = result;
    COPY_TEXT(record->detail, detail);
}

void attempt_open(struct run *run) {
    struct run_record *record = &run->record;
    record->phase = PHASE_ACTIVE;
    record->attempt++;
    record->attempt_duration_us = 0;
    record->exit_code = -1;
    record->signal = 0;
    set_result(record, RESULT_NONE, "");
    run->is_mid_attempt = false;
}

static void finish(struct scheduler *scheduler, struct run *run) {
    run_mark_finished(scheduler, run);
    turn_leave(scheduler, run);
    run_claim(scheduler, run, EVENT_FINISHED, NULL);
}

/* The attempt is over, and the record has its result. */
static void attempt_close(struct scheduler *scheduler, struct run *run) {
    struct run_record *record = &run->record;
    const struct job_options *options = run->job->options;
    bool may_go_on = !run->is_undefined && run->doom != RESULT_KILLED;
    bool failed = record->result == RESULT_FAILURE || record->result == RESULT_TIMEOUT;
    uint32_t tries = record->attempt - record->resumes;

    if (may_go_on && failed && tries <= options->retries) {
        record->due_us = scheduler->now.wall_us + job_retry_delay_us(run->job, tries);
        run->is_ahead = true;
        run_wait_again(scheduler, run, EVENT_RETRYING);
    } else if (may_go_on && record->result == RESULT_INTERRUPTED &&
               options->on_interrupt == ON_INTERRUPT_RESUME && record->resumes < RESUMES_MAX) {
        record->resumes++;
        run_wait_again(scheduler, run, EVENT_RETRYING);
    } else {
        finish(scheduler, run);
    }
}

/* The run has no child just now, and must not start the one that it claimed. */
void run_meet_doom(struct scheduler *scheduler, struct run *run) {
    struct run_record *record = &run->record;
    if (record->phase == PHASE_ACTIVE && !run->is_mid_attempt)
        record->attempt--;
    record->exit_code = -1;
    record->signal = 0;
    set_result(record, run->doom, run->doom_detail);
    attempt_close(scheduler, run);
}

void run_doom(struct scheduler *scheduler, struct run *run, enum result result,
              const char *detail) {
    if (run->doom != RESULT_KILLED) {
        run->doom = result;
        run->doom_detail = detail;
        if (run->state == RUN_RUNNING)
            set_result(&run->record, result, detail);
    }
    if (run->state == RUN_RUNNING) {
        run_record(scheduler, run); /* also one that was killed: it may have been marked stale */
        run_act(scheduler, run, (struct action){ .kind = ACTION_STOP });
    } else if (run->state != RUN_CLAIMING) {
        run_meet_doom(scheduler, run);
    }
}

void run_kill(struct scheduler *scheduler, struct run *run, enum stop_reason reason) {
    run_doom(scheduler, run, RESULT_KILLED,
             reason == STOP_REPLACED ? "replaced by a newer run" : "on request");
}

bool run_is_under_way(const struct run *run) {
    return run->record.phase == PHASE_ACTIVE && run->is_mid_attempt;
}

static void set_timed_out(struct run *run) {
    run->record.result = RESULT_TIMEOUT;
    (void) snprintf(run->record.detail, sizeof run->record.detail, "not done within %s",
                    duration_format(run->job->options->timeout_us).text);
}

bool attempt_start_step(struct scheduler *scheduler, struct run *run) {
    struct run_record *record = &run->record;
    int64_t timeout_us = run->job->options->timeout_us;
    if (timeout_us != NEVER)
        timeout_us -= record->attempt_duration_us;
    if (timeout_us <= 0) {
        set_timed_out(run);
        attempt_close(scheduler, run);
        return false;
    }
    if (record->started_us == 0)
        record->started_us = scheduler->now.wall_us;
    run->is_mid_attempt = true;
    run_enter(scheduler, run, RUN_RUNNING, NEVER);
    run_act(scheduler, run,
            (struct action){ .kind = ACTION_SPAWN,
                             .event = EVENT_STARTED,
                             .role = CHILD_STEP,
                             .text = job_step(run->job, record->steps_done),
                             .timeout_us = timeout_us });
    return true;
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
    if (!run->is_undefined)
        record->steps_hash = steps_hash(run->job, record->steps_done + 1);
    if (++record->steps_done >= record->step_count) {
        set_result(record, RESULT_SUCCESS, "");
        finish(scheduler, run);
    } else if (run->doom != RESULT_NONE) {
        attempt_close(scheduler, run);
    } else if (run->is_undefined) {
        set_result(record, RESULT_INTERRUPTED,
                   "its job was removed or disabled, or its steps changed");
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
    attempt_close(scheduler, run);
}

/* A run starts when it may, as often as it may, and ends with one true result. */
#include "scheduler/checker.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define EACH_RUN(run, checker)                                                                     \
    for (struct watched_run *run = (checker)->runs; /* NOLINT(*-macro-parentheses) */              \
         (run) && (run) < (checker)->runs + (checker)->run_count; (run)++)

void checker_fail(struct checker *checker, size_t job, const char *format, ...) {
    if (checker->fault[0] != '\0')
        return;
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *text = xvasprintf(format, arguments);
    va_end(arguments);
    snprintf(checker->fault, FAULT_SIZE, "at %s, job %s: %s", time_format_us(checker->now_us).text,
             job_name(job), text);
}

static void require(struct checker *checker, const struct watched_run *run, bool holds,
                    const char *otherwise) {
    if (!holds)
        checker_fail(checker, run->job, "run %" PRIu64 " %s", run->number, otherwise);
}

void checker_hold(struct job **holder, struct job *job) {
    if (job)
        job_ref(job);
    job_unref(*holder);
    *holder = job;
}

void checker_free(struct checker *checker) {
    for (struct watched_job *job = checker->jobs; job < checker->jobs + JOBS_MAX; job++) {
        job_unref(job->loaded);
        job_unref(job->debt.job);
        job_unref(job->durable_debt.job);
        free(job->starts);
    }
    EACH_RUN(run, checker)
    job_unref(run->definition);
    free(checker->runs);
}

static struct watched_run *find(const struct checker *checker, uint64_t number) {
    EACH_RUN(run, checker)
    if (run->number == number)
        return run;
    return NULL;
}

static void forget_settled_runs(struct checker *checker) {
    size_t kept = 0;
    EACH_RUN(run, checker)
    if (run->is_released && run->durable.phase == PHASE_FINISHED)
        job_unref(run->definition);
    else
        checker->runs[kept++] = *run;
    checker->run_count = kept;
}

static bool is_occurrence(const struct run_record *record) {
    return record->trigger == TRIGGER_SCHEDULE || record->trigger == TRIGGER_CATCH_UP;
}

static const char *lock_of(const struct job *job) {
    return job && job->options->lock ? job->options->lock : "";
}

static void define(struct watched_run *run, struct job *job) {
    if (run->definition && job)
        run->turns_changed |= strcmp(lock_of(run->definition), lock_of(job)) != 0 ||
                              run->definition->options->overlap != job->options->overlap;
    run->turns_changed |= !job;
    checker_hold(&run->definition, job);
    if (job) {
        run->retries_allowed = MAX(run->retries_allowed, job->options->retries);
        run->may_resume |= job->options->on_interrupt == ON_INTERRUPT_RESUME;
    }
}

static struct watched_run *add(struct checker *checker, const struct run_record *record) {
    struct watched_run *run = APPEND(checker->runs, checker->run_count);
    run->number = checker->newest_run = run_number(record);
    run->job = job_number(record->job);
    run->boot = checker->boot;
    run->era = checker->era;
    run->seats_allowed = checker->max_running;
    define(run, checker->jobs[run->job].loaded);
    run->is_once_a_boot = record->trigger == TRIGGER_REBOOT && run->definition &&
                          !run->definition->options->run_at_start;
    if (is_occurrence(record))
        debt_pay(checker, record);
    checker->jobs[run->job].unfinished++;
    checker->tally.triggers[record->trigger]++;
    return run;
}

static void check_result(struct checker *checker, const struct watched_run *run,
                         const struct run_record *record) {
    bool succeeded = run->ending == ENDING_SUCCEEDED && run->steps_done == record->step_count;
    require(checker, run, record->result != RESULT_NONE, "ends without a result");
    require(checker, run, !run->has_child, "ends while its child lives");
    require(checker, run, (record->result == RESULT_SUCCESS) == succeeded, "has a false result");
    checker->jobs[run->job].unfinished--;
    checker->tally.results[record->result]++;
    checker->tally.reasons[record->reason]++;
}

void checker_written(struct checker *checker, const struct run_record *record,
                     enum event_kind event) {
    bool is_new = run_number(record) > checker->newest_run;
    if (!is_new && record->result == RESULT_MISSED && event == EVENT_NONE) {
        debt_pay(checker, record);
        return;
    }
    struct watched_run *run = is_new ? add(checker, record) : find(checker, run_number(record));
    if (!run || run->written.phase == PHASE_FINISHED) {
        checker_fail(checker, job_number(record->job), "a run is written after its result");
        return;
    }
    run->written = (struct progress){ record->phase, record->attempt, record->steps_done };
    require(checker, run,
            (record->phase == PHASE_FINISHED) == (event == EVENT_FINISHED || event == EVENT_MISSED),
            "is not reported once, at its end");
    if (record->phase == PHASE_FINISHED)
        check_result(checker, run, record);
}

static void check_first_start(struct checker *checker, const struct watched_run *run,
                              const struct run_record *record) {
    struct watched_job *job = &checker->jobs[run->job];
    if (run->is_once_a_boot && run->definition == job->loaded) {
        require(checker, run, job->reboot_boot != run->boot, "is the second of this boot");
        job->reboot_boot = run->boot;
    }
    if (!is_occurrence(record))
        return;
    int64_t instant_us = record->scheduled * SECOND_US;
    bool is_corrected = run->era != checker->era || instant_us - checker->now_us > 3 * HOUR_US;
    require(checker, run, instant_us <= checker->peak_us || is_corrected, "starts early");

    struct start *place = APPEND(job->starts, job->start_count);
    for (; place > job->starts && place[-1].instant >= record->scheduled; place--) {
        place[0] = place[-1];
        require(checker, run, place->instant != record->scheduled || place->era != run->era,
                "starts an occurrence twice");
    }
    *place = (struct start){ record->scheduled, run->era };
}

static void check_limits(struct checker *checker, const struct watched_run *run) {
    uint32_t running = 1;
    const char *lock = lock_of(run->definition);
    EACH_RUN(other, checker) {
        running += other->has_child;
        if (!other->has_child || run->turns_changed || other->turns_changed)
            continue;
        require(checker, run, lock[0] == '\0' || strcmp(lock, lock_of(other->definition)) != 0,
                "starts while its lock is held");
        require(checker, run,
                other->job != run->job || other->number > run->number ||
                    run->definition->options->overlap == OVERLAP_ALLOW,
                "overlaps an earlier one");
    }
    require(checker, run, running <= run->seats_allowed, "exceeds max_running");
}

static void check_step(struct checker *checker, struct watched_run *run,
                       const struct run_record *record) {
    bool is_claimed = run->durable.phase == PHASE_ACTIVE &&
                      run->durable.attempt == record->attempt &&
                      run->durable.steps_done == record->steps_done;
    require(checker, run, is_claimed || checker->mark_us > 0, "starts unclaimed");
    require(checker, run, !run->has_child, "starts twice");
    require(checker, run, !run->is_killed, "starts after it was killed");
    require(checker, run, record->steps_done == run->steps_done, "starts the wrong step");
    require(checker, run, !checker->is_stopping || run->ending == ENDING_SUCCEEDED,
            "starts during a shutdown");
    if (run->ending == ENDING_NONE) {
        check_first_start(checker, run, record);
    } else if (run->ending == ENDING_FAILED) {
        require(checker, run, ++run->retries <= run->retries_allowed, "is retried too often");
        checker->tally.retries++;
    } else if (run->ending == ENDING_CUT_SHORT) {
        require(checker, run, run->may_resume && ++run->resumes <= 3, "starts twice");
        checker->tally.resumes++;
    }
    check_limits(checker, run);
    run->has_child = true;
    checker->tally.starts++;
}

void checker_spawned(struct checker *checker, const struct action *action) {
    struct watched_run *run = find(checker, run_number(action->run));
    if (!run || !run->definition) {
        checker_fail(checker, job_number(action->name), "a child's run has vanished");
    } else if (action->role == CHILD_STEP) {
        check_step(checker, run, action->run);
    } else {
        require(checker, run, run->durable.phase == PHASE_FINISHED || checker->mark_us > 0,
                "has a hook before its result");
        if (action->role == CHILD_MAIL) {
            require(checker, run, ++run->mails == 1, "has its hook twice");
            return;
        }
        bool succeeded = action->run->result == RESULT_SUCCESS;
        require(checker, run, ++run->hooks == 1, "has its hook twice");
        require(checker, run, strcmp(action->text, succeeded ? "on_success" : "on_failure") == 0,
                "has the wrong hook");
        checker->tally.hooks++;
    }
}

void checker_exited(struct checker *checker, uint64_t number, const struct child_exit *exit) {
    struct watched_run *run = find(checker, number);
    if (!run || !run->has_child)
        return;
    run->has_child = false;
    bool was_survivor = exit->duration_us == 0 && exit->exit_code < 0 && exit->signal == 0;
    bool code_is_good =
        exit->exit_code == 0 ||
        (run->definition &&
         exit_codes_contain(&run->definition->options->success_codes, exit->exit_code));
    if (!exit->timed_out && (exit->stopped || was_survivor))
        run->ending = ENDING_CUT_SHORT;
    else
        run->ending = code_is_good && !exit->timed_out ? ENDING_SUCCEEDED : ENDING_FAILED;
    run->steps_done += run->ending == ENDING_SUCCEEDED;
}

void checker_released(struct checker *checker, uint64_t number) {
    struct watched_run *run = find(checker, number);
    if (!run)
        return;
    require(checker, run, run->written.phase == PHASE_FINISHED, "is dropped without a result");
    run->is_released = true;
    forget_settled_runs(checker);
}

void checker_killed(struct checker *checker, size_t job) {
    EACH_RUN(run, checker)
    run->is_killed |= run->job == job;
}

void checker_idle(struct checker *checker, int64_t wait_us, size_t busy_count) {
    bool is_stuck = checker->is_stopping ? busy_count > 0 && wait_us > SECOND_US : wait_us == NEVER;
    EACH_RUN(run, checker)
    require(checker, run, !is_stuck || run->is_released, "is stuck");
}

void checker_stopping(struct checker *checker) {
    checker->is_stopping = true;
}

void checker_committed(struct checker *checker) {
    checker->mark_us = 0;
    for (struct watched_job *job = checker->jobs; job < checker->jobs + JOBS_MAX; job++)
        debt_copy(&job->durable_debt, &job->debt);
    EACH_RUN(run, checker) {
        run->durable = run->written;
        run->is_durable = true;
    }
    forget_settled_runs(checker);
}

void checker_marked(struct checker *checker, int64_t until_us) {
    checker->mark_us = MAX(checker->mark_us, until_us);
    checker->highest_mark_us = MAX(checker->highest_mark_us, until_us);
}

static void roll_back(struct checker *checker, struct watched_run *run) {
    bool is_written = run->is_durable && run->written.phase == run->durable.phase;
    checker->tally.crashes_in[run->written.phase][is_written]++;
    if (!run->is_durable)
        run->durable.phase = PHASE_FINISHED;
    run->written = run->durable;
    run->is_released = run->durable.phase == PHASE_FINISHED;
    checker->jobs[run->job].unfinished += !run->is_released;
    run->steps_done = run->durable.steps_done;
    run->is_killed = false;
    if (run->ending != ENDING_NONE && (run->durable.phase == PHASE_ACTIVE || checker->mark_us > 0))
        run->ending = ENDING_CUT_SHORT;
    run->is_stale |= checker->mark_us > 0;
    if (run->is_stale)
        run->retries = run->resumes = run->mails = 0;
}

void checker_crashed(struct checker *checker) {
    checker->tally.crashes++;
    for (struct watched_job *job = checker->jobs; job < checker->jobs + JOBS_MAX; job++) {
        debt_copy(&job->debt, &job->durable_debt);
        job->unfinished = 0;
    }
    EACH_RUN(run, checker)
    roll_back(checker, run);
    forget_settled_runs(checker);
}

void checker_started(struct checker *checker, uint64_t boot, bool is_upgrade) {
    checker->tally.upgrades += is_upgrade;
    checker->boot = boot;
    checker->is_starting = true;
    checker->is_stopping = false;
    checker->offset_us = 0;
    for (struct watched_job *job = checker->jobs; job < checker->jobs + JOBS_MAX; job++)
        checker_hold(&job->loaded, NULL);
}

void checker_loaded(struct checker *checker, struct job *const jobs[JOBS_MAX], bool is_complete,
                    uint32_t max_running) {
    checker->max_running = max_running;
    for (size_t job = 0; job < JOBS_MAX; job++)
        debt_load(checker, job, jobs[job], is_complete);
    EACH_RUN(run, checker) {
        run->seats_allowed = MAX(run->seats_allowed, max_running);
        if (checker->is_starting)
            define(run, jobs[run->job]);
    }
}

/* Holds a host's own jobs to the guarantees. It hears what the operator did, what was written and
 * what really ran; it never sees a cursor, and shares no code with the scheduler. */
#pragma once

#include "base/clock.h"
#include "scheduler/names.h"

/* Which of a job's occurrences are still to get a result. Like the ledger, it loses at a crash what
 * was not committed. */
struct debt {
    struct job *job; /* NULL while it is removed or disabled */
    /* The next result may be for any occurrence after the first of these, and must not pass over
     * one after the second. They differ only where the guarantees leave a choice. */
    int64_t may_after, must_after;
    int64_t must_next; /* the occurrence that follows must_after; 0 until it is worked out */
    int64_t paused_until_us;
    int64_t jitter_us; /* as it was last loaded */
    bool starts_anew, start_is_vague;
    uint64_t stretch; /* the newest result, if that is a missed stretch */
    int64_t stretch_last, stretch_count;
};

enum {
    FAULT_SIZE = 200,
};

struct start {
    int64_t instant;
    uint32_t era;
};

struct watched_job {
    struct job *loaded;
    struct debt debt, durable_debt;
    bool is_fresh; /* loaded, and not yet scheduled */
    bool awaits_correction;
    bool missed_hastily; /* only a pause, a reload or a correction can excuse that */
    uint32_t unfinished;
    struct start *starts; /* sorted */
    size_t start_count;
    uint64_t reboot_boot; /* in which it last ran for @reboot */
};

enum ending {
    ENDING_NONE,
    ENDING_SUCCEEDED,
    ENDING_FAILED,
    ENDING_CUT_SHORT,
};

struct progress {
    enum phase phase;
    uint32_t attempt, steps_done;
};

/* Kept until it is released and its result is durable. */
struct watched_run {
    uint64_t number, boot;
    size_t job;
    struct job *definition; /* NULL if a restart found none */
    uint32_t era;
    struct progress written, durable;
    bool is_once_a_boot, is_durable, is_released;

    /* What really happened. */
    bool has_child, is_killed;
    enum ending ending;
    uint32_t steps_done, retries, resumes, hooks, mails;

    /* The most that any of its definitions allowed. */
    uint32_t retries_allowed, seats_allowed;
    bool may_resume, turns_changed, is_stale;
};

/* How much a world has put the scheduler through. */
struct tally {
    uint64_t starts, retries, resumes, hooks, corrections, upgrades;
    uint64_t results[RESULT_MISSED + 1], reasons[REASON_UNRECORDED + 1];
    uint64_t triggers[TRIGGER_BACKFILL + 1];
    uint64_t crashes, crashes_in[PHASE_FINISHED + 1][2]; /* by phase, and whether it was durable */
};

struct checker {
    char *fault; /* the first one found, in FAULT_SIZE bytes */
    struct tally tally;

    int64_t earliest_us, now_us, peak_us, offset_us;
    int64_t mark_us, highest_mark_us;
    uint32_t era; /* counts corrections of the clock, after which occurrences may repeat */
    uint64_t boot, newest_run;
    uint32_t max_running;
    bool is_starting, is_stopping;

    struct watched_job jobs[JOBS_MAX];
    struct watched_run *runs;
    size_t run_count;
};

void checker_free(struct checker *checker);

/* Before the scheduler hears of it. */
void checker_started(struct checker *checker, uint64_t boot, bool is_upgrade);
void checker_time(struct checker *checker, struct moment now);
void checker_stopping(struct checker *checker);
void checker_resumed(struct checker *checker, size_t job);
void checker_exited(struct checker *checker, uint64_t number, const struct child_exit *exit);

/* After it has. */
void checker_loaded(struct checker *checker, struct job *const jobs[JOBS_MAX], bool is_complete,
                    uint32_t max_running);
void checker_paused(struct checker *checker, size_t job, int64_t until_us);
void checker_was_shared(struct checker *checker, size_t job);
void checker_killed(struct checker *checker, size_t job);
void checker_ticked(struct checker *checker);
/* No child or claim is out, and the scheduler will not look at a run for `wait_us`. */
void checker_idle(struct checker *checker, int64_t wait_us, size_t busy_count);

void checker_written(struct checker *checker, const struct run_record *record,
                     enum event_kind event);
void checker_spawned(struct checker *checker, const struct action *action);
void checker_released(struct checker *checker, uint64_t number);

void checker_committed(struct checker *checker);
void checker_marked(struct checker *checker, int64_t until_us);
void checker_crashed(struct checker *checker);

/* Between the checker's two files, and for the audit. */
int64_t instant_after(const struct job *job, int64_t after);
bool same_instants(const struct job *a, const struct job *b);
void checker_fail(struct checker *checker, size_t job, const char *format, ...) PRINTF_LIKE(3, 4);
void checker_hold(struct job **holder, struct job *job);
void debt_pay(struct checker *checker, const struct run_record *record);
void debt_copy(struct debt *to, const struct debt *from);
void debt_load(struct checker *checker, size_t number, struct job *loaded, bool is_complete);

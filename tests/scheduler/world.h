/* A simulated world for the real scheduler: a clock, job files, a ledger and a host, watched by a
 * checker. A seed decides all that happens in it. */
#pragma once

#include "scheduler/checker.h"
#include "scheduler/host.h"
#include "scheduler/ledger.h"

/* Monday, 4 January 2027, 00:00 UTC. */
#define ORIGIN INT64_C(1799020800)
/* The build date, as the scheduler is told it. */
#define EARLIEST_US (1000000000 * SECOND_US)

/* A job file. What is left out has its default, but for `catch_up`, which is `none`. */
struct job_spec {
    const char *schedule, *zone;
    /* A word for each step: how long it takes, then its exit code at each attempt, the last one
     * repeating, as in "2s:110". A "?" leaves both to chance. */
    const char *steps;
    enum overlap overlap;
    const char *lock;
    enum catch_up_mode catch_up;
    int64_t max_age_us, jitter_us, timeout_us, retry_delay_us;
    uint32_t retries;
    uint8_t success_code;
    bool disabled, run_at_start, resumes, has_hooks, has_mail;
    enum mail_on mail_on;
};

/* A fault in the world itself, which the checker must notice. */
enum sabotage {
    SABOTAGE_NONE,
    SABOTAGE_DROP_CURSOR,
    SABOTAGE_LOSE_MISSED,
    SABOTAGE_LOSE_RESULT,
    SABOTAGE_LOSE_EXIT,
    SABOTAGE_FAST_CLOCK,
    SABOTAGE_SKIP_SYNC,
    SABOTAGE_FORGET_MARK,
    SABOTAGE_HIDE_STOP,
    SABOTAGE_REPEAT_HOOK,
    SABOTAGE_EXTRA_SEAT,
    SABOTAGE_HIDE_SURVIVOR,
};

struct world {
    uint64_t random;
    struct moment now;
    uint64_t last_id;
    enum sabotage sabotage;

    struct job *files[JOBS_MAX]; /* job "a" is the first; NULL where there is none */
    bool is_faulty[JOBS_MAX];
    uint32_t max_running;

    int64_t latency_us; /* commits and their answers each take up to this long */
    int64_t work_us;    /* a "?" step takes about this long */

    struct ledger ledger;
    struct host host;
    struct checker checker;
    /* If set, hears of each action. */
    void (*listen)(struct world *world, const struct action *action);
};

/* It begins at ORIGIN, with the daemon down. */
struct world *world_new(uint64_t seed);
void world_free(struct world *world);
DEFINE_CLEANUP(struct world *, world_free)

/* From 0 up to, but not including, `bound`. */
int64_t world_random(struct world *world, int64_t bound);
bool world_one_in(struct world *world, int64_t count);

struct job *job_from_spec(const char *name, const struct job_spec *spec);
/* A spec without a schedule removes the file. */
void world_write_job(struct world *world, size_t job, const struct job_spec *spec);

/* Goes to the next thing that happens and does it; false if none does by steady time `until_us`,
 * or if the checker has found a fault. */
bool world_turn(struct world *world, int64_t until_us);
void world_run(struct world *world, int64_t span_us);
/* A forward step is also what a suspend looks like. */
void world_step_clock(struct world *world, int64_t by_us);

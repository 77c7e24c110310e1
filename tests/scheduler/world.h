/* A simulated world for the real scheduler: hosts, and if there are several, a network and a
 * database. Each host has a checker, and the cluster an audit. A seed decides all that happens in
 * it. */
#pragma once

#include "scheduler/audit.h"
#include "scheduler/host.h"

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
    bool shared, disabled, run_at_start, resumes, has_hooks, has_mail;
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
    /* In a cluster. */
    SABOTAGE_IGNORE_CURSOR,
    SABOTAGE_IGNORE_FENCE,
    SABOTAGE_IGNORE_LOCK,
    SABOTAGE_IGNORE_RUNS,
    SABOTAGE_GRANT_FUTURE,
    SABOTAGE_FORGET_ANSWERS,
    SABOTAGE_JOIN_ANEW,
    SABOTAGE_KEEP_LEASE,
    SABOTAGE_REPORT_UNCONFIRMED,
};

struct world {
    uint64_t random;
    struct moment now; /* true time, which is the database's */
    uint64_t last_id, last_call, turns_this_instant;
    enum sabotage sabotage;
    char fault[FAULT_SIZE]; /* the first one found */

    int64_t latency_us; /* commits, requests and their answers each take up to this long */
    int64_t work_us;    /* a "?" step takes about this long */
    bool is_calm;       /* it succeeds at once instead */

    struct host hosts[HOSTS_MAX];
    size_t host_count;
    struct network network;
    struct arbiter arbiter;
    struct audit audit;
    /* If set, hears of each action. */
    void (*listen)(const struct host *host, const struct action *action);
};

/* It begins at ORIGIN, with the daemons down. */
struct world *world_new(uint64_t seed, size_t host_count);
void world_free(struct world *world);
DEFINE_CLEANUP(struct world *, world_free)
void world_fail(struct world *world, const char *format, ...) PRINTF_LIKE(2, 3);

/* From 0 up to, but not including, `bound`. */
int64_t world_random(struct world *world, int64_t bound);
bool world_one_in(struct world *world, int64_t count);
/* Whether to do that wrong just now. */
bool world_sabotages(struct world *world, enum sabotage sabotage);

struct job *job_from_spec(const char *name, const struct job_spec *spec);
/* A spec without a schedule removes the file. */
void host_write_job(struct host *host, size_t job, const struct job_spec *spec);

/* Goes to the next thing that happens and does it; false if none does by steady time `until_us`,
 * or if a fault has been found. */
bool world_turn(struct world *world, int64_t until_us);
void world_run(struct world *world, int64_t span_us);

/* A simulated daemon and its machine. It drives the real scheduler as the engine does. */
#pragma once

#include "scheduler/checker.h"
#include "scheduler/ledger.h"
#include "scheduler/link.h"
#include "scheduler/machine.h"

struct claim {
    uint64_t run;
    int64_t start_us;  /* the wall time for which it claims a child; else 0 */
    int64_t answer_us; /* NEVER until its commit */
};

/* A step that waits for ACTION_LAUNCH. */
struct spawn {
    const struct run_record *record;
    struct run_record as_it_was;
};

/* Times are steady, unless they say otherwise. */
struct host {
    struct world *world;
    uint64_t boot;
    int64_t skew_us; /* how far its clock is ahead */
    enum reach reach;
    struct job *files[JOBS_MAX]; /* job "a" is the first; NULL where there is none */
    bool is_faulty[JOBS_MAX];
    uint32_t max_running;
    struct machine machine;
    struct ledger ledger;
    struct checker checker;
    int64_t crashed_us;

    struct scheduler *scheduler; /* NULL while the daemon is down */
    struct job *jobs[JOBS_MAX];
    uint64_t last_restored; /* no later run is older than the program */
    struct link link;
    struct batch batch;
    bool has_writes;
    struct claim *claims;
    size_t claim_count;
    struct spawn *spawns;
    size_t spawn_count;
    int64_t commit_us, tick_us;
    int64_t frozen_until_us;
    bool is_woken; /* it has yet to see that the clock was set */
    bool is_stopping;
    int64_t interrupt_us;
};

void host_free(struct host *host);
size_t host_number(const struct host *host);
struct moment host_now(const struct host *host);
/* The same, for the scheduler. */
struct moment host_read_clock(struct host *host);

int64_t host_next_turn(const struct host *host);
/* Does one thing, so that a crash can come between any two. */
void host_turn(struct host *host);
/* A forward step is also what a suspend looks like. */
void host_step_clock(struct host *host, int64_t by_us);
void host_freeze(struct host *host, int64_t span_us);

void host_start_daemon(struct host *host);
void host_crash(struct host *host);
void host_reboot(struct host *host);

/* The rest are requests, for a host that is listening. */
bool host_is_listening(const struct host *host);
void host_reload(struct host *host);
/* Yields false if this is no moment for it. */
bool host_upgrade(struct host *host);
void host_shut_down(struct host *host, int64_t timeout_us);
int host_pause(struct host *host, size_t job, int64_t until_wall_us);
int host_kill(struct host *host, size_t job);
int host_run(struct host *host, const struct run_request *request);

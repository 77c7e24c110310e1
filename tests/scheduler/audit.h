/* Holds the jobs that hosts share to their guarantees, as each host's checker does for its own. It
 * hears what the operator did, what the database stored and what really ran; it never sees a
 * cursor, and shares no code with the scheduler or the arbiter. */
#pragma once

#include "scheduler/arbiter.h"
#include "scheduler/machine.h"

struct host;

/* Of one occurrence, within one second. */
struct refusals {
    int64_t instant, second;
    uint32_t count;
};

struct audited_job {
    struct job *loaded[HOSTS_MAX]; /* NULL where it is absent or disabled */
    int64_t edited_us;             /* steady time: when a host last changed its instants */
    /* Whether it has run since all hosts came to agree on them. Until then none is owed. */
    bool is_settled;
    int64_t decided, paused_until_us;
    uint32_t unfinished;
    int64_t busy_us; /* when a run last ended */
    struct refusals refusals[HOSTS_MAX];
};

struct audited_run {
    int64_t fence, started_fence;
    int64_t place; /* its first fence */
    size_t writer; /* the host of its last claim */
    enum phase phase;
    bool owes_report, has_failed, may_resume, overlaps;
    char lock;
    uint32_t steps_started, steps_succeeded; /* a bit for each */
    uint32_t retries, retries_allowed, resumes, reports, hooks;
};

/* How much a world has put the cluster through. */
struct audit_tally {
    uint64_t starts[HOSTS_MAX], retries, resumes, takeovers, owed, calm;
    uint64_t verdicts[VERDICT_UNAVAILABLE + 1], results[RESULT_MISSED];
    uint64_t missed_overlap, missed_downtime, missed_cluster;
};

struct audit {
    struct audited_job jobs[JOBS_MAX];
    struct audited_run *runs; /* by number */
    size_t run_count;
    bool forbids_misses;
    struct audit_tally tally;
};

void audit_free(struct audit *audit);

/* From the database. */
void audit_decided(struct world *world, const struct write *write);
void audit_stored(struct world *world, const struct write *write, int64_t fence);
void audit_taken(struct world *world, const struct run_record *record);
void audit_answered(struct world *world, const struct write *write, enum verdict verdict);
void audit_paused(struct world *world, size_t job, int64_t until_us);

/* From hosts. */
void audit_loaded(const struct host *host);
/* Before it is performed. */
void audit_action(const struct host *host, const struct action *action);
void audit_exited(const struct host *host, const struct simulated_child *child);
void audit_crashed(const struct host *host);

/* Nothing that is due may be undecided. */
void audit_caught_up(const struct host *host);
/* Every run must have ended, and have been reported. */
void audit_finished(struct world *world);

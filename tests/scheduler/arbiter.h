/* The cluster's database: the rules of src/cluster's SQL, function for function, on arrays. Its
 * clock is the world's. */
#pragma once

#include "scheduler/names.h"

#define LEASE_US (30 * SECOND_US)

struct world;

enum write_kind {
    WRITE_BEGIN,
    WRITE_CONTINUE,
    WRITE_ADOPT,
    WRITE_JOIN,
    WRITE_RETIRE,
};

struct write {
    enum write_kind kind;
    size_t job, host;
    int64_t made_us; /* steady time */
    bool is_perishable;
    struct run_record record;
    struct claim_terms terms;
    char lock; /* in place of the terms', which does not outlive the action */
    struct job_state state;
};

struct answer {
    struct claim_answer claim;
    bool holds;
    struct run_record adopted;
};

struct request {
    size_t member;
    int64_t serial;
    bool is_repeat, polls, takes_over;
    struct write *writes;
    size_t count;
};

/* A row of hbcron_unfinished. Its record has the fence. */
struct row {
    struct run_record record;
    size_t holder; /* 0 for an orphan */
    int64_t orphaned_us, wanted_us, asked_us;
    char lock;
    bool is_stopped;
    enum stop_reason stop;
};

struct reply {
    int64_t now_us;
    bool had_expired;
    struct answer *answers; /* one for each write */
    struct row *news;       /* the member's runs that must stop, and the orphans */
    size_t news_count;
};

/* A row of hbcron_hosts. */
struct member {
    size_t host;
    int64_t expires_us, serial;
    struct answer *answers;
};

struct shared_job {
    struct job_state state;
    bool has_stretch, is_joined_by[HOSTS_MAX];
};

struct arbiter {
    struct shared_job jobs[JOBS_MAX];
    struct member *members; /* numbered from 1 */
    struct row *rows;       /* by place */
    size_t member_count, row_count;
    int64_t last_fence;
    bool is_down;
};

void arbiter_free(struct arbiter *arbiter);
void reply_free(struct reply *reply);

size_t arbiter_enrol(struct arbiter *arbiter, size_t host);
/* Yields false for a request that its repetition has overtaken. */
bool arbiter_exchange(struct world *world, const struct request *request, struct reply *ret);
void arbiter_end_lease(struct arbiter *arbiter, size_t member);

/* Until a time or NEVER; 0 resumes. */
void arbiter_pause(struct world *world, size_t job, int64_t until_us);
/* As if it were a new database. No run may be unfinished. */
void arbiter_wipe(struct world *world);
void arbiter_stop(struct arbiter *arbiter, size_t job, enum stop_reason reason);

/* What the engine's files share. */
#pragma once

#include "base/clock.h"
#include "base/index.h"
#include "cluster/cluster.h"
#include "engine/engine.h"

/* What the engine holds for a run that has had a child. */
struct trace {
    sd_id128_t run_id; /* the key of the index */
    struct session session;
    struct buffer output; /* at least its tail */
};

enum urgency {
    URGENCY_LOW,   /* losing it in a crash costs nothing that recovery does not make up for */
    URGENCY_SOON,  /* once the loop has nothing better to do */
    URGENCY_START, /* a child waits for it */
};

/* Writes that wait for a commit. */
struct pending {
    int64_t from_us; /* the steady time from which a commit is wanted, or NEVER */
    bool holds_start;
    json_t **results; /* log entries, which must not tell of a result that a crash could undo */
    size_t result_count;
    int64_t latest_due_us;
    sd_id128_t *claims;
    size_t claim_count;
};

struct engine {
    struct engine_setup setup;
    struct config *config;
    struct scheduler *scheduler;
    struct store *store;
    struct processes *processes;
    struct heartbeat *heartbeat;
    uint64_t boot;

    struct cluster *cluster; /* or NULL */
    char *cluster_url;
    size_t shared_claim_count; /* that have no answer yet */
    bool has_lease;

    int timer_fd;
    int64_t start_us; /* steady; no child runs its program before */
    int64_t timer_us; /* what it is set to */
    sd_event_source *timer_source, *relief_source;

    struct action *steps; /* whose children wait for ACTION_LAUNCH */
    size_t step_count;

    struct pending pending;
    int64_t pings_released_us, rested_us;
    bool clock_was_wrong;
    bool ledger_is_failing, mark_is_failing;
    struct cause ledger_error;

    struct index traces;
    struct lateness lateness;
};

/* engine.c */
void engine_tell_trouble(struct engine *engine);

/* loop.c */
struct moment engine_now(void);
int loop_open(struct engine *engine);
/* Before occurrences are decided: a job that ended while we were held up is no overlap. */
void engine_notice_exits(struct engine *engine);

/* actions.c */
void engine_perform(void *context, const struct action *action);

/* commit.c */
void commit_want(struct engine *engine, enum urgency urgency);
void commit_await(struct engine *engine, const struct run_record *claimed);
/* The steady time at which to commit, or NEVER. */
int64_t commit_time(const struct engine *engine, bool loop_is_idle, bool start_is_near);
/* Commits, and answers the claims that it can. */
void commit_now(struct engine *engine);

/* shared.c */
int shared_open(struct engine *engine, struct cause *cause);
void shared_reconfigure(struct engine *engine);
void shared_perform(struct engine *engine, const struct action *action);

/* children.c */
struct process_callbacks children_callbacks(struct engine *engine);
struct trace *trace_get(struct engine *engine, sd_id128_t run_id);
void trace_drop(struct engine *engine, sd_id128_t run_id);
void trace_free(void *trace);
void children_spawn_steps(struct engine *engine, const struct action *actions, size_t count);
/* A hook, or mail. */
void children_spawn_follower(struct engine *engine, const struct action *action);
void children_stop(struct engine *engine, const struct action *action);

/* mail.c: the whole message, for sendmail -t. The caller frees it. */
char *mail_compose(const struct event *event, const char *node_name);

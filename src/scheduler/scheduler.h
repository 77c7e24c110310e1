/* All policy: which occurrences run, when, and what becomes of each run. It does no I/O and reads
 * no clock: inputs bring the time, and it answers with actions. Whoever performs an action must not
 * give an input from inside it. After any input, call scheduler_tick. */
#pragma once

#include "model/child.h"
#include "model/claim.h"
#include "model/event.h"

struct moment {
    int64_t wall_us;
    int64_t steady_us;
};

enum action_kind {
    /* Store `state` and `run`, where set, and report `event`, all in one transaction. */
    ACTION_RECORD,
    /* The same, and answer with scheduler_claimed once it is durable. No child starts before. */
    ACTION_CLAIM,
    /* Put `run` to the cluster, on `terms`, and answer with scheduler_answer. */
    ACTION_SHARED_CLAIM,
    /* Tell the cluster of a job in `state`, and answer with scheduler_joined. */
    ACTION_JOIN,
    /* Tell the cluster that this host no longer has the job. */
    ACTION_RETIRE,
    /* Start the child of `role`. A step's end is told with scheduler_exited, unlike the others'. */
    ACTION_SPAWN,
    /* Ends a batch of spawns. A step's, and all that it points to, holds until then. */
    ACTION_LAUNCH,
    /* End the tree of the run's step; scheduler_exited follows. */
    ACTION_STOP,
    /* Nothing more will be said of the run. */
    ACTION_RELEASE,
    /* The same, and the run has no result here: forget it. `text`, if set, says why. */
    ACTION_ABANDON,
    /* Tell the operator `text`. */
    ACTION_NOTICE,
};

/* Nothing in it outlives the call, but see ACTION_LAUNCH. */
struct action {
    enum action_kind kind;
    const char *name; /* the job's */
    struct job *job;  /* NULL if only the ledger knows of it */
    const struct job_state *state;
    const struct run_record *run;
    const struct claim_terms *terms;
    enum event_kind event;
    enum child_role role;
    const char *text;   /* a child's command, or a notice */
    int64_t timeout_us; /* for a child */
};

struct scheduler_setup {
    void (*perform)(void *context, const struct action *action);
    sd_id128_t (*new_id)(void *context);
    void *context;
    int64_t earliest_us;  /* a clock that reads less is wrong */
    uint64_t boot;        /* differs from one boot to the next; never 0 */
    bool on_request_only; /* it leaves the occurrences to a later daemon */
    bool is_upgrade;      /* this is not a start, as run_at_start and @reboot see it */
    /* Runs due by then may have started without a record, in that boot. */
    int64_t unrecorded_until_us;
    uint64_t unrecorded_boot;
};

struct job_list {
    struct job *const *jobs; /* sorted by name */
    size_t count;
    bool is_complete; /* no job can be missing from it for being faulty */
    const char *node_name;
    uint32_t max_running;
    bool has_cluster;
};

struct scheduler *scheduler_new(const struct scheduler_setup *setup);
void scheduler_free(struct scheduler *scheduler);

/* At start and at each reload. Before the next tick, recall each job that the ledger knows. */
void scheduler_adopt(struct scheduler *scheduler, const struct job_list *list, struct moment now);
void scheduler_recall(struct scheduler *scheduler, const char *name, const struct job_state *state);

/* What became of the child of an active run that an earlier program recorded. */
enum fate {
    FATE_UNKNOWN,     /* that program died */
    FATE_RUNNING,     /* it handed the child over */
    FATE_NOT_STARTED, /* it handed everything over, and there was no such child */
    FATE_ELSEWHERE,   /* it was on a host whose lease has ended */
};
/* Each unfinished run, oldest first, between the first adoption and the first tick. */
void scheduler_restore(struct scheduler *scheduler, const struct run_record *record,
                       enum fate fate);

/* Does what is due, starting a bounded batch of children. */
void scheduler_tick(struct scheduler *scheduler, struct moment now);
/* The wall time of the next tick that has work, which may have passed; or NEVER. */
int64_t scheduler_next_tick(const struct scheduler *scheduler);
/* The same for the next look at a job's occurrences, and for the next child to start. */
int64_t scheduler_next_decision(const struct scheduler *scheduler);
int64_t scheduler_next_start(const struct scheduler *scheduler);

void scheduler_claimed(struct scheduler *scheduler, sd_id128_t run_id, struct moment now);
void scheduler_exited(struct scheduler *scheduler, sd_id128_t run_id, const struct child_exit *exit,
                      bool has_output, struct moment now);

/* What the cluster says. */
void scheduler_answer(struct scheduler *scheduler, const struct claim_answer *answer,
                      struct moment now);
void scheduler_joined(struct scheduler *scheduler, const char *name, int64_t cursor,
                      struct moment now);
void scheduler_set_standing(struct scheduler *scheduler, struct standing standing,
                            struct moment now);
void scheduler_stop(struct scheduler *scheduler, sd_id128_t run_id, enum stop_reason reason,
                    struct moment now);
bool scheduler_wants_orphan(const struct scheduler *scheduler, sd_id128_t run_id, const char *name,
                            bool is_forsaken);
void scheduler_take_over(struct scheduler *scheduler, const struct run_record *record,
                         struct moment now);

/* The requests below yield -ENOENT if there is no such job. */

struct run_request {
    const char *name;
    enum trigger trigger;
    int64_t scheduled;   /* for a backfill; -ERANGE if the schedule has yet to decide it */
    bool waits_its_turn; /* else `overlap` decides, and may refuse with -EBUSY */
};
int scheduler_run(struct scheduler *scheduler, const struct run_request *request, struct moment now,
                  sd_id128_t *ret);
/* Until a time or NEVER; 0 resumes. The cluster pauses and kills its jobs itself. */
int scheduler_pause(struct scheduler *scheduler, const char *name, int64_t until_us,
                    struct moment now);
/* Yields how many runs it ends. */
int scheduler_kill(struct scheduler *scheduler, const char *name, struct moment now);

/* Starts no more runs or attempts. Those under way go through their steps. */
void scheduler_drain(struct scheduler *scheduler, struct moment now);
/* Drains, and stops those too. */
void scheduler_interrupt(struct scheduler *scheduler, struct moment now);

/* Records everything again, for a ledger that has lost it. */
void scheduler_record_all(struct scheduler *scheduler);

struct job_view {
    const struct job *job;
    bool is_listed;          /* false for a removed job with a run in progress */
    int64_t next_us;         /* when its next occurrence is due, or NEVER */
    int64_t paused_until_us; /* 0 if it is not paused */
    uint32_t running, waiting;
    const struct run_record *oldest_run; /* NULL if there is none */
};
/* By name; all jobs if `name` is NULL. */
void scheduler_each_job(const struct scheduler *scheduler, const char *name,
                        void (*visit)(void *context, const struct job_view *view), void *context);
/* Runs that have a child, are about to have one, or are being recorded. */
size_t scheduler_busy_count(const struct scheduler *scheduler);
/* Finished runs whose hooks have yet to start. */
size_t scheduler_closing_count(const struct scheduler *scheduler);
bool scheduler_clock_is_wrong(const struct scheduler *scheduler);

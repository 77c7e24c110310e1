/* The table of children, which the files of this folder share. */
#pragma once

#include "base/index.h"
#include "process/origin.h"
#include "process/output.h"
#include "process/procfs.h"

/* An upgrade hands these over by number: add to the end only. */
enum child_state {
    CHILD_RUNNING,
    CHILD_CONDEMNED,  /* to be sent TERM */
    CHILD_TERMINATED, /* within its grace */
    CHILD_FROZEN,     /* sent STOP, so that the tree cannot grow while it is killed */
    CHILD_KILLED,
    CHILD_ENDED, /* only on_exit is left */
};

struct child {
    struct child_tag tag;
    TAILQ_ENTRY(child) link;
    enum child_state state;
    pid_t leader;  /* of its session and group; 0 if that number is not, or no longer, its own */
    bool unreaped; /* the leader is ours to wait for */
    int64_t started_us;
    int64_t deadline_us; /* when its state times out, or NEVER */
    int64_t grace_us;
    struct child_exit exit;
    struct output *outputs[2];
    struct tasks members; /* of its tree at the last look, once it is being stopped */
    bool has_new_members;
    bool is_survivor; /* an earlier daemon started it, in: */
    struct session old_session;
};

struct processes {
    struct process_callbacks callbacks;
    struct origin origin;
    struct strings hidden_variables;
    struct outputs outputs;
    TAILQ_HEAD(, child) children;
    size_t count;
    struct index by_tag, by_leader;
    sd_id128_t boot_id;
    int reports[2]; /* one pipe, on which children say why they could not start */
    sd_event_source *sigchld, *timer;
    int64_t wake_us;
    int64_t next_look_us, rested_us, look_interval_us; /* pace the looks at /proc */
    int64_t unsure_until_us;
};

void children_init(struct processes *processes);
struct child *child_add(struct processes *processes, const struct child_tag *tag);
/* Its outputs must be gone. */
void child_remove(struct processes *processes, struct child *child);
void child_set_leader(struct processes *processes, struct child *child, pid_t leader);
struct child *child_by_leader(const struct processes *processes, pid_t leader);
/* Goes by run_id and role. */
struct child *child_by_tag(const struct processes *processes, const struct child_tag *tag);
bool child_is_stopping(const struct child *child);

/* Sets the one timer. */
void children_wake_at(struct processes *processes, int64_t time_us);
/* Only ever brings it forward. */
void children_wake_by(struct processes *processes, int64_t time_us);

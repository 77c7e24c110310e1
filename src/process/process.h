/* Children: starts them, reads their output, stops their trees and reaps them. There is one set
 * for a process, since it waits for any pid. Callbacks come from the loop, never from inside one of
 * these calls, and may call any of them but processes_free. */
#pragma once

#include "base/cause.h"
#include "base/log.h"
#include "model/child.h"

#include <systemd/sd-event.h>

enum stream {
    STREAM_STDOUT,
    STREAM_STDERR,
};

/* Names a child in callbacks. A run has at most one living child of each role. */
struct child_tag {
    sd_id128_t run_id;
    enum child_role role;
    char job[JOB_NAME_MAX + 1];
    bool logs_output;
};

struct process_callbacks {
    /* Raw bytes, as they are read. Those written before a child's exit come before on_exit; those
     * of what it left in the background go on coming after it. */
    void (*on_output)(void *context, const struct child_tag *tag, enum stream stream,
                      const char *bytes, size_t size);
    /* The same again for a child that logs_output, as one or more whole lines with a newline
     * between them. An overlong line comes in pieces, and an unfinished one at the end. */
    void (*on_lines)(void *context, const struct child_tag *tag, enum stream stream,
                     const char *lines, size_t size);
    /* Once for each spawn and each stop of survivors, also if the start failed. For a child that
     * was stopped, it comes when the whole tree is gone. */
    void (*on_exit)(void *context, const struct child_tag *tag, const struct child_exit *exit);
    void *context;
};

/* Mail goes without the options' directory and env_file. */
struct spawn_request {
    struct child_tag tag;
    const struct job_options *options; /* whose user, environment, directory and so on */
    const char *command;               /* for the options' shell; or NULL and: */
    const struct strings *arguments;   /* a program that is found on PATH or in /usr/sbin */
    const struct strings *variables;   /* NAME=value, which win over all others */
    const char *input;                 /* standard input; NULL for /dev/null */
    size_t input_size;
    int64_t start_us;   /* steady; a child that is ready sooner waits until then for its exec */
    int64_t timeout_us; /* or NEVER; then the tree is stopped, with the options' kill_timeout */
};

struct processes;

/* Call it before any thread exists. It blocks SIGCHLD, makes this process a subreaper and raises
 * its descriptor limit. */
int processes_new(sd_event *loop, const struct process_callbacks *callbacks,
                  struct processes **ret);
/* Leaves living children alone. */
void processes_free(struct processes *processes);

/* How many children the descriptor limit has room for. */
uint32_t processes_capacity(const struct processes *processes);
/* How many on_exit calls are still to come. */
size_t processes_count(const struct processes *processes);
/* Names variables of our own environment that jobs must not inherit, besides those named before. */
void processes_hide_variables(struct processes *processes, const struct strings *names);
/* While the log lags, the output of children that logs_output waits in their pipes: first that of
 * the few that print much, so that they slow no other. */
void processes_set_lag(struct processes *processes, enum log_lag lag);
/* Likewise for the step at hand of one run, whatever the log does. */
void processes_hold_step(struct processes *processes, sd_id128_t run_id, bool hold);

/* Gives each child's session, whose leader is 0 if the start has failed already. Several at once
 * cost less than one at a time. */
void processes_spawn(struct processes *processes, const struct spawn_request *requests,
                     size_t count, struct session *ret);
/* TERM to the tree of the run's step, and KILL after `grace_us`. Asking again can only hasten it.
 */
void processes_stop(struct processes *processes, sd_id128_t run_id, int64_t grace_us);
/* Stops hooks and mail likewise, each with its own kill_timeout. */
void processes_stop_followers(struct processes *processes);
/* Stops what is left of a run that an earlier daemon started. */
void processes_stop_survivors(struct processes *processes, const struct child_tag *tag,
                              const struct session *session, int64_t grace_us);
/* Does now what the loop would do soon, for a caller that must not take a child that has exited for
 * a running one. Alone among these calls it calls back, so no callback may call it. */
void processes_reap(struct processes *processes);
/* Only notes which children have exited, and when, for a caller that keeps the loop waiting. */
void processes_note_exits(struct processes *processes);

/* For an upgrade: describes every child and pipe, and lets their descriptors outlive exec. */
json_t *processes_hand_over(struct processes *processes);
/* In the new program, before anything is spawned. */
int processes_take_over(struct processes *processes, const json_t *handed, struct cause *cause);
/* Whether on_exit is still to come for a step of this run. */
bool processes_have_step(const struct processes *processes, sd_id128_t run_id);

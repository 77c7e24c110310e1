/* A loop with a set of real children, which notes all that it is told of each. The working
 * directory is the scratch folder. Nothing needs freeing. */
#pragma once

#include "process/process.h"
#include "support/wait.h"

struct watched {
    struct child_tag tag;
    struct session session;
    struct buffer output[2]; /* the first MiB */
    size_t output_size;
    struct buffer lines; /* each with its newline */
    bool ended;
    struct child_exit exit;
};

struct rig {
    sd_event *loop;
    struct processes *processes;
    struct job_options *options; /* for the next child: change them freely */
    struct watched **watched;    /* in the order they were first heard of */
    size_t count;
};
extern struct rig rig;

/* The functions below do this if the test has not. */
void rig_start(void);
/* A step of a new run, under the rig's options. */
struct spawn_request rig_request(const char *command);
struct watched *rig_watch(const struct child_tag *tag);
struct watched *rig_submit(const struct spawn_request *request);
void rig_submit_all(const struct spawn_request *requests, size_t count);
struct watched *rig_spawn(const char *command);
/* Turns the loop until the child has ended. */
struct watched *rig_finish(struct watched *child);
struct watched *rig_run(const char *command);
/* The standard output of a command that must succeed. */
const char *rig_output(const char *command);
const char *text_of(const struct buffer *buffer);

void rig_turn(int64_t since_us, const char *awaited);
#define TURN_UNTIL(condition)                                                                      \
    for (int64_t turning_since_us = clock_steady_us(); !(condition);)                              \
    rig_turn(turning_since_us, #condition)

/* Sets the rig's options. */
void rig_use_shell(const char *words);
size_t open_descriptors(void);
/* Living or not. */
bool has_children(void);
/* Makes opening the file hang until the descriptor that this yields is closed. */
int make_open_hang(const char *name);

/* Children's output: reads the pipes in turn, and cuts what they hold into lines. */
#pragma once

#include "process/process.h"

#include <sys/queue.h>

enum {
    OUTPUT_LINE_MAX_BYTES = 16 * 1024, /* where container runtimes cut lines too */
};

struct output {
    TAILQ_ENTRY(output) link;
    struct output **holder; /* its child's pointer to it; NULL once that child has ended */
    struct child_tag tag;
    enum stream stream;
    int fd;
    struct buffer unfinished; /* the line so far */
    size_t weight;            /* of the lines that it has passed on since the log fell behind */
    bool is_held;
};

TAILQ_HEAD(output_list, output);

/* An epoll of our own, since sd-event takes quadratic time over many ready descriptors. */
struct poller {
    struct outputs *outputs;
    int fd;
    sd_event_source *source;
};

struct outputs {
    const struct process_callbacks *callbacks;
    struct poller quiet, logged;
    enum log_lag lag;
    struct output_list attached, leftovers; /* oldest first */
    size_t leftover_count, leftover_max;
};

/* Even if it fails, outputs_release must follow. */
int outputs_init(struct outputs *outputs, sd_event *loop, const struct process_callbacks *callbacks,
                 size_t leftover_max);
void outputs_release(struct outputs *outputs);
void outputs_set_lag(struct outputs *outputs, enum log_lag lag);
void outputs_hold(const struct outputs *outputs, struct output *output, bool hold);

/* Reads from the pipe in `model`, which it takes over even if it fails. Sets *model->holder, and
 * clears it when the pipe closes. */
int outputs_adopt(struct outputs *outputs, const struct output *model);
/* The same for a new pipe, kept at `lowest_fd` or above. Yields the end to write to. */
int outputs_open(struct outputs *outputs, struct output *model, int lowest_fd, struct cause *cause);
/* For a child's end: passes on what *holder has now, held or not. If something in the background
 * keeps the pipe open, it is read on as a leftover. */
void outputs_detach(struct outputs *outputs, struct output **holder);

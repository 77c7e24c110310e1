#include "process/output.h"

#include "base/clock.h"
#include "base/log.h"
#include "process/call.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 64 * 1024,    /* a full pipe */
    FLOOD_WEIGHT = 1024 * 1024, /* some thousands of lines */
    TURN_US = 200,              /* then the rest of the loop has its turn */
};

static const struct poller *poller_of(const struct outputs *outputs, const struct output *output) {
    return output->tag.logs_output ? &outputs->logged : &outputs->quiet;
}

/* One that must wait is reported once more at most, when its writers are gone. */
static void watch(const struct outputs *outputs, struct output *output) {
    bool waits = output->is_held || output->weight > FLOOD_WEIGHT;
    struct epoll_event wanted = { .events = waits ? EPOLLONESHOT : EPOLLIN, .data.ptr = output };
    (void) epoll_ctl(poller_of(outputs, output)->fd, EPOLL_CTL_MOD, output->fd, &wanted);
}

static void output_free(struct outputs *outputs, struct output *output) {
    if (output->holder) {
        *output->holder = NULL;
        TAILQ_REMOVE(&outputs->attached, output, link);
    } else {
        outputs->leftover_count--;
        TAILQ_REMOVE(&outputs->leftovers, output, link);
    }
    /* Closing is not enough while a child that was just forked has a copy. */
    (void) epoll_ctl(poller_of(outputs, output)->fd, EPOLL_CTL_DEL, output->fd, NULL);
    (void) close(output->fd);
    buffer_free(&output->unfinished);
    free(output);
}

static void pass_lines(const struct outputs *outputs, struct output *output, const char *lines,
                       size_t size) {
    if (outputs->lag != LOG_KEEPING_UP && output->weight <= FLOOD_WEIGHT &&
        (output->weight += log_weight(lines, size)) > FLOOD_WEIGHT)
        watch(outputs, output);
    outputs->callbacks->on_lines(outputs->callbacks->context, &output->tag, output->stream, lines,
                                 size);
}

/* Where to cut an overlong line without splitting a character. */
static size_t piece_size(const char *line) {
    size_t size = OUTPUT_LINE_MAX_BYTES;
    while (size > OUTPUT_LINE_MAX_BYTES - 3 && (line[size] & 0xc0) == 0x80)
        size--;
    return size;
}

static void cut_lines(const struct outputs *outputs, struct output *output, const char *bytes,
                      size_t size) {
    CLEANUP(buffer_free) struct buffer joined = output->unfinished;
    output->unfinished = (struct buffer){ 0 };
    if (joined.size > 0) {
        buffer_add(&joined, bytes, size);
        bytes = joined.data;
        size = joined.size;
    }
    while (size > 0) {
        const char *newline = memrchr(bytes, '\n', MIN(size, OUTPUT_LINE_MAX_BYTES + 1));
        if (!newline && size <= OUTPUT_LINE_MAX_BYTES) {
            buffer_add(&output->unfinished, bytes, size);
            return;
        }
        size_t used = newline ? (size_t) (newline - bytes) : piece_size(bytes);
        pass_lines(outputs, output, bytes, used);
        used += newline ? 1 : 0;
        bytes += used;
        size -= used;
    }
}

static void finish_line(const struct outputs *outputs, struct output *output) {
    CLEANUP(buffer_free) struct buffer line = output->unfinished;
    output->unfinished = (struct buffer){ 0 };
    if (line.size > 0)
        pass_lines(outputs, output, line.data, line.size);
}

/* Reads once, and yields how much. At the pipe's end it frees the output. */
static ssize_t pump(struct outputs *outputs, struct output *output) {
    static char chunk[CHUNK_BYTES]; /* which takes no memory until a job prints */
    ssize_t size = read(output->fd, chunk, sizeof chunk);
    if (size > 0) {
        outputs->callbacks->on_output(outputs->callbacks->context, &output->tag, output->stream,
                                      chunk, (size_t) size);
        if (output->tag.logs_output)
            cut_lines(outputs, output, chunk, (size_t) size);
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
        finish_line(outputs, output);
        output_free(outputs, output);
    }
    return size;
}

/* epoll puts a pipe that it has reported at the back of its queue, so none is starved. */
static int on_ready(UNUSED sd_event_source *source, int fd, UNUSED uint32_t events, void *context) {
    const struct poller *poller = context;
    struct outputs *outputs = poller->outputs;
    const int64_t until_us = clock_steady_us() + TURN_US;
    struct epoll_event ready;
    while (!(outputs->lag == LOG_FAR_BEHIND && poller == &outputs->logged) &&
           epoll_wait(fd, &ready, 1, 0) == 1) {
        (void) pump(outputs, ready.data.ptr);
        if (clock_steady_us() >= until_us)
            break;
    }
    return 0;
}

static int poller_open(struct poller *poller, sd_event *loop) {
    poller->fd = epoll_create1(EPOLL_CLOEXEC);
    if (poller->fd < 0)
        return -errno;
    return sd_event_add_io(loop, &poller->source, poller->fd, EPOLLIN, on_ready, poller);
}

static void poller_close(struct poller *poller) {
    (void) sd_event_source_disable_unref(poller->source);
    closep(&poller->fd);
}

int outputs_init(struct outputs *outputs, sd_event *loop, const struct process_callbacks *callbacks,
                 size_t leftover_max) {
    *outputs = (struct outputs){
        .callbacks = callbacks,
        .quiet = { .outputs = outputs, .fd = -1 },
        .logged = { .outputs = outputs, .fd = -1 },
        .leftover_max = leftover_max,
    };
    TAILQ_INIT(&outputs->attached);
    TAILQ_INIT(&outputs->leftovers);
    int r = poller_open(&outputs->quiet, loop);
    return r < 0 ? r : poller_open(&outputs->logged, loop);
}

void outputs_release(struct outputs *outputs) {
    if (!outputs->callbacks)
        return;
    while (!TAILQ_EMPTY(&outputs->attached))
        output_free(outputs, TAILQ_FIRST(&outputs->attached));
    while (!TAILQ_EMPTY(&outputs->leftovers))
        output_free(outputs, TAILQ_FIRST(&outputs->leftovers));
    poller_close(&outputs->quiet);
    poller_close(&outputs->logged);
}

static void forgive(const struct outputs *outputs, const struct output_list *list) {
    struct output *output;
    TAILQ_FOREACH(output, list, link) {
        bool was_flooding = output->weight > FLOOD_WEIGHT;
        output->weight = 0;
        if (was_flooding)
            watch(outputs, output);
    }
}

void outputs_set_lag(struct outputs *outputs, enum log_lag lag) {
    if (lag == outputs->lag)
        return;
    outputs->lag = lag;
    (void) sd_event_source_set_enabled(outputs->logged.source,
                                       lag == LOG_FAR_BEHIND ? SD_EVENT_OFF : SD_EVENT_ON);
    if (lag == LOG_KEEPING_UP) {
        forgive(outputs, &outputs->attached);
        forgive(outputs, &outputs->leftovers);
    }
}

void outputs_hold(const struct outputs *outputs, struct output *output, bool hold) {
    if (output->is_held == hold)
        return;
    output->is_held = hold;
    watch(outputs, output);
}

static void enlist(struct outputs *outputs, struct output *output) {
    if (output->holder) {
        *output->holder = output;
        TAILQ_INSERT_TAIL(&outputs->attached, output, link);
    } else {
        outputs->leftover_count++;
        TAILQ_INSERT_TAIL(&outputs->leftovers, output, link);
    }
}

int outputs_adopt(struct outputs *outputs, const struct output *model) {
    struct output *output = xmemdup(model, sizeof *model);
    enlist(outputs, output);
    struct epoll_event wanted = { .events = EPOLLIN, .data.ptr = output };
    if (epoll_ctl(poller_of(outputs, output)->fd, EPOLL_CTL_ADD, output->fd, &wanted) == 0)
        return 0;
    int r = -errno;
    output_free(outputs, output);
    return r;
}

int outputs_open(struct outputs *outputs, struct output *model, int lowest_fd,
                 struct cause *cause) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return call_failed(cause, "pipe", NULL);
    int r = 0;
    if (fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ||
        (model->fd = fcntl(ends[0], F_DUPFD_CLOEXEC, lowest_fd)) < 0)
        r = call_failed(cause, "fcntl", NULL);
    else if ((r = outputs_adopt(outputs, model)) < 0)
        (void) cause_set(cause, r, "epoll_ctl: %s", strerror(-r));
    (void) close(ends[0]);
    if (r < 0)
        (void) close(ends[1]);
    return r < 0 ? r : ends[1];
}

static void drop_oldest_leftover(struct outputs *outputs) {
    struct output *oldest = TAILQ_FIRST(&outputs->leftovers);
    log_say(LEVEL_WARNING, "run.output_closed", oldest->tag.job,
            "closing a pipe that a finished run's background process still holds: %zu such pipes "
            "are open, and new runs need the descriptors",
            outputs->leftover_count);
    finish_line(outputs, oldest);
    output_free(outputs, oldest);
}

void outputs_detach(struct outputs *outputs, struct output **holder) {
    /* Only what is there now, and one read more to see the end: a leftover may never pause. */
    int left = 0;
    if (*holder)
        (void) ioctl((*holder)->fd, FIONREAD, &left);
    for (ssize_t size = 1; *holder && left >= 0 && size > 0; left -= (int) size)
        size = pump(outputs, *holder);
    if (!*holder)
        return;
    finish_line(outputs, *holder);
    struct output *output = TAKE(*holder);
    TAILQ_REMOVE(&outputs->attached, output, link);
    output->holder = NULL;
    outputs_hold(outputs, output, false); /* nobody could let a leftover go on */
    enlist(outputs, output);
    if (outputs->leftover_count > outputs->leftover_max)
        drop_oldest_leftover(outputs);
}

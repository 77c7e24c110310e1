#include "base/log.h"

#include "base/clock.h"
#include "base/log_format.h"
#include "base/text.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

enum {
    ENTRY_BYTES = 2048, /* about what a queued entry occupies */
    LINE_WEIGHT = 200,  /* and what is written around each line of output */
    BEHIND_WEIGHT = 2 * 1024 * 1024,
    FAR_BEHIND_BYTES = 8 * 1024 * 1024,
    FULL_BYTES = 32 * 1024 * 1024, /* past it entries are dropped, and counted */
    WRITE_BYTES = 64 * 1024,
    DRAIN_SECONDS = 5,
};

const char *const log_level_names[] = { "error", "warning", "info", "debug" };
const char *const log_format_names[] = { "auto", "journal", "json", "text" };

struct item {
    STAILQ_ENTRY(item) link;
    json_t *entry; /* NULL for bytes that go to `fd` as they are */
    int fd;
    bool has_lines;
    size_t size, weight;
    char lines[];
};

static struct {
    enum log_level level;
    _Atomic enum log_format format; /* auto until it is configured */
    bool queues, has_writer;
    int relief_fd;
    size_t unwritten; /* entries that a write failed for */
    atomic_bool raw_has_failed;
    atomic_size_t writes; /* shows that the reader is alive */

    pthread_mutex_t mutex; /* for all below */
    pthread_cond_t work, idle;
    STAILQ_HEAD(, item) queue;
    size_t bytes, weight, dropped;
    enum log_lag lag;
} logger = {
    .level = LEVEL_WARNING,
    .relief_fd = -1,
    .mutex = PTHREAD_MUTEX_INITIALIZER,
    .work = PTHREAD_COND_INITIALIZER,
    .idle = PTHREAD_COND_INITIALIZER,
    .queue = STAILQ_HEAD_INITIALIZER(logger.queue),
};

void log_configure(enum log_format format, enum log_level level) {
    logger.format = format == LOG_FORMAT_AUTO ? log_format_detect() : format;
    logger.level = level;
    logger.queues = true;
}

bool log_wants(enum log_level level) {
    return level <= logger.level;
}

json_t *log_entry_at(int64_t wall_us, enum log_level level, const char *event,
                     const char *message) {
    json_t *entry = json_object();
    json_put_text(entry, "time", time_format_us(wall_us).text);
    json_put_text(entry, "level", log_level_names[level]);
    json_put(entry, "msg", json_text(message));
    json_put_text(entry, "event", event);
    return entry;
}

json_t *log_entry(enum log_level level, const char *event, const char *message) {
    return log_entry_at(clock_wall_us(), level, event, message);
}

size_t log_weight(const char *lines, size_t size) {
    size_t weight = size + LINE_WEIGHT;
    for (const char *end = lines + size; (lines = memchr(lines, '\n', (size_t) (end - lines)));
         lines++)
        weight += LINE_WEIGHT;
    return weight;
}

static void format_loss(const char *why, size_t count, struct buffer *out) {
    CLEANUP(freep) char *message = xasprintf("%s: %zu lost", why, count);
    CLEANUP(json_decrefp) json_t *entry = log_entry(LEVEL_WARNING, "log.dropped", message);
    json_put_integer(entry, "count", (int64_t) count);
    log_format_entry(logger.format, entry, out);
}

/* A full disk, or a reader that has gone away, is no reason to stop running jobs. */
static void write_out(struct buffer *out) {
    int fd = logger.format == LOG_FORMAT_AUTO ? STDERR_FILENO : STDOUT_FILENO;
    if (logger.unwritten > 0 && out->size > 0) {
        CLEANUP(buffer_free) struct buffer loss = { 0 };
        buffer_add_text(&loss, "\n"); /* the failed write may have left half a line */
        format_loss("the log could not be written", logger.unwritten, &loss);
        if (write_all(fd, loss.data, loss.size) == 0)
            logger.unwritten = 0;
    }
    if (logger.unwritten > 0 || write_all(fd, out->data, out->size) < 0)
        for (size_t i = 0; i < out->size; i++)
            logger.unwritten += out->data[i] == '\n';
    buffer_drop_front(out, out->size);
    logger.writes++;
}

/* The journal's entries leave nothing in `out`, and count as writes all the same. */
static void write_if_due(struct buffer *out) {
    if (out->size == 0 || out->size >= WRITE_BYTES)
        write_out(out);
}

static void render(json_t *entry, struct buffer *out) {
    log_format_entry(logger.format, entry, out);
    write_if_due(out);
}

static void render_item(const struct item *item, struct buffer *out) {
    if (!item->entry) {
        write_out(out);
        if (write_all(item->fd, item->lines, item->size) < 0)
            logger.raw_has_failed = true;
        return;
    }
    if (!item->has_lines) {
        render(item->entry, out);
        return;
    }
    CLEANUP(log_stencil_free) struct log_stencil stencil = log_stencil(logger.format, item->entry);
    const char *end = item->lines + item->size;
    for (const char *line = item->lines, *newline; line <= end; line = newline + 1) {
        newline = memchr(line, '\n', (size_t) (end - line) + 1);
        log_format_line(&stencil, line, (size_t) (newline - line), out);
        write_if_due(out);
    }
}

/* It takes half as much to stay at a level as to reach it. Needs the mutex. */
static void measure_lag(void) {
    enum log_lag old = logger.lag;
    if (logger.bytes >= FAR_BEHIND_BYTES / (old == LOG_FAR_BEHIND ? 2 : 1))
        logger.lag = LOG_FAR_BEHIND;
    else if (logger.weight >= BEHIND_WEIGHT / (old == LOG_KEEPING_UP ? 1 : 2))
        logger.lag = LOG_BEHIND;
    else
        logger.lag = LOG_KEEPING_UP;
    if (logger.lag < old)
        (void) eventfd_write(logger.relief_fd, 1);
}

/* Called with the mutex held, which it lets go while it writes. */
static void write_first_item(struct buffer *out) {
    struct item *item = STAILQ_FIRST(&logger.queue);
    STAILQ_REMOVE_HEAD(&logger.queue, link);
    bool last = STAILQ_EMPTY(&logger.queue);
    size_t bytes = ENTRY_BYTES + item->size, weight = item->weight,
           dropped = last ? logger.dropped : 0;
    logger.dropped -= dropped;
    pthread_mutex_unlock(&logger.mutex);

    render_item(item, out);
    if (dropped > 0)
        format_loss("the log's reader fell behind", dropped, out);
    if (last)
        write_out(out);
    json_decref(item->entry);
    free(item);

    pthread_mutex_lock(&logger.mutex);
    logger.bytes -= bytes;
    logger.weight -= weight;
    measure_lag();
}

static void *write_forever(UNUSED void *unused) {
    static struct buffer out;
    pthread_mutex_lock(&logger.mutex);
    for (;;) {
        while (STAILQ_EMPTY(&logger.queue)) {
            pthread_cond_broadcast(&logger.idle);
            pthread_cond_wait(&logger.work, &logger.mutex);
        }
        write_first_item(&out);
    }
    return NULL;
}

static void submit(const struct item *model, const char *bytes) {
    CLEANUP(freep) struct item *item = xmalloc(sizeof *item + model->size + 1);
    *item = *model;
    *(char *) mempcpy(item->lines, bytes, item->size) = '\n';
    item->weight = item->has_lines ? log_weight(bytes, item->size) : item->size + LINE_WEIGHT;
    if (!logger.queues) {
        CLEANUP(buffer_free) struct buffer out = { 0 };
        render_item(item, &out);
        write_out(&out);
        json_decref(item->entry);
        return;
    }
    pthread_mutex_lock(&logger.mutex);
    /* Output leaves room for what hbcron itself has to say. */
    if (logger.bytes < (item->size > 0 ? FULL_BYTES / 2 : FULL_BYTES)) {
        logger.bytes += ENTRY_BYTES + item->size;
        logger.weight += item->weight;
        measure_lag();
        STAILQ_INSERT_TAIL(&logger.queue, item, link);
        item = NULL;
    } else {
        logger.dropped++;
        json_decref(item->entry);
    }
    pthread_mutex_unlock(&logger.mutex);
}

static void submit_entry(const struct item *model, const char *bytes) {
    if (log_wants(log_entry_level(model->entry)))
        submit(model, bytes);
    else
        json_decref(model->entry);
}

void log_write(json_t *entry) {
    submit_entry(&(struct item){ .entry = entry }, "");
}

void log_write_lines(json_t *entry, const char *lines, size_t size) {
    submit_entry(&(struct item){ .entry = entry, .has_lines = true, .size = size }, lines);
}

void log_write_raw(int fd, const char *bytes, size_t size) {
    submit(&(struct item){ .fd = fd, .size = size }, bytes);
}

bool log_raw_has_failed(void) {
    return logger.raw_has_failed;
}

void log_say(enum log_level level, const char *event, const char *job, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *message = xvasprintf(format, arguments);
    va_end(arguments);
    json_t *entry = log_entry(level, event, message);
    json_put_text(entry, "job", job);
    log_write(entry);
}

int log_start(void) {
    logger.queues = true;
    logger.relief_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return logger.relief_fd < 0 ? -errno : logger.relief_fd;
}

static bool start_writer(void) {
    pthread_attr_t attributes;
    sigset_t all;
    (void) sigfillset(&all);
    (void) pthread_attr_init(&attributes);
    (void) pthread_attr_setsigmask_np(&attributes, &all);
    (void) pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int r = pthread_create(&(pthread_t){ 0 }, &attributes, write_forever, NULL);
    (void) pthread_attr_destroy(&attributes);
    return r == 0;
}

void log_flush(void) {
    pthread_mutex_lock(&logger.mutex);
    bool has_work = !STAILQ_EMPTY(&logger.queue);
    pthread_mutex_unlock(&logger.mutex);
    if (has_work && !logger.has_writer)
        logger.has_writer = start_writer();
    if (has_work)
        pthread_cond_signal(&logger.work);
}

enum log_lag log_lag(void) {
    pthread_mutex_lock(&logger.mutex);
    enum log_lag lag = logger.lag;
    pthread_mutex_unlock(&logger.mutex);
    return lag;
}

void log_drain(bool is_patient) {
    log_flush();
    pthread_mutex_lock(&logger.mutex);
    for (int seconds = 1; logger.bytes > 0; seconds++) {
        size_t writes = logger.writes;
        struct timespec deadline;
        (void) clock_gettime(CLOCK_MONOTONIC, &deadline);
        deadline.tv_sec++;
        (void) pthread_cond_clockwait(&logger.idle, &logger.mutex, CLOCK_MONOTONIC, &deadline);
        if (!logger.has_writer ||
            (!is_patient && (writes == logger.writes || seconds == DRAIN_SECONDS)))
            break;
    }
    pthread_mutex_unlock(&logger.mutex);
}

#include "base/log.h"

#include "base/clock.h"
#include "base/log_format.h"
#include "base/text.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

enum {
    ENTRY_BYTES = 2048,                /* about what a queued entry occupies */
    CONGESTED_BYTES = 4 * 1024 * 1024, /* a burst of a thousand runs stays below it */
    FULL_BYTES = 32 * 1024 * 1024,     /* past it entries are dropped, and counted */
    WRITE_BYTES = 64 * 1024,
};

const char *const log_level_names[] = { "error", "warning", "info", "debug" };
const char *const log_format_names[] = { "auto", "journal", "json", "text" };

struct item {
    STAILQ_ENTRY(item) link;
    json_t *entry;
    bool has_lines;
    size_t size;
    char lines[];
};

static struct {
    enum log_level level;
    _Atomic enum log_format format;
    bool started;
    int relief_fd;
    atomic_size_t writes; /* shows that the reader is alive */

    pthread_mutex_t mutex; /* for all below */
    pthread_cond_t work, idle;
    STAILQ_HEAD(, item) queue;
    size_t bytes, dropped;
    bool congested;
} logger = {
    .level = LEVEL_INFO,
    .mutex = PTHREAD_MUTEX_INITIALIZER,
    .work = PTHREAD_COND_INITIALIZER,
    .idle = PTHREAD_COND_INITIALIZER,
    .queue = STAILQ_HEAD_INITIALIZER(logger.queue),
};

void log_configure(enum log_format format, enum log_level level) {
    logger.format = format == LOG_FORMAT_AUTO ? log_format_detect() : format;
    logger.level = level;
}

bool log_wants(enum log_level level) {
    return level <= logger.level;
}

json_t *log_entry(enum log_level level, const char *event, const char *message) {
    json_t *entry = json_object();
    json_put_text(entry, "time", time_format_us(clock_wall_us()).text);
    json_put_text(entry, "level", log_level_names[level]);
    json_put(entry, "msg", json_text(message));
    json_put_text(entry, "event", event);
    return entry;
}

/* A reader that has gone away is no reason to stop running jobs. */
static void write_out(struct buffer *out) {
    (void) write_all(STDOUT_FILENO, out->data, out->size);
    buffer_drop_front(out, out->size);
    logger.writes++;
}

static void render(json_t *entry, struct buffer *out) {
    log_format_entry(logger.format, entry, out);
    if (out->size == 0 || out->size >= WRITE_BYTES)
        write_out(out);
}

static void render_item(const struct item *item, struct buffer *out) {
    if (!item->has_lines) {
        render(item->entry, out);
        return;
    }
    const char *end = item->lines + item->size;
    for (const char *line = item->lines, *newline; line <= end; line = newline + 1) {
        newline = memchr(line, '\n', (size_t) (end - line) + 1);
        json_t *text = json_bytes(line, (size_t) (newline - line));
        json_put(item->entry, "msg", json_incref(text));
        json_put(item->entry, "line", text);
        render(item->entry, out);
    }
}

static void render_loss(size_t dropped, struct buffer *out) {
    CLEANUP(freep) char *message = xasprintf("the log's reader fell behind: %zu lost", dropped);
    CLEANUP(json_decrefp) json_t *entry = log_entry(LEVEL_WARNING, "log.dropped", message);
    json_put_integer(entry, "count", (int64_t) dropped);
    render(entry, out);
}

/* Called with the mutex held, which it lets go while it writes. */
static void write_first_item(struct buffer *out) {
    struct item *item = STAILQ_FIRST(&logger.queue);
    STAILQ_REMOVE_HEAD(&logger.queue, link);
    bool last = STAILQ_EMPTY(&logger.queue);
    size_t bytes = ENTRY_BYTES + item->size, dropped = last ? logger.dropped : 0;
    logger.dropped -= dropped;
    pthread_mutex_unlock(&logger.mutex);

    render_item(item, out);
    if (dropped > 0)
        render_loss(dropped, out);
    if (last)
        write_out(out);
    json_decref(item->entry);
    free(item);

    pthread_mutex_lock(&logger.mutex);
    logger.bytes -= bytes;
    if (logger.congested && logger.bytes < CONGESTED_BYTES / 2) {
        logger.congested = false;
        (void) eventfd_write(logger.relief_fd, 1);
    }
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

static void say_plainly(const json_t *entry) {
    CLEANUP(buffer_free) struct buffer out = { 0 };
    buffer_add_text(&out, "hbcron: ");
    log_format_message(entry, &out);
    buffer_add_text(&out, "\n");
    (void) write_all(STDERR_FILENO, out.data, out.size);
}

static void submit(json_t *taken, const char *lines, size_t size) {
    CLEANUP(json_decrefp) json_t *entry = taken;
    if (!log_wants(log_entry_level(entry)))
        return;
    if (!logger.started) {
        if (!lines)
            say_plainly(entry);
        return;
    }
    pthread_mutex_lock(&logger.mutex);
    /* Output leaves room for what hbcron itself has to say. */
    if (logger.bytes < (lines ? FULL_BYTES / 2 : FULL_BYTES)) {
        struct item *item = xmalloc(sizeof *item + size + 1);
        *item = (struct item){ .entry = TAKE(entry), .has_lines = lines, .size = size };
        *(char *) mempcpy(item->lines, lines ? lines : "", size) = '\n';
        STAILQ_INSERT_TAIL(&logger.queue, item, link);
        logger.bytes += ENTRY_BYTES + size;
        logger.congested |= logger.bytes >= CONGESTED_BYTES;
    } else {
        logger.dropped++;
    }
    pthread_mutex_unlock(&logger.mutex);
}

void log_write(json_t *entry) {
    submit(entry, NULL, 0);
}

void log_write_lines(json_t *entry, const char *lines, size_t size) {
    submit(entry, lines, size);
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
    logger.relief_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (logger.relief_fd < 0)
        return -errno;
    pthread_t writer;
    int r = pthread_create(&writer, NULL, write_forever, NULL);
    if (r != 0)
        return -r;
    pthread_detach(writer);
    logger.started = true;
    return logger.relief_fd;
}

void log_flush(void) {
    pthread_mutex_lock(&logger.mutex);
    bool has_work = !STAILQ_EMPTY(&logger.queue);
    pthread_mutex_unlock(&logger.mutex);
    if (has_work)
        pthread_cond_signal(&logger.work);
}

bool log_congested(void) {
    pthread_mutex_lock(&logger.mutex);
    bool congested = logger.congested;
    pthread_mutex_unlock(&logger.mutex);
    return congested;
}

void log_drain(void) {
    log_flush();
    pthread_mutex_lock(&logger.mutex);
    while (logger.bytes > 0) {
        size_t writes = logger.writes;
        struct timespec deadline;
        (void) clock_gettime(CLOCK_MONOTONIC, &deadline);
        deadline.tv_sec++;
        int r = pthread_cond_clockwait(&logger.idle, &logger.mutex, CLOCK_MONOTONIC, &deadline);
        if (r == ETIMEDOUT && writes == logger.writes)
            break;
    }
    pthread_mutex_unlock(&logger.mutex);
}

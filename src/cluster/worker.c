#include "cluster/worker.h"

#include "base/clock.h"
#include "cluster/database.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct worker {
    struct worker_setup setup;
    char *url;
    sd_event_source *source;
    int done_fd;
    pthread_t thread;
    bool is_busy;

    pthread_mutex_t mutex; /* for all below */
    pthread_cond_t change;
    json_t *argument, *reply;
    int error;
    struct cause cause;
    bool must_end, is_abandoned;
};

static void dispose(struct worker *worker) {
    json_decref(worker->argument);
    json_decref(worker->reply);
    closep(&worker->done_fd);
    free(worker->url);
    free(worker);
}

static void *work(void *context) {
    struct worker *worker = context;
    struct database database = { .url = worker->url, .timeout_us = worker->setup.timeout_us };
    pthread_mutex_lock(&worker->mutex);
    while (!worker->must_end) {
        if (!worker->argument) {
            pthread_cond_wait(&worker->change, &worker->mutex);
            continue;
        }
        CLEANUP(json_decrefp) json_t *argument = TAKE(worker->argument);
        pthread_mutex_unlock(&worker->mutex);
        json_t *reply = NULL;
        struct cause cause = { "" };
        int error = database_call(&database, worker->setup.function, argument, &reply, &cause);
        pthread_mutex_lock(&worker->mutex);
        worker->error = error;
        worker->reply = reply;
        worker->cause = cause;
        (void) eventfd_write(worker->done_fd, 1);
    }
    bool is_abandoned = worker->is_abandoned;
    pthread_mutex_unlock(&worker->mutex);
    database_close(&database);
    if (is_abandoned)
        dispose(worker);
    return NULL;
}

static void collect(struct worker *worker) {
    if (eventfd_read(worker->done_fd, &(eventfd_t){ 0 }) < 0)
        return;
    pthread_mutex_lock(&worker->mutex);
    CLEANUP(json_decrefp) json_t *reply = TAKE(worker->reply);
    int error = worker->error;
    struct cause cause = worker->cause;
    pthread_mutex_unlock(&worker->mutex);
    worker->is_busy = false;
    worker->setup.on_reply(worker->setup.context, error, reply, &cause);
}

static int on_done(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
                   void *worker) {
    collect(worker);
    return 0;
}

int worker_new(const struct worker_setup *setup, struct worker **ret) {
    struct worker *worker = xmalloc(sizeof *worker);
    *worker = (struct worker){
        .setup = *setup,
        .url = xstrdup(setup->url),
        .done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .change = PTHREAD_COND_INITIALIZER,
    };
    int r = worker->done_fd < 0 ? -errno
                                : sd_event_add_io(setup->loop, &worker->source, worker->done_fd,
                                                  EPOLLIN, on_done, worker);
    if (r >= 0)
        r = -pthread_create(&worker->thread, NULL, work, worker);
    if (r < 0) {
        sd_event_source_disable_unref(worker->source);
        dispose(worker);
        return r;
    }
    *ret = worker;
    return 0;
}

/* The exit handlers of libraries would free what an abandoned call is still using. */
static void exit_at_once(int status, UNUSED void *context) {
    (void) fflush(NULL);
    _exit(status);
}

void worker_free(struct worker *worker) {
    if (!worker)
        return;
    sd_event_source_disable_unref(worker->source);
    pthread_t thread = worker->thread;
    bool abandons = worker->is_busy;
    pthread_mutex_lock(&worker->mutex);
    worker->must_end = true;
    worker->is_abandoned = abandons;
    pthread_cond_signal(&worker->change);
    pthread_mutex_unlock(&worker->mutex);
    if (abandons) {
        pthread_detach(thread);
        (void) on_exit(exit_at_once, NULL);
        return;
    }
    pthread_join(thread, NULL);
    dispose(worker);
}

bool worker_is_busy(const struct worker *worker) {
    return worker->is_busy;
}

void worker_call(struct worker *worker, json_t *argument) {
    worker->is_busy = true;
    pthread_mutex_lock(&worker->mutex);
    worker->argument = argument;
    pthread_mutex_unlock(&worker->mutex);
    pthread_cond_signal(&worker->change);
}

void worker_await(struct worker *worker, int64_t until_us) {
    int64_t left_ms = (until_us - clock_steady_us()) / MILLISECOND_US + 1;
    if (worker->is_busy && left_ms > 0 &&
        poll(&(struct pollfd){ .fd = worker->done_fd, .events = POLLIN }, 1, (int) left_ms) > 0)
        collect(worker);
}

#include "daemon/watcher.h"

#include "daemon/watches.h"

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

/* Editors and deployments change several things in a row. */
#define QUIET_US (100 * MILLISECOND_US)
#define LONGEST_WAIT_US (500 * MILLISECOND_US)

enum {
    READS_MAX = 64, /* in one go, so that a storm of events holds up no job */
};

struct watcher {
    struct daemon *daemon;
    struct watches watches;
    struct timespec read_at;
    sd_event_source *source, *timer;
    int64_t reload_by_us; /* steady time; NEVER while nothing has changed */
};

static void reload_soon(struct watcher *watcher) {
    int64_t now_us = clock_steady_us();
    watcher->reload_by_us = MIN(watcher->reload_by_us, now_us + LONGEST_WAIT_US);
    (void) sd_event_source_set_time(watcher->timer,
                                    (uint64_t) MIN(watcher->reload_by_us, now_us + QUIET_US));
    (void) sd_event_source_set_enabled(watcher->timer, SD_EVENT_ONESHOT);
}

/* Yields whether any of them matters. */
static bool read_events(const struct watcher *watcher) {
    alignas(struct inotify_event) char bytes[4096];
    bool has_crontabs = watcher->daemon->setup.sources->crontabs.count > 0, matters = false;
    ssize_t size;
    for (int i = 0; i < READS_MAX && (size = read(watcher->watches.fd, bytes, sizeof bytes)) > 0;
         i++)
        for (const char *at = bytes; at < bytes + size;) {
            const struct inotify_event *event = (const void *) at;
            matters = matters || watches_heed(&watcher->watches, event, has_crontabs);
            at += sizeof *event + event->len;
        }
    return matters;
}

static int on_events(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
                     void *watcher) {
    if (read_events(watcher))
        reload_soon(watcher);
    return 0;
}

static int on_quiet(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context) {
    const struct watcher *watcher = context;
    daemon_reload(watcher->daemon);
    return 0;
}

static void say_unwatched(const char *what, int error) {
    bool is_limit = error == -ENOSPC || error == -EMFILE;
    log_say(LEVEL_WARNING, "config.unwatched", NULL,
            "cannot watch %s: %s; after a change, use 'hbcron reload'", what,
            is_limit ? "a limit in /proc/sys/fs/inotify is reached" : strerror(-error));
}

static int open_sources(struct watcher *watcher) {
    sd_event *loop = watcher->daemon->loop;
    int fd = watcher->watches.fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (fd < 0)
        return -errno;
    int r = sd_event_add_time(loop, &watcher->timer, CLOCK_MONOTONIC, UINT64_MAX, MILLISECOND_US,
                              on_quiet, watcher);
    return r < 0 ? r : sd_event_add_io(loop, &watcher->source, fd, EPOLLIN, on_events, watcher);
}

struct watcher *watcher_new(struct daemon *daemon, struct timespec read_at) {
    struct watcher *watcher = xmalloc(sizeof *watcher);
    *watcher = (struct watcher){
        .daemon = daemon,
        .watches.by_number.compare = compare_int,
        .read_at = read_at,
        .reload_by_us = NEVER,
    };
    int r = open_sources(watcher);
    if (r < 0)
        say_unwatched("the files", r);
    return watcher;
}

void watcher_free(struct watcher *watcher) {
    if (!watcher)
        return;
    sd_event_source_disable_unref(watcher->source);
    sd_event_source_disable_unref(watcher->timer);
    closep(&watcher->watches.fd);
    watches_free(&watcher->watches);
    free(watcher);
}

struct timespec watcher_now(void) {
    struct timespec now;
    (void) clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now;
}

void watcher_forget(struct watcher *watcher) {
    if (!watcher->source)
        return;
    (void) read_events(watcher);
    (void) sd_event_source_set_enabled(watcher->timer, SD_EVENT_OFF);
    watcher->reload_by_us = NEVER;
    watcher->read_at = watcher_now();
}

bool watcher_will_reload(struct watcher *watcher) {
    if (watcher->daemon->is_stopping || !watcher->source)
        return false;
    if (read_events(watcher))
        reload_soon(watcher);
    return watcher->reload_by_us != NEVER;
}

static void add_zone_file(struct watches *watches, const char *name) {
    CLEANUP(freep) char *path = xasprintf("%s/%s", zone_folder(), name);
    watches_add(watches, path);
}

static void add_zones(struct watches *watches, const struct config *config) {
    const char *setting = getenv("TZ"), *system = setting ? setting : "/etc/localtime";
    system += *system == ':';
    if (*system == '/')
        watches_add(watches, system);
    if (config->error_count > 0) /* a newer tzdata may have the zone that is unknown now */
        add_zone_file(watches, "tzdata.zi");

    CLEANUP(strings_free) struct strings names = { 0 };
    for (size_t i = 0; i < config->job_count; i++) {
        const char *name = zone_name(config->jobs[i]->options->zone);
        if (strcmp(name, "UTC") == 0 || strings_contain(&names, name))
            continue;
        strings_add(&names, xstrdup(name));
        add_zone_file(watches, name);
    }
}

void watcher_follow(struct watcher *watcher, const struct config *config) {
    if (!watcher->source)
        return;
    struct watches fresh = watches_begin(&watcher->watches, watcher->read_at);
    for (size_t i = 0; i < config->watched_paths.count; i++) {
        engine_keep_time(watcher->daemon->engine);
        watches_add(&fresh, config->watched_paths.items[i]);
    }
    add_zones(&fresh, config);
    /* What happened during the load is for the old watches to judge. */
    if (read_events(watcher) || fresh.is_stale)
        reload_soon(watcher);
    if (fresh.error < 0 && watcher->watches.error == 0)
        say_unwatched(fresh.error_path, fresh.error);
    watches_end(&fresh);
    watches_free(&watcher->watches);
    watcher->watches = fresh;
}

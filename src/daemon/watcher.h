/* Reloading by itself, shortly after the files or the time zones that the jobs come from change. */
#pragma once

#include "daemon/internal.h"

/* `read_at` is from before the first load. Without inotify, it says so and watches nothing. */
struct watcher *watcher_new(struct daemon *daemon, struct timespec read_at);
void watcher_free(struct watcher *watcher);

/* The time as files are stamped with it. */
struct timespec watcher_now(void);
/* Reloads now if it would soon. */
void watcher_catch_up(struct watcher *watcher);
/* Just before each load, which will see every change so far. */
void watcher_forget(struct watcher *watcher);
/* After it. */
void watcher_follow(struct watcher *watcher, const struct config *config);

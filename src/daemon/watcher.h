/* Reloading by itself, shortly after the files or the time zones that the jobs come from change. */
#pragma once

#include "daemon/internal.h"

/* `read_at` is from before the first load. Without inotify, it says so and watches nothing. */
struct watcher *watcher_new(struct daemon *daemon, struct timespec read_at);
void watcher_free(struct watcher *watcher);

/* The time as files are stamped with it. */
struct timespec watcher_now(void);
/* Whether a change has been made that a reload is about to read. */
bool watcher_will_reload(struct watcher *watcher);
/* Just before each load, which will see every change so far. */
void watcher_forget(struct watcher *watcher);
/* After it. */
void watcher_follow(struct watcher *watcher, const struct config *config);

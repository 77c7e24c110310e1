/* What the daemon's files share. */
#pragma once

#include "base/clock.h"
#include "daemon/daemon.h"
#include "engine/engine.h"

struct daemon {
    struct daemon_setup setup;
    sd_event *loop;
    struct engine *engine;
    int lock_fd;
    int retaken_lock_fd; /* what store_retaken_lock last said */
    int64_t started_us;

    struct control *control;
    struct watcher *watcher;
    struct endpoints *endpoints;
    struct cause listen_error; /* empty unless the last load could not be followed */
    struct upgrade *upgrade;

    bool is_stopping;
    int64_t stop_by_us; /* steady time, for the wait at hand */
};

/* reload.c */
void log_problems(const struct config *config);
/* Brings the log, the watcher and the endpoints in line with the engine's configuration. */
void daemon_apply_config(struct daemon *daemon);
void daemon_reload(struct daemon *daemon);

/* upgrade.c, in the old program */
void upgrade_begin(struct daemon *daemon);
/* Between steps: executes the new program if the time has come. Yields the steady time by which it
 * must be called again. */
int64_t upgrade_advance(struct daemon *daemon);
/* In the new one, run beside the old: says whether it could take over, and yields the status. */
bool upgrade_check_is_asked(void);
int upgrade_check(const struct daemon_setup *setup);
/* In the new one, for good. `*ret` is NULL at an ordinary start. */
int upgrade_receive(json_t **ret, struct cause *cause);
void upgrade_announce(struct daemon *daemon);

/* The daemon's life, from taking the state folder to the last line of its log. */
#include "daemon/control.h"

#include "base/duration.h"
#include "daemon/endpoints.h"
#include "daemon/signals.h"
#include "daemon/socket.h"
#include "daemon/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define LAST_PINGS_US (5 * SECOND_US)

static void begin_to_stop(struct daemon *daemon, const char *why) {
    int64_t timeout_us = engine_config(daemon->engine)->settings.shutdown_timeout_us;
    daemon->is_stopping = true;
    daemon->stop_by_us = time_after(clock_steady_us(), timeout_us);
    engine_drain(daemon->engine);
    log_say(LEVEL_INFO, "daemon.stopping", NULL, "stopping %s; shutdown_timeout is %s", why,
            duration_format(timeout_us).text);
}

static int on_signal(UNUSED sd_event_source *source, const struct signalfd_siginfo *signal,
                     void *context) {
    struct daemon *daemon = context;
    if (signal->ssi_signo == SIGHUP) {
        daemon_reload(daemon);
        return 0;
    }
    if (daemon->is_stopping) {
        daemon->stop_by_us = 0;
        return 0;
    }
    CLEANUP(freep) char *why = xasprintf("on SIG%s", sigabbrev_np((int) signal->ssi_signo));
    begin_to_stop(daemon, why);
    return 0;
}

/* Someone may delete the state folder, socket and lock included. */
static void follow_lock(struct daemon *daemon) {
    int fd = store_retaken_lock(engine_store(daemon->engine));
    if (fd == daemon->retaken_lock_fd)
        return;
    daemon->retaken_lock_fd = fd;
    struct cause cause;
    if (fd == -EBUSY)
        begin_to_stop(daemon, "because another hbcron has the state folder now");
    else if (control_listen_again(daemon->control, &cause) < 0)
        log_say(LEVEL_ERROR, "daemon.failed", NULL, "%s", cause.text);
}

/* Asking systemd for time as we go makes its stop timeout follow ours, whatever ours is. */
static void tell_still_stopping(size_t running) {
    (void) sd_notifyf(0,
                      "STOPPING=1\nEXTEND_TIMEOUT_USEC=%" PRId64 "\nSTATUS=waiting for %zu to end",
                      MINUTE_US, running);
}

static int take_state(struct daemon *daemon, const json_t *handed, struct cause *cause) {
    if (handed) {
        daemon->started_us = json_get_integer(handed, "started_us");
        daemon->lock_fd = (int) json_get_integer(handed, "lock_fd");
        (void) fcntl(daemon->lock_fd, F_SETFD, FD_CLOEXEC);
        return 0;
    }
    bool is_daemon;
    int fd = socket_connect_or_lock(daemon->setup.state_dir, &is_daemon, cause);
    if (fd < 0)
        return fd;
    daemon->lock_fd = fd;
    if (!is_daemon)
        return 0;
    pid_t holder = socket_peer(fd).pid;
    CLEANUP(freep)
    char *who = holder > 0 ? xasprintf("pid %d", holder) : xstrdup("in another container");
    return cause_set(cause, -EBUSY, "another daemon (%s) is already running on %s", who,
                     daemon->setup.state_dir);
}

static int open_parts(struct daemon *daemon, const json_t *handed, struct cause *cause) {
    struct timespec read_at = watcher_now();
    CLEANUP(config_freep) struct config *config = engine_load_config(daemon->setup.sources, NULL);
    log_configure(config->settings.log_format, config->settings.log_level);
    log_problems(config);
    if (config->settings_are_faulty)
        return cause_set(cause, -EINVAL, "the settings are faulty");
    int r = take_state(daemon, handed, cause);
    if (r >= 0)
        r = signals_new_loop(on_signal, daemon, &daemon->loop, cause);
    if (r >= 0)
        r = control_new(daemon, json_object_get(handed, "control"), &daemon->control, cause);
    if (r < 0)
        return r;
    daemon->watcher = watcher_new(daemon, read_at);
    daemon->endpoints = endpoints_new(daemon, json_object_get(handed, "endpoints"));
    /* In an upgrade, running jobs depend on our going on. */
    if (!handed && (r = endpoints_follow(daemon->endpoints, &config->settings, cause)) < 0)
        return r;
    (void) sd_event_set_watchdog(daemon->loop, true);
    struct engine_setup setup = {
        .loop = daemon->loop,
        .state_dir = daemon->setup.state_dir,
        .handed = json_object_get(handed, "engine"),
        .listener = request_listener(daemon),
    };
    return engine_new(&setup, TAKE(config), &daemon->engine, cause);
}

static int start(struct daemon *daemon, struct cause *cause) {
    CLEANUP(json_decrefp) json_t *handed = NULL;
    int r = upgrade_receive(&handed, cause);
    if (r >= 0)
        r = open_parts(daemon, handed, cause);
    if (r < 0)
        return r;
    daemon_apply_config(daemon);
    json_t *entry = log_entry(LEVEL_INFO, "daemon.started", "hbcron " VERSION " is scheduling");
    json_put_integer(entry, "pid", getpid());
    log_write(entry);
    if (handed)
        upgrade_announce(daemon);
    return 0;
}

static void serve(struct daemon *daemon) {
    for (int64_t until_us = NEVER; !daemon->is_stopping; until_us = upgrade_advance(daemon)) {
        engine_step(daemon->engine, until_us);
        follow_lock(daemon);
    }

    tell_still_stopping(0);
    engine_wind_down(daemon->engine, &daemon->stop_by_us, tell_still_stopping);
    daemon->stop_by_us = clock_steady_us() + LAST_PINGS_US;
    engine_flush(daemon->engine, &daemon->stop_by_us);
}

int daemon_run(const struct daemon_setup *setup) {
    if (upgrade_check_is_asked())
        return upgrade_check(setup);
    struct daemon daemon = {
        .setup = *setup, .lock_fd = -1, .retaken_lock_fd = -ENOENT, .started_us = clock_wall_us()
    };
    struct cause cause;
    signals_block();
    int r = start(&daemon, &cause);
    if (r >= 0)
        serve(&daemon);
    endpoints_free(daemon.endpoints);
    engine_free(TAKE(daemon.engine));
    watcher_free(daemon.watcher);
    control_free(daemon.control);
    sd_event_unref(daemon.loop);
    closep(&daemon.lock_fd); /* the next daemon need not wait for our log's reader */
    if (r >= 0)
        log_say(LEVEL_INFO, "daemon.stopped", NULL, "stopped");
    else
        log_say(LEVEL_ERROR, "daemon.failed", NULL, "cannot start: %s", cause.text);
    log_drain(false);
    return (r >= 0 || r == -EINTR) && daemon.retaken_lock_fd != -EBUSY ? EXIT_SUCCESS
                                                                       : EXIT_FAILURE;
}

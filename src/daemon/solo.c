#include "daemon/solo.h"

#include "base/clock.h"
#include "daemon/signals.h"
#include "daemon/status.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define PINGS_US (30 * SECOND_US)
#define PINGS_AFTER_SIGNAL_US (5 * SECOND_US)

struct solo {
    sd_event *loop;
    struct engine *engine;
    const char *job;
    struct engine_listener listener;
    sd_id128_t run_id;
    bool has_ended, is_stopping;
    int64_t stop_by_us, tell_by_us; /* steady times; the latter is NEVER once there is news */
};

static void on_event(void *context, const struct event *event) {
    struct solo *solo = context;
    if (!sd_id128_equal(event->run->id, solo->run_id))
        return;
    solo->tell_by_us = NEVER;
    solo->has_ended = event->kind == EVENT_FINISHED;
    solo->listener.on_event(solo->listener.context, event);
}

static void on_output(void *context, const struct child_tag *tag, enum stream stream,
                      const char *bytes, size_t size) {
    const struct solo *solo = context;
    solo->listener.on_output(solo->listener.context, tag, stream, bytes, size);
}

static int on_signal(UNUSED sd_event_source *source, const struct signalfd_siginfo *signal,
                     void *context) {
    struct solo *solo = context;
    solo->is_stopping = true;
    solo->stop_by_us = 0;
    if (signal->ssi_signo == SIGINT)
        (void) engine_kill(solo->engine, solo->job);
    return 0;
}

int solo_new(struct config *config, const char *state_dir, const char *job,
             const struct engine_listener *listener, struct solo **ret, struct cause *cause) {
    struct solo *solo = xmalloc(sizeof *solo);
    *solo = (struct solo){ .job = job, .listener = *listener };
    signals_block();
    int r = signals_new_loop(on_signal, solo, &solo->loop, cause);
    struct engine_setup setup = {
        .loop = solo->loop,
        .state_dir = state_dir,
        .only_job = job,
        .listener = { on_event, on_output, solo },
    };
    if (r < 0)
        config_free(config);
    else
        r = engine_new(&setup, config, &solo->engine, cause);
    if (r < 0) {
        solo_free(solo);
        return r;
    }
    *ret = solo;
    return 0;
}

struct engine *solo_engine(const struct solo *solo) {
    return solo->engine;
}

static void step(struct solo *solo) {
    engine_step(solo->engine, solo->tell_by_us);
    if (clock_steady_us() < solo->tell_by_us)
        return;
    CLEANUP(freep) char *why = status_why_waiting(solo->engine, solo->job);
    log_say(LEVEL_WARNING, "run.waiting", solo->job, "%s; Ctrl-C kills the job's runs", why);
    solo->tell_by_us = NEVER;
}

int solo_run(struct solo *solo, const struct run_request *request, struct cause *cause) {
    if (solo->is_stopping)
        return cause_set(cause, -EINTR, "stopped by a signal");
    solo->has_ended = false;
    solo->tell_by_us = clock_steady_us() + WAIT_WORTH_TELLING_US;
    int r = engine_run(solo->engine, request, &solo->run_id, cause);
    if (r < 0)
        return r;
    while (!solo->has_ended && !solo->is_stopping)
        step(solo);
    if (!solo->has_ended)
        engine_wind_down(solo->engine, &solo->stop_by_us, NULL);
    if (!solo->has_ended)
        return cause_set(cause, -EINTR, "stopped; the run goes on when hbcron next starts");
    return 0;
}

void solo_free(struct solo *solo) {
    if (!solo)
        return;
    if (solo->engine) {
        solo->stop_by_us = solo->is_stopping ? 0 : NEVER;
        engine_wind_down(solo->engine, &solo->stop_by_us, NULL);
        solo->stop_by_us =
            clock_steady_us() + (solo->is_stopping ? PINGS_AFTER_SIGNAL_US : PINGS_US);
        engine_flush(solo->engine, &solo->stop_by_us);
    }
    engine_free(solo->engine);
    sd_event_unref(solo->loop);
    log_drain(!solo->is_stopping);
    free(solo);
}

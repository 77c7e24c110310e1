/* A turn of the loop, and its one timer. */
#include "engine/internal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* So near a start, nothing that can wait is begun. */
#define NEAR_US (25 * MILLISECOND_US)
#define PING_DELAY_US SECOND_US
#define HASTE_US (500 * MILLISECOND_US)
#define HEAD_START_US MILLISECOND_US
#define ROUNDING_US 5 /* the two clocks are not read at one instant */

struct moment engine_now(void) {
    return (struct moment){ .wall_us = clock_wall_us(), .steady_us = clock_steady_us() };
}

/* A read also fails, with ECANCELED, when the clock was set or the machine woke. Either way it is
 * time to look at the clock. */
static int on_timer(UNUSED sd_event_source *source, int fd, UNUSED uint32_t events, void *context) {
    struct engine *engine = context;
    uint64_t count;
    if (read(fd, &count, sizeof count) > 0 || errno == ECANCELED)
        engine->timer_us = 0;
    return 0;
}

static int on_relief(UNUSED sd_event_source *source, int fd, UNUSED uint32_t events,
                     UNUSED void *context) {
    (void) eventfd_read(fd, &(eventfd_t){ 0 });
    return 0;
}

int loop_open(struct engine *engine) {
    engine->timer_fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
    if (engine->timer_fd < 0)
        return -errno;
    sd_event *loop = engine->setup.loop;
    int r =
        sd_event_add_io(loop, &engine->timer_source, engine->timer_fd, EPOLLIN, on_timer, engine);
    if (r < 0)
        return r;
    int relief_fd = log_start();
    if (relief_fd < 0)
        return relief_fd;
    return sd_event_add_io(loop, &engine->relief_source, relief_fd, EPOLLIN, on_relief, NULL);
}

/* Yields false if the clock was set meanwhile. Even for NEVER it stays armed, to notice that. */
static bool set_timer(struct engine *engine, int64_t wall_us) {
    if (wall_us == engine->timer_us)
        return true;
    engine->timer_us = wall_us;
    struct itimerspec when = { .it_value = time_to_timespec(wall_us) };
    return timerfd_settime(engine->timer_fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &when,
                           NULL) == 0 ||
           errno != ECANCELED;
}

static bool start_is_near(const struct engine *engine, struct moment now) {
    return scheduler_next_start(engine->scheduler) <= now.wall_us + NEAR_US;
}

/* How long the loop may wait for an event, besides the timer's. */
static int64_t patience_us(struct engine *engine, int64_t until_us) {
    struct moment now = engine_now();
    int64_t tick_us = scheduler_next_tick(engine->scheduler);
    if (tick_us != NEVER)
        tick_us = MIN(tick_us, scheduler_next_start(engine->scheduler) - HEAD_START_US);
    if (tick_us <= now.wall_us || !set_timer(engine, tick_us))
        return 0;
    int64_t commit_us = commit_time(engine, true, start_is_near(engine, now));
    until_us = MIN(until_us, commit_us);
    return until_us == NEVER ? NEVER : MAX(0, until_us - now.steady_us);
}

/* Pings wait for their results to be durable and, within reason, for a burst of starts to end. */
static void release_pings(struct engine *engine, struct moment now) {
    if (engine->pending.result_count > 0 ||
        (start_is_near(engine, now) && now.steady_us < engine->pings_released_us + PING_DELAY_US))
        return;
    engine->pings_released_us = now.steady_us;
    heartbeat_release(engine->heartbeat);
}

void engine_notice_exits(struct engine *engine) {
    if (scheduler_next_decision(engine->scheduler) <= clock_wall_us() + HEAD_START_US)
        processes_reap(engine->processes);
}

/* Making a child takes longer than its exec. So the tick of a start comes a little ahead of its
 * moment, and the child waits for that itself. So do we, before anything else is done or said. */
static struct moment tick(struct engine *engine) {
    struct moment now = engine_now();
    int64_t ahead_us = scheduler_next_start(engine->scheduler) - now.wall_us;
    if (ahead_us > 0 && ahead_us <= HEAD_START_US) {
        now.wall_us += ahead_us + ROUNDING_US;
        now.steady_us += ahead_us + ROUNDING_US;
        engine->start_us = now.steady_us;
    }
    scheduler_tick(engine->scheduler, now);
    clock_sleep_until(engine->start_us);
    return now;
}

static void do_what_is_due(struct engine *engine, bool loop_is_idle) {
    engine_notice_exits(engine);
    if (engine->cluster)
        cluster_check_lease(engine->cluster);
    struct moment now = tick(engine);
    if (commit_time(engine, loop_is_idle, start_is_near(engine, now)) <= clock_steady_us())
        commit_now(engine);
    release_pings(engine, now);
    processes_set_lag(engine->processes, log_lag());
    if (scheduler_clock_is_wrong(engine->scheduler) != engine->clock_was_wrong)
        engine_tell_trouble(engine);
}

void engine_keep_time(void *context) {
    struct engine *engine = context;
    if (scheduler_next_tick(engine->scheduler) <= clock_wall_us())
        do_what_is_due(engine, false);
}

/* In a burst, seeing to the children that have ended would make the rest a third later. So for a
 * while only starts are made; then the loop has its share again. */
static void hasten_starts(struct engine *engine) {
    int64_t began_us = clock_steady_us(), now_us = began_us;
    if (began_us < engine->rested_us)
        return;
    for (;
         now_us < began_us + HASTE_US && scheduler_next_start(engine->scheduler) <= clock_wall_us();
         now_us = clock_steady_us()) {
        processes_note_exits(engine->processes);
        do_what_is_due(engine, false);
    }
    engine->rested_us = now_us + (now_us - began_us) / 4;
}

void engine_step(struct engine *engine, int64_t until_us) {
    int64_t cluster_us = engine->cluster ? cluster_advance(engine->cluster) : NEVER;
    int64_t wait_us = patience_us(engine, MIN(until_us, cluster_us));
    log_flush();
    int r = sd_event_run(engine->setup.loop, wait_us == NEVER ? UINT64_MAX : (uint64_t) wait_us);
    if (r < 0) {
        log_say(LEVEL_ERROR, "daemon.failed", NULL, "the event loop failed: %s", strerror(-r));
        log_drain(false);
        abort();
    }
    do_what_is_due(engine, r == 0);
    hasten_starts(engine);
}

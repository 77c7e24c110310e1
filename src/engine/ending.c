/* Coming to an end in good order. */
#include "engine/internal.h"

#include <sys/param.h>

#define NEWS_US (5 * SECOND_US)

/* Claims that nothing can answer would keep their runs busy for ever. */
static bool has_runs(const struct engine *engine, bool is_patient) {
    size_t stuck = engine->mark_is_failing ? engine->pending.claim_count : 0;
    if (engine_cluster_error(engine) && !(is_patient && engine->has_lease))
        stuck += engine->shared_claim_count;
    return scheduler_busy_count(engine->scheduler) > stuck;
}

struct news {
    void (*tell)(size_t running);
    int64_t next_us;
};

static void step_with_news(struct engine *engine, int64_t until_us, struct news *news) {
    if (news->tell && clock_steady_us() >= news->next_us) {
        news->tell(processes_count(engine->processes));
        news->next_us = clock_steady_us() + NEWS_US;
    }
    engine_step(engine, news->tell ? MIN(until_us, news->next_us) : until_us);
}

void engine_drain(struct engine *engine) {
    scheduler_drain(engine->scheduler, engine_now());
}

void engine_wind_down(struct engine *engine, const int64_t *until_us,
                      void (*on_wait)(size_t running)) {
    struct news news = { .tell = on_wait };
    engine_drain(engine);
    while ((has_runs(engine, true) || processes_count(engine->processes) > 0) &&
           clock_steady_us() < *until_us)
        step_with_news(engine, *until_us, &news);

    processes_reap(engine->processes);
    scheduler_interrupt(engine->scheduler, engine_now());
    while (has_runs(engine, false))
        step_with_news(engine, NEVER, &news);
}

void engine_flush(struct engine *engine, const int64_t *until_us) {
    heartbeat_release(engine->heartbeat);
    heartbeat_hurry(engine->heartbeat);
    while ((heartbeat_outbox_status(engine->heartbeat).depth > 0 ||
            processes_count(engine->processes) > 0) &&
           clock_steady_us() < *until_us)
        engine_step(engine, *until_us);

    processes_stop_followers(engine->processes);
    while (processes_count(engine->processes) > 0)
        engine_step(engine, NEVER);
}

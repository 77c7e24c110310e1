/* Carries each of the scheduler's actions to where it belongs. */
#include "engine/internal.h"

#include <sys/param.h>

const int64_t lateness_bounds_us[] = {
    MILLISECOND_US,       5 * MILLISECOND_US,    25 * MILLISECOND_US, 100 * MILLISECOND_US,
    500 * MILLISECOND_US, 2500 * MILLISECOND_US, 10 * SECOND_US,      MINUTE_US,
};

static struct event event_of(const struct engine *engine, const struct action *action) {
    struct event event = { .kind = action->event, .run = action->run, .job = action->job };
    event.output = engine_output(engine, action->run->id, &event.output_size);
    return event;
}

static void tell_listener(const struct engine *engine, const struct event *event) {
    if (engine->setup.listener.on_event)
        engine->setup.listener.on_event(engine->setup.listener.context, event);
}

static void report(struct engine *engine, const struct event *event) {
    if (event->kind == EVENT_NONE)
        return;
    heartbeat_report(engine->heartbeat, event);
    if (event->run->phase == PHASE_FINISHED) {
        *APPEND(engine->pending.results, engine->pending.result_count) = event_to_json(event);
        return;
    }
    log_write(event_to_json(event));
    tell_listener(engine, event);
}

static void record(struct engine *engine, const struct action *action) {
    if (action->state)
        store_put_job(engine->store, action->name, action->state);
    if (action->run) {
        struct event event = event_of(engine, action);
        store_put_run(engine->store, action->run, event.output, event.output_size,
                      action->job->options->keep_runs);
        report(engine, &event);
    }
    commit_want(engine, URGENCY_SOON);
}

static void count_lateness(struct lateness *lateness, int64_t late_us) {
    for (size_t i = 0; i < LATENESS_BUCKETS; i++)
        lateness->at_most[i] += late_us <= lateness_bounds_us[i];
    lateness->count++;
    lateness->sum_us += late_us;
}

/* A batch takes milliseconds, so each step counts from when its own child was made. One that was
 * made ahead has waited for its instant. */
static int64_t start_time_us(struct engine *engine, const struct run_record *run) {
    int64_t now_us = clock_wall_us();
    int64_t age_us = clock_read_us(CLOCK_BOOTTIME) - trace_get(engine, run->id)->session.started_us;
    return MAX(now_us - age_us, MIN(run->due_us, now_us));
}

static void spawn(struct engine *engine, const struct action *action) {
    if (action->role == CHILD_STEP)
        *APPEND(engine->steps, engine->step_count) = *action;
    else
        children_spawn_follower(engine, action);
}

static void launch_steps(struct engine *engine) {
    CLEANUP(freep) struct action *steps = TAKE(engine->steps);
    size_t count = engine->step_count;
    engine->step_count = 0;
    children_spawn_steps(engine, steps, count);
    clock_sleep_until(engine->start_us);
    for (size_t i = 0; i < count; i++) {
        struct event event = event_of(engine, &steps[i]);
        event.time_us = start_time_us(engine, event.run);
        if (event_begins_run(&event) && event.run->trigger == TRIGGER_SCHEDULE)
            count_lateness(&engine->lateness, MAX(0, event.time_us - event.run->due_us));
        report(engine, &event);
    }
}

static void release(struct engine *engine, const struct action *action) {
    struct event event = event_of(engine, action);
    event.kind = action->run->result == RESULT_MISSED ? EVENT_MISSED : EVENT_FINISHED;
    tell_listener(engine, &event);
    trace_drop(engine, action->run->id);
}

/* Whoever waits for the run hears that it came to nothing here. */
static void abandon(struct engine *engine, const struct action *action) {
    if (!action->text)
        return;
    struct run_record ending = *action->run;
    ending.phase = PHASE_FINISHED;
    ending.result = ending.fence > 0 ? RESULT_INTERRUPTED : RESULT_FAILURE;
    COPY_TEXT(ending.detail, action->text);
    json_t *entry = log_entry(LEVEL_WARNING, "run.abandoned", action->text);
    json_put_text(entry, "job", ending.job);
    json_put_text(entry, "run_id", SD_ID128_TO_UUID_STRING(ending.id));
    log_write(entry);
    tell_listener(engine,
                  &(struct event){ .kind = EVENT_FINISHED, .run = &ending, .job = action->job });
    store_drop_run(engine->store, ending.id);
    commit_want(engine, URGENCY_LOW);
    trace_drop(engine, ending.id);
}

void engine_perform(void *context, const struct action *action) {
    struct engine *engine = context;
    switch (action->kind) {
    case ACTION_RECORD:
        record(engine, action);
        break;
    case ACTION_CLAIM:
        record(engine, action);
        commit_await(engine, action->run);
        break;
    case ACTION_SHARED_CLAIM:
    case ACTION_JOIN:
    case ACTION_RETIRE:
        shared_perform(engine, action);
        break;
    case ACTION_ABANDON:
        abandon(engine, action);
        break;
    case ACTION_SPAWN:
        spawn(engine, action);
        break;
    case ACTION_LAUNCH:
        launch_steps(engine);
        break;
    case ACTION_STOP:
        children_stop(engine, action);
        break;
    case ACTION_RELEASE:
        release(engine, action);
        break;
    case ACTION_NOTICE:
        log_say(LEVEL_WARNING, "clock.changed", NULL, "%s", action->text);
        break;
    }
}

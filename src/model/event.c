#include "model/event.h"

#include "base/clock.h"
#include "base/duration.h"
#include "base/log.h"

#include <inttypes.h>

static const char *const event_names[] = {
    [EVENT_STARTED] = "run.started",
    [EVENT_RETRYING] = "run.retrying",
    [EVENT_FINISHED] = "run.finished",
    [EVENT_MISSED] = "run.missed",
};

bool event_begins_run(const struct event *event) {
    return event->kind == EVENT_STARTED && event->run->attempt == 1 && event->run->steps_done == 0;
}

static enum log_level level_of(const struct event *event) {
    if (event->kind == EVENT_STARTED || event->run->result == RESULT_SUCCESS)
        return LEVEL_INFO;
    return event->kind == EVENT_FINISHED ? LEVEL_ERROR : LEVEL_WARNING;
}

static char *message_of(const struct event *event) {
    const struct run_record *run = event->run;
    struct buffer out = { 0 };
    if (event->kind == EVENT_STARTED) {
        buffer_add_text(&out, "started");
        if (run->step_count > 1)
            buffer_printf(&out, " step %" PRIu32 " of %" PRIu32, run->steps_done + 1,
                          run->step_count);
        if (run->attempt > 1)
            buffer_printf(&out, ", attempt %" PRIu32, run->attempt);
        if (run->trigger != TRIGGER_SCHEDULE)
            buffer_printf(&out, " (%s)", trigger_names[run->trigger]);
        return buffer_take(&out);
    }
    CLEANUP(freep) char *summary = run_summary(run);
    if (event->kind != EVENT_RETRYING)
        return TAKE(summary);
    if (run->result == RESULT_INTERRUPTED)
        return xasprintf("%s; it will resume", summary);
    return xasprintf("%s; trying again at %s", summary,
                     time_format(run->due_us / SECOND_US, 0).text);
}

json_t *event_to_json(const struct event *event) {
    CLEANUP(freep) char *message = message_of(event);
    int64_t time_us = event->time_us > 0 ? event->time_us : clock_wall_us();
    json_t *entry = log_entry_at(time_us, level_of(event), event_names[event->kind], message);
    run_put_json(event->run, entry);
    return entry;
}

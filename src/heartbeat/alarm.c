#include "heartbeat/alarm.h"

#include "base/memory.h"

static int on_time(UNUSED sd_event_source *source, UNUSED uint64_t time_us, void *context) {
    struct alarm *alarm = context;
    alarm->ring(alarm);
    return 0;
}

void alarm_set(struct alarm *alarm, int64_t time_us) {
    if (time_us == NEVER) {
        if (alarm->source)
            (void) sd_event_source_set_enabled(alarm->source, SD_EVENT_OFF);
    } else if (alarm->source) {
        (void) sd_event_source_set_time(alarm->source, (uint64_t) time_us);
        (void) sd_event_source_set_enabled(alarm->source, SD_EVENT_ONESHOT);
    } else {
        /* After a failure there is no source, and the next call tries again. */
        (void) sd_event_add_time(alarm->loop, &alarm->source, CLOCK_MONOTONIC, (uint64_t) time_us,
                                 1, on_time, alarm);
    }
}

void alarm_free(struct alarm *alarm) {
    alarm->source = sd_event_source_disable_unref(alarm->source);
}

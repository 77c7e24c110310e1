/* A one-shot timer on the steady clock, which costs nothing until it is first set. */
#pragma once

#include "base/clock.h"

#include <systemd/sd-event.h>

struct alarm {
    sd_event *loop;
    void (*ring)(struct alarm *alarm);
    sd_event_source *source;
};

/* NEVER switches it off. */
void alarm_set(struct alarm *alarm, int64_t time_us);
void alarm_free(struct alarm *alarm);

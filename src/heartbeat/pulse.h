/* The daemon's own heartbeat. Its pings are never saved: only a living daemon may say it lives. */
#pragma once

#include "heartbeat/monitor.h"

struct pulse {
    struct monitors *monitors;
    struct alarm alarm;
    struct job *job; /* NULL while it is silent */
    int64_t interval_us;
    char *trouble;
};

void pulse_init(struct pulse *pulse, sd_event *loop, struct monitors *monitors);
void pulse_free(struct pulse *pulse);
/* `url` is NULL for silence. */
void pulse_configure(struct pulse *pulse, const char *url, int64_t interval_us);
void pulse_set_trouble(struct pulse *pulse, const char *trouble);

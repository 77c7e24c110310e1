/* How a monitor is doing, for `status` and, without flooding it, for the log. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

enum monitor_state {
    MONITOR_UNUSED,
    MONITOR_OK,
    MONITOR_RETRYING,
    MONITOR_REFUSED,
};
extern const char *const monitor_state_names[MONITOR_REFUSED + 1];

enum {
    COMPLAINTS_PER_MINUTE = 20,
};
#define COMPLAINT_REPEAT_US (10 * MINUTE_US)

enum loss {
    LOSS_NONE,
    LOSS_PINGS,   /* there may be no later chance to tell */
    LOSS_FAILURE, /* always told: the monitor will never know of it */
};

/* Zeroed at first. */
struct health {
    enum monitor_state state;
    char *error;
    int64_t quiet_until_us, quiet_of_loss_until_us;
    bool was_logged;
};

/* What all monitors may log between them: an outage hits a thousand at once. Zeroed at first. */
struct complaints {
    int64_t minute_ends_us;
    uint32_t count;
};

/* These yield whether to log the news. */
bool health_fail(struct health *health, struct complaints *complaints, enum monitor_state state,
                 const char *error, enum loss loss, int64_t now_us);
bool health_recover(struct health *health);
void health_free(struct health *health);

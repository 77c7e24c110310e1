#include "heartbeat/health.h"

#include "base/memory.h"

#include <stdlib.h>

const char *const monitor_state_names[] = {
    [MONITOR_UNUSED] = "unused",
    [MONITOR_OK] = "ok",
    [MONITOR_RETRYING] = "retrying",
    [MONITOR_REFUSED] = "refused",
};

static bool take_complaint(struct complaints *complaints, int64_t now_us) {
    if (now_us >= complaints->minute_ends_us)
        *complaints = (struct complaints){ .minute_ends_us = now_us + MINUTE_US };
    return complaints->count++ < COMPLAINTS_PER_MINUTE;
}

bool health_fail(struct health *health, struct complaints *complaints, enum monitor_state state,
                 const char *error, enum loss loss, int64_t now_us) {
    health_free(health);
    health->state = state;
    health->error = xstrdup(error);
    int64_t *quiet_until_us =
        loss == LOSS_NONE ? &health->quiet_until_us : &health->quiet_of_loss_until_us;
    if ((loss != LOSS_FAILURE && now_us < *quiet_until_us) ||
        (loss == LOSS_NONE && !take_complaint(complaints, now_us)))
        return false;
    *quiet_until_us = now_us + COMPLAINT_REPEAT_US;
    health->was_logged = true;
    return true;
}

bool health_recover(struct health *health) {
    bool was_logged = health->was_logged;
    health_free(health);
    health->state = MONITOR_OK;
    health->was_logged = false;
    return was_logged;
}

void health_free(struct health *health) {
    free(TAKE(health->error));
}

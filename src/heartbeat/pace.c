#include "heartbeat/pace.h"

#include "base/clock.h"

#include <stdlib.h>
#include <sys/param.h>

#define BACKOFF_FIRST_US SECOND_US
#define BACKOFF_MAX_US MINUTE_US
#define RETRY_AFTER_MAX_US HOUR_US

void pace_free(struct pace *pace) {
    free(TAKE(pace->expiries_us));
}

/* Up to a quarter short, so that the senders that an outage lined up drift apart. */
static int64_t backoff_us(struct pace *pace, int64_t now_us) {
    int64_t full_us = MIN(BACKOFF_FIRST_US << MIN(pace->failures, 16), BACKOFF_MAX_US);
    pace->seed = hash_bytes(pace->seed, &now_us, sizeof now_us);
    return full_us - (int64_t) (pace->seed >> 8) % (full_us / 4);
}

static void count_request(struct pace *pace, int64_t now_us) {
    if (!pace->expiries_us)
        pace->expiries_us = xcalloc(pace->rate.count, sizeof *pace->expiries_us);
    pace->expiries_us[pace->oldest] = now_us + pace->rate.window_us;
    pace->oldest = (pace->oldest + 1) % pace->rate.count;
}

void pace_record(struct pace *pace, const struct reply *reply, bool failed, int64_t now_us) {
    /* A service that is down counts nothing. */
    if (pace->rate.count > 0 && reply->was_sent && reply->status < 500)
        count_request(pace, now_us);
    pace->backoff_until_us = failed ? now_us + backoff_us(pace, now_us) : 0;
    pace->asked_until_us = failed ? now_us + MIN(reply->retry_after_us, RETRY_AFTER_MAX_US) : 0;
    pace->failures = failed ? pace->failures + 1 : 0;
}

int64_t pace_ready_us(const struct pace *pace) {
    int64_t allowed_us = pace->expiries_us ? pace->expiries_us[pace->oldest] : 0;
    return MAX(allowed_us, MAX(pace->backoff_until_us, pace->asked_until_us));
}

void pace_forgive(struct pace *pace, int64_t now_us) {
    pace->failures = 0;
    pace->backoff_until_us = MIN(pace->backoff_until_us, now_us + BACKOFF_FIRST_US);
}

void pace_hurry(struct pace *pace) {
    pace->failures = 0;
    pace->backoff_until_us = pace->asked_until_us = 0;
}

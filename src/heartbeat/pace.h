/* When the next request may go: backoff, Retry-After and rate limits. No clock. */
#pragma once

#include "heartbeat/exchange.h"

/* At most `count` requests in any `window_us`. Zeroed, there is no limit. */
struct rate {
    uint32_t count;
    int64_t window_us;
};

/* Set `rate` and `seed`, and zero the rest. */
struct pace {
    struct rate rate;
    uint64_t seed;
    uint32_t failures;
    int64_t backoff_until_us, asked_until_us;
    int64_t *expiries_us; /* a ring: when each of the latest requests stops counting */
    uint32_t oldest;
};

void pace_free(struct pace *pace);
void pace_record(struct pace *pace, const struct reply *reply, bool failed, int64_t now_us);
int64_t pace_ready_us(const struct pace *pace);
/* Starts the backoff afresh, as when the cause may have been mended. */
void pace_forgive(struct pace *pace, int64_t now_us);
/* Ends every wait but the rate limit's: past that, some services drop pings without a word. */
void pace_hurry(struct pace *pace);

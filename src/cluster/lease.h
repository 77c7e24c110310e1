/* A host's own view of its lease. It counts from when a renewal was sent, so it never outlasts the
 * database's, and by a clock that goes on while the machine sleeps. Times here are of that clock.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct lease {
    int64_t length_us;
    int64_t renewed_us;    /* 0 if it never was */
    int64_t held_since_us; /* without a failed exchange in between */
};

int64_t lease_clock_us(void);

/* When its runs must begin to stop, and by when they must be gone. */
int64_t lease_given_up_us(const struct lease *lease);
int64_t lease_deadline_us(const struct lease *lease);
/* The time between renewals, and the longest that an exchange may take. */
int64_t lease_interval_us(const struct lease *lease);
int64_t lease_timeout_us(const struct lease *lease);
/* Whether others, cut off as long as we were, have had time to come back with their results. */
bool lease_may_take_over(const struct lease *lease, int64_t now_us);

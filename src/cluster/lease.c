#include "cluster/lease.h"

#include "base/clock.h"

#include <sys/param.h>
#include <time.h>

int64_t lease_clock_us(void) {
    return clock_read_us(CLOCK_BOOTTIME);
}

int64_t lease_given_up_us(const struct lease *lease) {
    return lease->renewed_us == 0 ? 0 : lease->renewed_us + lease->length_us * 2 / 3;
}

int64_t lease_deadline_us(const struct lease *lease) {
    return lease->renewed_us + lease->length_us * 9 / 10;
}

int64_t lease_interval_us(const struct lease *lease) {
    return MIN(SECOND_US, lease->length_us / 10);
}

int64_t lease_timeout_us(const struct lease *lease) {
    return MIN(10 * SECOND_US, lease->length_us / 4);
}

bool lease_may_take_over(const struct lease *lease, int64_t now_us) {
    return lease->held_since_us > 0 && now_us - lease->held_since_us >= lease_timeout_us(lease);
}

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int64_t clock_read_us(clockid_t clock) {
    struct timespec now;
    (void) clock_gettime(clock, &now);
    return (int64_t) now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

int64_t clock_wall_us(void) {
    return clock_read_us(CLOCK_REALTIME);
}

int64_t clock_steady_us(void) {
    return clock_read_us(CLOCK_MONOTONIC);
}

void clock_sleep_until(int64_t steady_us) {
    const struct timespec until = time_to_timespec(steady_us);
    while (clock_steady_us() < steady_us)
        (void) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

struct timespec time_to_timespec(int64_t time_us) {
    return (struct timespec){ .tv_sec = (time_t) (time_us / SECOND_US),
                              .tv_nsec = (long) (time_us % SECOND_US) * 1000 };
}

int64_t time_after(int64_t time_us, int64_t span_us) {
    int64_t sum;
    if (time_us == NEVER || span_us == NEVER || __builtin_add_overflow(time_us, span_us, &sum))
        return NEVER;
    return sum;
}

static struct short_text format_with_suffix(int64_t time, const char *suffix) {
    struct short_text out = { "" };
    struct tm fields;
    if (gmtime_r(&(time_t){ time }, &fields)) {
        size_t size = strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%S", &fields);
        (void) snprintf(out.text + size, sizeof out.text - size, "%s", suffix);
    }
    return out;
}

struct short_text time_format(int64_t time, int32_t utc_offset) {
    int minutes = utc_offset / 60; /* the format has no room for an offset's seconds */
    char suffix[16] = "Z";
    if (minutes != 0)
        (void) snprintf(suffix, sizeof suffix, "%c%02d:%02d", minutes < 0 ? '-' : '+',
                        abs(minutes) / 60, abs(minutes) % 60);
    return format_with_suffix(time + minutes * INT64_C(60), suffix);
}

struct short_text time_format_us(int64_t time_us) {
    char suffix[16];
    (void) snprintf(suffix, sizeof suffix, ".%03dZ", (int) (time_us % SECOND_US / MILLISECOND_US));
    return format_with_suffix(time_us / SECOND_US, suffix);
}

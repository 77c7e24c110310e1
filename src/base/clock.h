/* Reading clocks and writing times. Names that end in _us are microseconds; other times are
 * seconds since the epoch. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND_US INT64_C(1000)
#define SECOND_US INT64_C(1000000)
#define MINUTE_US (60 * SECOND_US)
#define HOUR_US (60 * MINUTE_US)
#define DAY_US (24 * HOUR_US)
/* A time that never comes, or a duration without end. */
#define NEVER INT64_MAX

/* Returned by value, so that it can be an argument: printf("%s", time_format(t, 0).text). */
struct short_text {
    char text[48];
};

int64_t clock_read_us(clockid_t clock);
int64_t clock_wall_us(void);
int64_t clock_steady_us(void); /* CLOCK_MONOTONIC */

/* Returns at once if that steady time has passed. */
void clock_sleep_until(int64_t steady_us);

struct timespec time_to_timespec(int64_t time_us);
/* `time_us + span_us`, or NEVER if either is. */
int64_t time_after(int64_t time_us, int64_t span_us);

/* RFC 3339, `utc_offset` seconds east of UTC. */
struct short_text time_format(int64_t time, int32_t utc_offset);
/* RFC 3339 in UTC, with milliseconds. */
struct short_text time_format_us(int64_t time_us);

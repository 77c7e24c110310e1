/* The Gregorian calendar, on days since 1970. A reading is what a wall clock shows, counted in
 * seconds as if it were UTC. gmtime_r and timegm take a lock and may apply leap seconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    CYCLE_YEARS = 400, /* after which dates and weekdays repeat */
    CYCLE_DAYS = 146097,
    DAYS_FROM_YEAR_0 = 719468, /* from 0000-03-01 to 1970-01-01 */
};

#define CYCLE_SECONDS ((int64_t) CYCLE_DAYS * DAY)
/* The years that RFC 3339 can write. */
#define EARLIEST_TIME INT64_C(-62135596800)
#define LATEST_TIME INT64_C(253402300799)

struct date {
    int year, month, day; /* January and the first day are 1 */
};

static inline int64_t divide_down(int64_t number, int64_t divisor) {
    return number / divisor - (number % divisor < 0);
}

static inline bool is_leap_year(int year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static inline int month_length(int year, int month) {
    static const uint8_t lengths[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
    return lengths[month - 1] + (month == 2 && is_leap_year(year));
}

/* Sunday is 0. */
static inline int weekday_of(int64_t day) {
    return (int) (day + 4 - divide_down(day + 4, 7) * 7);
}

/* Both conversions begin the year in March, which puts the leap day last. From year 1 on. */
static inline int64_t day_of_date(struct date date) {
    int year = date.year - (date.month <= 2), month = (date.month + 9) % 12;
    int64_t days_before_year = INT64_C(365) * year + year / 4 - year / 100 + year / 400;
    return days_before_year + (153 * month + 2) / 5 + date.day - 1 - DAYS_FROM_YEAR_0;
}

static inline struct date date_of_day(int64_t day) {
    uint32_t quarter_days = 4 * (uint32_t) (day + DAYS_FROM_YEAR_0) + 3;
    uint32_t in_century = quarter_days % CYCLE_DAYS | 3;
    int year = (int) (quarter_days / CYCLE_DAYS * 100 + in_century / 1461);
    int in_year = (int) (in_century % 1461 / 4), month = (5 * in_year + 2) / 153;
    return (struct date){
        .year = year + (month >= 10),
        .month = month >= 10 ? month - 9 : month + 3,
        .day = in_year - (153 * month + 2) / 5 + 1,
    };
}

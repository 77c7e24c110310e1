/* The readings that a pattern matches. Time zones play no part here. */
#include "schedule/pattern.h"

#include <errno.h>

enum {
    SEARCH_MAX_YEARS = 40, /* the longest wait for 29 February on a given weekday */
    SATURDAY = 6,
    SUNDAY = 0,
};

struct month {
    int length;
    int first_weekday;
};

/* The bit of the day from Monday to Friday that is nearest, without leaving the month. */
static uint64_t nearest_workday(struct month month, int day) {
    switch ((month.first_weekday + day - 1) % 7) {
    case SATURDAY:
        return day == 1 ? bit(day) << 2 : bit(day) >> 1;
    case SUNDAY:
        return day == month.length ? bit(day) >> 2 : bit(day) << 1;
    default:
        return bit(day);
    }
}

static uint64_t days_by_date(const struct pattern *pattern, struct month month) {
    uint64_t days = pattern->values[FIELD_DAY];
    if (pattern->last_day)
        days |= bit(month.length);
    if (pattern->last_workday)
        days |= nearest_workday(month, month.length);
    for (uint64_t near = pattern->near_workdays & bits_between(1, month.length); near != 0;
         near &= near - 1)
        days |= nearest_workday(month, bits_first(near));
    return days;
}

/* Turns each of five weeks, so that it begins on the month's first weekday and not on Sunday. */
static uint64_t days_of_weeks(uint64_t weeks, struct month month) {
    int turn = month.first_weekday;
    uint64_t early = (bit(7 - turn) - 1) * EVERY_WEEK;
    return ((weeks >> turn & early) | (weeks << (7 - turn) & ~early)) << 1;
}

static uint64_t days_by_weekday(const struct pattern *pattern, struct month month) {
    uint64_t weeks = pattern->values[FIELD_WEEKDAY] * EVERY_WEEK | pattern->nth_weekdays;
    uint64_t last_week = bits_between(1, 7) << month.length >> 7;
    return days_of_weeks(weeks, month) |
           (days_of_weeks(pattern->last_weekdays * EVERY_WEEK, month) & last_week);
}

static uint64_t matching_days(const struct pattern *pattern, struct month month) {
    uint64_t by_date = days_by_date(pattern, month), by_weekday = days_by_weekday(pattern, month);
    return pattern->either_day ? by_date | by_weekday : by_date & by_weekday;
}

static int next_day(const struct pattern *pattern, int64_t from, int64_t *ret) {
    struct date date = date_of_day(from);
    int64_t first = from - date.day + 1;
    for (int last_year = date.year + SEARCH_MAX_YEARS; date.year <= last_year;) {
        int length = month_length(date.year, date.month);
        if (pattern->values[FIELD_MONTH] & bit(date.month)) {
            uint64_t days = matching_days(pattern, (struct month){ length, weekday_of(first) }) &
                            bits_between(date.day, length);
            if (days != 0) {
                *ret = first + bits_first(days) - 1;
                return 0;
            }
        }
        first += length;
        date = date.month < 12 ? (struct date){ date.year, date.month + 1, 1 }
                               : (struct date){ date.year + 1, 1, 1 };
    }
    return -ENOENT;
}

/* The first member from `least` on. There must be one. */
static int first_from(uint64_t bits, int least) {
    return least + bits_first(bits >> least);
}

/* The first matching time of day from `from` on, which is no later than the last. */
static int next_time(const struct pattern *pattern, int from) {
    uint64_t hours = pattern->values[FIELD_HOUR], minutes = pattern->values[FIELD_MINUTE];
    uint64_t seconds = pattern->values[FIELD_SECOND];
    int hour = from / HOUR, minute = from / MINUTE % 60, second = from % MINUTE;
    if (hours & bit(hour)) {
        if (minutes & bit(minute) && seconds >> second != 0)
            return from - second + first_from(seconds, second);
        if (minutes >> (minute + 1) != 0)
            return hour * HOUR + first_from(minutes, minute + 1) * MINUTE + bits_first(seconds);
    }
    return first_from(hours, hour + 1) * HOUR + pattern_first_time(pattern) % HOUR;
}

int pattern_next_reading(const struct pattern *pattern, int64_t from, int64_t *ret) {
    int64_t today = divide_down(from, DAY), day;
    int time = (int) (from - today * DAY);
    int r = next_day(pattern, today + (time > pattern_last_time(pattern)), &day);
    if (r < 0)
        return r;
    *ret = day * DAY + (day == today ? next_time(pattern, time) : pattern_first_time(pattern));
    return 0;
}

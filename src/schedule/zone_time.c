/* Times as people give them. strptime would take 30 February, and mktime guesses. */
#include "base/text.h"
#include "schedule/scan.h"
#include "schedule/zone_table.h"

#include <errno.h>
#include <strings.h>
#include <sys/param.h>

struct written_time {
    struct date date;
    int hour, minute, second;
    bool has_offset;
    int32_t offset;
};

static bool scan_digits(const char **at, int count, int *ret) {
    *ret = 0;
    for (; count > 0 && is_digit(**at); count--, ++*at)
        *ret = *ret * 10 + (**at - '0');
    return count == 0;
}

static bool scan_date(const char **at, struct date *date) {
    return scan_digits(at, 4, &date->year) && scan_character(at, '-') &&
           scan_number(at, &date->month) && scan_character(at, '-') && scan_number(at, &date->day);
}

static bool scan_time_of_day(const char **at, struct written_time *time) {
    if (!scan_number(at, &time->hour) || !scan_character(at, ':') ||
        !scan_digits(at, 2, &time->minute))
        return false;
    if (!scan_character(at, ':'))
        return true;
    int fraction;
    return scan_digits(at, 2, &time->second) &&
           (!scan_character(at, '.') || scan_number(at, &fraction));
}

static bool parse_offset(const char *at, struct written_time *time) {
    (void) scan_character(&at, ' ');
    time->has_offset = *at != '\0';
    if (*at == '\0' || strcasecmp(at, "Z") == 0 || strcasecmp(at, "UTC") == 0)
        return true;
    int sign = *at == '-' ? -1 : 1, hours, minutes = 0;
    if (!(scan_character(&at, '+') || scan_character(&at, '-')) || !scan_digits(&at, 2, &hours))
        return false;
    if ((scan_character(&at, ':') || *at != '\0') && !scan_digits(&at, 2, &minutes))
        return false;
    time->offset = sign * (hours * HOUR + minutes * MINUTE);
    return *at == '\0' && hours <= 23 && minutes <= 59;
}

static bool parse_written(const char *at, struct written_time *time) {
    if (!scan_date(&at, &time->date))
        return false;
    return *at == '\0' || ((scan_character(&at, 'T') || scan_character(&at, ' ')) &&
                           scan_time_of_day(&at, time) && parse_offset(at, time));
}

static bool exists(const struct written_time *time) {
    struct date date = time->date;
    return date.year >= 1 && date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= month_length(date.year, date.month) && time->hour <= 23 &&
           time->minute <= 59 && time->second <= 60; /* RFC 3339 has leap seconds */
}

static int64_t first_instant_of(const struct zone *zone, int64_t reading) {
    struct span span = zone_span(zone, reading - OFFSET_MAX);
    while (reading - span.offset >= span.end && span.end <= LATEST_TIME)
        span = zone_span(zone, span.end);
    return MAX(reading - span.offset, span.start);
}

int zone_parse_time(const struct zone *zone, const char *text, int64_t *ret, struct cause *cause) {
    if (text[0] == '@') {
        int r = text_to_integer(text + 1, EARLIEST_TIME, LATEST_TIME, ret);
        if (r == -ERANGE)
            return cause_set(cause, r, "\"%.64s\" is out of range; @ takes seconds since 1970",
                             text);
        if (r == 0)
            return 0;
    }
    struct written_time time = { 0 };
    if (!parse_written(text, &time))
        return cause_set(cause, -EINVAL,
                         "\"%.64s\" is not a time; write 2027-03-28, \"2027-03-28 14:30\", "
                         "2027-03-28T14:30:00Z or @1806244200",
                         text);
    if (!exists(&time))
        return cause_set(cause, -EINVAL, "\"%.64s\": there is no such date or time of day", text);
    int64_t reading =
        day_of_date(time.date) * DAY + time.hour * HOUR + time.minute * MINUTE + time.second;
    *ret = time.has_offset ? reading - time.offset : first_instant_of(zone, reading);
    return 0;
}

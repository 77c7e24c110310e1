/* POSIX zone rules, with the extensions of RFC 8536. A rule is unrolled into the zone's table for
 * one cycle of the calendar, so that looking a time up never needs it. */
#include "schedule/scan.h"
#include "schedule/zone_table.h"

#include <ctype.h>
#include <errno.h>
#include <sys/param.h>

#define RULES_BEGIN INT64_C(-2208988800) /* 1900, before any daylight saving */

/* When in each year the clocks change. */
struct change {
    enum {
        ON_WEEKDAY,           /* Mmonth.week.day */
        ON_DAY_OF_YEAR,       /* from 0 */
        ON_DAY_OF_SHORT_YEAR, /* Jday: from 1, and 29 February is not counted */
    } kind;
    int month, week, day;
    int32_t time; /* from local midnight */
};

struct rule {
    int32_t standard, daylight; /* seconds east */
    bool has_daylight;
    struct change to_daylight, to_standard;
};

static bool scan_abbreviation(const char **at) {
    bool quoted = scan_character(at, '<');
    const char *start = *at;
    while (isalpha((unsigned char) **at) ||
           (quoted && (is_digit(**at) || **at == '+' || **at == '-')))
        ++*at;
    return *at - start >= 3 && (!quoted || scan_character(at, '>'));
}

static bool scan_hours(const char **at, int most, int32_t *ret) {
    int sign = scan_character(at, '-') ? -1 : 1, hours, minutes = 0, seconds = 0;
    (void) scan_character(at, '+');
    if (!scan_between(at, 0, most, &hours) ||
        (scan_character(at, ':') && !scan_between(at, 0, 59, &minutes)) ||
        (scan_character(at, ':') && !scan_between(at, 0, 59, &seconds)))
        return false;
    *ret = sign * (hours * HOUR + minutes * MINUTE + seconds);
    return true;
}

/* POSIX counts westwards. */
static bool scan_offset(const char **at, int32_t *ret) {
    if (!scan_hours(at, 24, ret))
        return false;
    *ret = -*ret;
    return true;
}

static bool scan_change_day(const char **at, struct change *change) {
    if (scan_character(at, 'M')) {
        change->kind = ON_WEEKDAY;
        return scan_between(at, 1, 12, &change->month) && scan_character(at, '.') &&
               scan_between(at, 1, 5, &change->week) && scan_character(at, '.') &&
               scan_between(at, 0, 6, &change->day);
    }
    change->kind = scan_character(at, 'J') ? ON_DAY_OF_SHORT_YEAR : ON_DAY_OF_YEAR;
    return scan_between(at, change->kind == ON_DAY_OF_YEAR ? 0 : 1, 365, &change->day);
}

static bool scan_change(const char **at, struct change *change) {
    change->time = 2 * HOUR;
    return scan_character(at, ',') && scan_change_day(at, change) &&
           (!scan_character(at, '/') || scan_hours(at, 167, &change->time));
}

static bool parse_rule(const char *at, struct rule *rule) {
    *rule = (struct rule){ 0 };
    if (!scan_abbreviation(&at) || !scan_offset(&at, &rule->standard))
        return false;
    if (*at == '\0')
        return true;
    rule->has_daylight = true;
    rule->daylight = rule->standard + HOUR;
    if (!scan_abbreviation(&at) || (*at && *at != ',' && !scan_offset(&at, &rule->daylight)))
        return false;
    if (*at == '\0')
        at = ",M3.2.0,M11.1.0"; /* as libc assumes */
    return scan_change(&at, &rule->to_daylight) && scan_change(&at, &rule->to_standard) &&
           *at == '\0';
}

static int64_t change_day(const struct change *change, int year) {
    if (change->kind == ON_WEEKDAY) {
        int64_t first = day_of_date((struct date){ year, change->month, 1 });
        int later = (change->day - weekday_of(first) + 7) % 7 + 7 * (change->week - 1);
        return first + (later < month_length(year, change->month) ? later : later - 7);
    }
    int64_t day = day_of_date((struct date){ year, 1, 1 }) + change->day;
    if (change->kind == ON_DAY_OF_YEAR)
        return day;
    return change->day >= 60 && is_leap_year(year) ? day : day - 1;
}

static void add_year(struct zone *zone, const struct rule *rule, int year, int64_t after) {
    int64_t begin = change_day(&rule->to_daylight, year) * DAY + rule->to_daylight.time;
    int64_t end = change_day(&rule->to_standard, year) * DAY + rule->to_standard.time;
    struct transition changes[] = {
        { .time = begin - rule->standard, .offset = rule->daylight },
        { .time = end - rule->daylight, .offset = rule->standard },
    };
    size_t first = changes[1].time < changes[0].time; /* the southern hemisphere */
    for (size_t i = first; i < first + 2; i++)
        if (changes[i % 2].time > after)
            zone_add_transition(zone, changes[i % 2].time, changes[i % 2].offset);
}

static void unroll(struct zone *zone, const struct rule *rule, int64_t after) {
    if (!rule->has_daylight)
        return;
    after = MAX(after, RULES_BEGIN);
    /* A change may stray into a neighbouring year, so the cycle has a margin on both sides. */
    int cycle_year = date_of_day(divide_down(after, DAY)).year + 2;
    for (int year = cycle_year - 3; year <= cycle_year + CYCLE_YEARS + 1; year++)
        add_year(zone, rule, year, after);
    zone->cycle_start = day_of_date((struct date){ cycle_year, 1, 1 }) * DAY;
}

int zone_extend_by_rule(struct zone *zone, const char *text, int64_t after) {
    struct rule rule;
    if (!parse_rule(text, &rule))
        return -EINVAL;
    unroll(zone, &rule, after);
    return 0;
}

int zone_from_rule(const char *text, struct zone **ret) {
    struct rule rule;
    if (!parse_rule(text, &rule))
        return -EINVAL;
    *ret = zone_new(rule.standard);
    unroll(*ret, &rule, EARLIEST_TIME);
    return 0;
}

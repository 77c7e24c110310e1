/* A schedule in English. */
#include "base/clock.h"
#include "schedule/pattern.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    LISTED_TIMES_MAX = 4,  /* times of day that are listed even if they are evenly spaced */
    UNEVEN_TIMES_MAX = 8,  /* and if they are not */
    LISTED_VALUES_MAX = 6, /* evenly spaced values, before "and so on" */
    WINDOWS_MAX = 3,
};

typedef struct short_text value_namer(int value);

static struct short_text as_number(int value) {
    struct short_text out;
    (void) snprintf(out.text, sizeof out.text, "%d", value);
    return out;
}

static struct short_text as_ordinal(int value) {
    static const char *const endings[] = { "th", "st", "nd", "rd" };
    struct short_text out;
    (void) snprintf(out.text, sizeof out.text, "%d%s", value,
                    endings[value % 10 > 3 || value / 10 == 1 ? 0 : value % 10]);
    return out;
}

static struct short_text as_month(int value) {
    struct short_text out;
    COPY_TEXT(out.text, field_kinds[FIELD_MONTH].value_names[value - 1]);
    return out;
}

static struct short_text as_weekday(int value) {
    struct short_text out;
    COPY_TEXT(out.text, field_kinds[FIELD_WEEKDAY].value_names[value % 7]);
    return out;
}

static struct short_text as_time(const struct pattern *pattern, int time) {
    struct short_text out;
    (void) snprintf(out.text, sizeof out.text, "%02d:%02d:%02d", time / HOUR, time / MINUTE % 60,
                    time % MINUTE);
    if (pattern->values[FIELD_SECOND] == bit(0))
        out.text[sizeof "00:00" - 1] = '\0';
    return out;
}

/* "a, b and c". Empties the list. */
static void add_list(struct buffer *out, struct strings *items, const char *conjunction) {
    for (size_t i = 0; i < items->count; i++) {
        if (i > 0)
            buffer_add_text(out, i + 1 < items->count ? ", " : conjunction);
        buffer_add_text(out, items->items[i]);
    }
    strings_free(items);
}

/* An item for each value, or for each run of three or more. `lead` begins the first. */
static void list_values(struct strings *items, const char *lead, uint64_t bits, value_namer *name) {
    int step = bits_step(bits);
    if (step > 1 && bits_count(bits) > LISTED_VALUES_MAX) {
        int first = bits_first(bits);
        strings_add(items, xasprintf("%s%s, %s, %s and so on to %s%s", lead, name(first).text,
                                     name(first + step).text, name(first + 2 * step).text, lead,
                                     name(bits_last(bits)).text));
        return;
    }
    for (; bits != 0; lead = "") {
        int first = bits_first(bits), last = bits_run_end(bits);
        bool is_run = last - first >= 2;
        strings_add(items, is_run ? xasprintf("%s%s to %s", lead, name(first).text, name(last).text)
                                  : xasprintf("%s%s", lead, name(first).text));
        bits &= ~bits_between(first, is_run ? last : first);
    }
}

static void add_values(struct buffer *out, uint64_t bits, value_namer *name) {
    struct strings items = { 0 };
    list_values(&items, "", bits, name);
    add_list(out, &items, " and ");
}

static void add_period(struct buffer *out, int64_t seconds) {
    static const struct {
        int seconds;
        const char *name;
    } units[] = { { DAY, "day" }, { HOUR, "hour" }, { MINUTE, "minute" }, { 1, "second" } };
    size_t i = 0;
    while (seconds % units[i].seconds != 0)
        i++;
    if (seconds == units[i].seconds)
        buffer_printf(out, "Every %s", units[i].name);
    else
        buffer_printf(out, "Every %" PRId64 " %ss", seconds / units[i].seconds, units[i].name);
}

/* "At 02:30 and 14:30". */
static void add_each_time(struct buffer *out, const struct pattern *pattern) {
    struct strings items = { 0 };
    for (uint64_t h = pattern->values[FIELD_HOUR]; h != 0; h &= h - 1)
        for (uint64_t m = pattern->values[FIELD_MINUTE]; m != 0; m &= m - 1)
            for (uint64_t s = pattern->values[FIELD_SECOND]; s != 0; s &= s - 1) {
                int time = bits_first(h) * HOUR + bits_first(m) * MINUTE + bits_first(s);
                strings_add(&items, xstrdup(as_time(pattern, time).text));
            }
    buffer_add_text(out, "At ");
    add_list(out, &items, " and ");
}

/* "At minutes 5 and 20 of hours 9 to 17": clumsy, but it can say anything. */
static void add_each_field(struct buffer *out, const struct pattern *pattern) {
    enum field first = pattern->values[FIELD_SECOND] == bit(0) ? FIELD_MINUTE : FIELD_SECOND;
    enum field last = pattern_has_all(pattern, FIELD_MINUTE) && pattern_has_all(pattern, FIELD_HOUR)
                          ? FIELD_MINUTE
                          : FIELD_HOUR;
    for (enum field field = first; field <= last; field++) {
        uint64_t bits = pattern->values[field];
        if (pattern_has_all(pattern, field)) {
            buffer_printf(out, "%s %s", field == first ? "Every" : " of every",
                          field_kinds[field].name);
            continue;
        }
        buffer_printf(out, "%s %s%s ", field == first ? "At" : " of", field_kinds[field].name,
                      bits_count(bits) > 1 ? "s" : "");
        add_values(out, bits, as_number);
    }
}

/* Times of day at an even pace. */
struct pace {
    int period;         /* 0 if there is none */
    bool crosses_hours; /* it keeps on through neighbouring hours */
    bool fills_day;
};

/* The lowest field with several values sets the pace. It goes on into the next field only if it
 * comes round evenly, and that field has no holes. */
static struct pace find_pace(const struct pattern *pattern) {
    struct pace pace = { 0 };
    bool comes_round = true;
    int unit = 1;
    for (enum field field = FIELD_SECOND; field <= FIELD_HOUR; field++, unit *= 60) {
        uint64_t bits = pattern->values[field];
        int step = bits_step(bits);
        bool holes_allowed = field == FIELD_HOUR && (pace.period != 0 || step == 0);
        if (field == FIELD_HOUR)
            pace.crosses_hours = comes_round;
        if (bits_count(bits) > 1 && pace.period == 0 && (step != 0 || holes_allowed))
            pace.period = (step != 0 ? step : 1) * unit;
        else if (bits_count(bits) > 1 && !holes_allowed && (step != 1 || !comes_round))
            return (struct pace){ 0 };
        if (pace.period != 0)
            comes_round = comes_round && bits_count(bits) * (pace.period >= unit ? step : 1) ==
                                             bits_count(field_all(field));
    }
    pace.fills_day = comes_round;
    return pace;
}

/* The hours of the first stretch over which the pace is kept. */
static uint64_t first_window(struct pace pace, uint64_t hours) {
    if (pace.period > HOUR)
        return hours;
    int first = bits_first(hours);
    return bits_between(first, pace.crosses_hours ? bits_run_end(hours) : first);
}

/* "Every 15 minutes from 09:00 to 17:45". Adds nothing if other words are better. */
static bool add_pace(struct buffer *out, const struct pattern *pattern) {
    struct pace pace = find_pace(pattern);
    if (pace.period == 0)
        return false;
    if (pace.fills_day && pattern_first_time(pattern) == 0) {
        add_period(out, pace.period);
        return true;
    }
    if (pattern_has_all(pattern, FIELD_HOUR))
        return false;
    CLEANUP(strings_free) struct strings windows = { 0 };
    for (uint64_t hours = pattern->values[FIELD_HOUR], window; hours != 0; hours &= ~window) {
        window = first_window(pace, hours);
        int first = bits_first(window) * HOUR + pattern_first_time(pattern) % HOUR;
        int last = bits_last(window) * HOUR + pattern_last_time(pattern) % HOUR;
        if (first == last || windows.count == WINDOWS_MAX)
            return false;
        strings_add(&windows, xasprintf("from %s to %s", as_time(pattern, first).text,
                                        as_time(pattern, last).text));
    }
    add_period(out, pace.period);
    buffer_add_text(out, " ");
    add_list(out, &windows, " and ");
    return true;
}

/* Yields whether it named single times, which leave the reader asking on which days. */
static bool add_times(struct buffer *out, const struct pattern *pattern) {
    int count = 1;
    for (enum field field = FIELD_SECOND; field <= FIELD_HOUR; field++)
        count *= bits_count(pattern->values[field]);
    if (count > LISTED_TIMES_MAX && add_pace(out, pattern))
        return false;
    if (count > UNEVEN_TIMES_MAX) {
        add_each_field(out, pattern);
        return false;
    }
    add_each_time(out, pattern);
    return true;
}

static void add_dates(struct buffer *out, const struct pattern *pattern) {
    struct strings items = { 0 };
    list_values(&items, "the ", pattern->values[FIELD_DAY], as_ordinal);
    for (uint64_t near = pattern->near_workdays; near != 0; near &= near - 1)
        strings_add(&items,
                    xasprintf("the weekday nearest the %s", as_ordinal(bits_first(near)).text));
    if (pattern->last_workday)
        strings_add(&items, xstrdup("the last weekday"));
    if (pattern->last_day)
        strings_add(&items, xstrdup("the last day"));
    add_list(out, &items, " and ");
}

/* Sunday goes last, unless it begins a run. */
static uint64_t weekdays_in_order(const struct pattern *pattern) {
    uint64_t days = pattern->values[FIELD_WEEKDAY];
    bool begins_run = (days & bits_between(0, 2)) == bits_between(0, 2) && !(days & bit(6));
    return days & bit(0) && !begins_run ? days - bit(0) + bit(7) : days;
}

static void add_weekdays(struct buffer *out, const struct pattern *pattern,
                         const char *conjunction) {
    static const char *const places[] = { "first", "second", "third", "fourth", "fifth" };
    struct strings items = { 0 };
    list_values(&items, "", weekdays_in_order(pattern), as_weekday);
    for (uint64_t nth = pattern->nth_weekdays; nth != 0; nth &= nth - 1)
        strings_add(&items, xasprintf("the %s %s", places[bits_first(nth) / 7],
                                      as_weekday(bits_first(nth)).text));
    for (uint64_t last = pattern->last_weekdays; last != 0; last &= last - 1)
        strings_add(&items, xasprintf("the last %s", as_weekday(bits_first(last)).text));
    add_list(out, &items, conjunction);
}

/* Adds `lead` and the months, or else `otherwise` if it is all of them. */
static void add_months(struct buffer *out, const struct pattern *pattern, const char *lead,
                       const char *otherwise) {
    bool all = pattern_has_all(pattern, FIELD_MONTH);
    buffer_add_text(out, all ? otherwise : lead);
    if (!all)
        add_values(out, pattern->values[FIELD_MONTH], as_month);
}

static void add_days_of_both_fields(struct buffer *out, const struct pattern *pattern) {
    buffer_add_text(out, " on ");
    add_dates(out, pattern);
    if (pattern->either_day) {
        buffer_add_text(out, " of the month and also on ");
        add_weekdays(out, pattern, " and ");
        add_months(out, pattern, ", only in ", "");
    } else {
        add_months(out, pattern, " of ", " of the month");
        buffer_add_text(out, ", if that day is ");
        add_weekdays(out, pattern, " or ");
    }
}

static void add_days(struct buffer *out, const struct pattern *pattern, bool say_every_day) {
    bool by_date = !pattern_has_all(pattern, FIELD_DAY);
    bool by_weekday = !pattern_has_all(pattern, FIELD_WEEKDAY);
    bool counts_weeks = pattern->nth_weekdays != 0 || pattern->last_weekdays != 0;
    if (by_date && by_weekday) {
        add_days_of_both_fields(out, pattern);
    } else if (by_date) {
        buffer_add_text(out, " on ");
        add_dates(out, pattern);
        add_months(out, pattern, " of ", " of the month");
    } else if (by_weekday) {
        uint64_t days = weekdays_in_order(pattern);
        bool one_run = !counts_weeks && bits_count(days) >= 3 && bits_step(days) == 1;
        buffer_add_text(out, one_run ? ", " : " on ");
        add_weekdays(out, pattern, " and ");
        add_months(out, pattern, days == 0 ? " of " : ", only in ",
                   counts_weeks ? " of the month" : "");
    } else {
        buffer_add_text(out, say_every_day ? " every day" : "");
        add_months(out, pattern, " in ", "");
    }
}

char *schedule_describe(const struct schedule *schedule) {
    struct buffer out = { 0 };
    const union meaning meaning = schedule_meaning(schedule);
    switch (schedule_kind(schedule)) {
    case SCHEDULE_CRON:
        add_days(&out, &meaning.pattern, add_times(&out, &meaning.pattern));
        break;
    case SCHEDULE_EVERY:
        add_period(&out, meaning.period);
        if (HOUR % meaning.period != 0)
            buffer_add_text(&out, DAY % meaning.period == 0
                                      ? ", counted from midnight UTC"
                                      : ", counted from the start of 1970 UTC");
        break;
    case SCHEDULE_REBOOT:
        buffer_add_text(&out, "Once after each boot");
        break;
    case SCHEDULE_MANUAL:
        buffer_add_text(&out, "Only when run by hand");
        break;
    }
    return buffer_take(&out);
}

#include "schedule/fixtures.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Holds on to the object, so that a leak checker finds it in use. */
static void *held(void *object) {
    *(void **) keep(xmalloc(sizeof object)) = object;
    return object;
}

const struct schedule *parsed(const char *expression) {
    struct schedule *schedule = NULL;
    struct cause cause;
    ck_assert_msg(schedule_parse(expression, &schedule, &cause) == 0, "%s: %s", expression,
                  cause.text);
    return held(schedule);
}

const struct zone *loaded(const char *name) {
    struct zone *zone = NULL;
    struct cause cause;
    ck_assert_msg(zone_load(name, &zone, &cause) == 0, "%s", cause.text);
    return held(zone);
}

int64_t instant(const char *time) {
    struct tm fields = { 0 };
    ck_assert_msg(strptime(time, "%Y-%m-%dT%H:%M:%S%z", &fields), "%s", time);
    int64_t offset = fields.tm_gmtoff;
    return timegm(&fields) - offset;
}

static unsigned short random_state[3];

void random_seed(int seed) {
    memcpy(random_state, (unsigned short[]){ 1, (unsigned short) seed, 2027 }, sizeof random_state);
}

int random_between(int least, int most) {
    return least + (int) (nrand48(random_state) % (most - least + 1));
}

enum {
    SECOND,
    MINUTE,
    HOUR,
    DAY,
    MONTH,
    WEEKDAY
};
static const int least_of[] = { 0, 0, 0, 1, 1, 0 }, most_of[] = { 59, 59, 23, 31, 12, 6 };

PRINTF_LIKE(2, 3) static void write_text(struct sample *sample, const char *format, ...) {
    size_t size = strlen(sample->text);
    va_list arguments;
    va_start(arguments, format);
    (void) vsnprintf(sample->text + size, sizeof sample->text - size, format, arguments);
    va_end(arguments);
}

/* Goes round the dial, one value at a time. */
static void mark(struct sample *sample, int field, int first, int last, int step) {
    for (int value = first, i = 0;; i++) {
        if (i % step == 0)
            sample->values[field][value] = true;
        if (value == last)
            return;
        value = value == most_of[field] ? least_of[field] : value + 1;
    }
}

static int draw_value(int field) {
    bool near_clock_changes = field == HOUR && random_between(0, 1);
    return random_between(least_of[field], near_clock_changes ? 3 : most_of[field]);
}

static void draw_special_day(struct sample *sample, int field) {
    int value = draw_value(field), choice = random_between(0, 5);
    if (field == WEEKDAY && choice == 0) {
        write_text(sample, "%dL", value);
        sample->last_weekday[value] = true;
    } else if (field == WEEKDAY) {
        write_text(sample, "%d#%d", value, choice);
        sample->nth_weekday[value][choice] = true;
    } else if (choice < 2) {
        write_text(sample, choice ? "L" : "LW");
        *(choice ? &sample->last_day : &sample->last_workday) = true;
    } else {
        write_text(sample, "%dW", value);
        sample->near_workday[value] = true;
    }
}

static void draw_item(struct sample *sample, int field) {
    int first = draw_value(field), last = draw_value(field), choice = random_between(0, 5);
    int step = random_between(1, field <= MINUTE ? 30 : 6);
    if (choice == 0 && (field == DAY || field == WEEKDAY)) {
        draw_special_day(sample, field);
    } else if (choice <= 2) {
        write_text(sample, "%d", first);
        mark(sample, field, first, first, 1);
    } else if (choice == 3) {
        write_text(sample, "*/%d", step);
        mark(sample, field, least_of[field], most_of[field], step);
    } else {
        write_text(sample, choice == 4 ? "%d-%d" : "%d-%d/%d", first, last, step);
        mark(sample, field, first, last, choice == 4 ? 1 : step);
    }
}

static void draw_field(struct sample *sample, int field) {
    static const int percent_stars[] = { 10, 20, 25, 65, 85, 65 };
    size_t start = strlen(sample->text);
    if (random_between(1, 100) <= percent_stars[field]) {
        write_text(sample, "*");
        mark(sample, field, least_of[field], most_of[field], 1);
    } else {
        draw_item(sample, field);
        for (int more = 0; more < 3 && random_between(0, 3) == 0; more++) {
            write_text(sample, ",");
            draw_item(sample, field);
        }
    }
    sample->starred[field] = sample->text[start] == '*';
    write_text(sample, " ");
}

struct schedule *sample_draw(struct sample *sample) {
    *sample = (struct sample){ 0 };
    bool has_seconds = random_between(0, 2) == 0;
    sample->values[SECOND][0] = !has_seconds;
    for (int field = has_seconds ? SECOND : MINUTE; field <= WEEKDAY; field++)
        draw_field(sample, field);
    struct schedule *schedule = NULL;
    struct cause cause;
    if (schedule_parse(sample->text, &schedule, &cause) < 0) {
        ASSERT_CONTAINS(cause.text, "never fires");
        for (int64_t day = 0; day < 29 * 366; day++)
            if (sample_matches_day(sample, day * 86400))
                ck_abort_msg("%s fires on day %d", sample->text, (int) day);
    }
    return schedule;
}

static struct tm fields_of(int64_t reading) {
    struct tm fields;
    return *gmtime_r(&(time_t){ reading }, &fields);
}

static int days_in_month(struct tm fields) {
    struct tm last = { .tm_year = fields.tm_year, .tm_mon = fields.tm_mon + 1 };
    return fields_of(timegm(&last)).tm_mday;
}

static bool is_nearest_workday(struct tm today, int length, int target) {
    int best = -100;
    for (int day = 1; day <= length; day++) {
        int weekday = (today.tm_wday + 35 + day - today.tm_mday) % 7;
        if (weekday >= 1 && weekday <= 5 && abs(day - target) < abs(best - target))
            best = day;
    }
    return best == today.tm_mday;
}

bool sample_matches_day(const struct sample *sample, int64_t reading) {
    struct tm today = fields_of(reading);
    int day = today.tm_mday, weekday = today.tm_wday, length = days_in_month(today);
    bool by_date = sample->values[DAY][day] || (sample->last_day && day == length) ||
                   (sample->last_workday && is_nearest_workday(today, length, length));
    for (int target = 1; target <= length; target++)
        by_date |= sample->near_workday[target] && is_nearest_workday(today, length, target);
    bool by_weekday = sample->values[WEEKDAY][weekday] ||
                      sample->nth_weekday[weekday][(day + 6) / 7] ||
                      (sample->last_weekday[weekday] && day + 7 > length);
    bool both = sample->starred[DAY] || sample->starred[WEEKDAY];
    return sample->values[MONTH][today.tm_mon + 1] &&
           (both ? by_date && by_weekday : by_date || by_weekday);
}

bool sample_matches_time(const struct sample *sample, int64_t reading) {
    return sample->values[HOUR][reading / 3600 % 24] && sample->values[MINUTE][reading / 60 % 60] &&
           sample->values[SECOND][reading % 60];
}

/* A schedule in the dialect of Healthchecks and Sentry: five fields, with L and # but no W, ?,
 * macros or wrapping ranges. They share our day and daylight-saving rules, which turn on whether a
 * field begins with a star, so stars are placed with care. */
#include "schedule/pattern.h"

enum {
    PLAIN_MAX_BYTES = 100, /* Healthchecks' limit */
};

static void begin_item(struct buffer *out) {
    if (out->size > 0 && out->data[out->size - 1] != ' ')
        buffer_add_text(out, ",");
}

/* The least step for which a star selects nothing outside the field's values; 0 if none does. */
static int star_step(const struct pattern *pattern, enum field field) {
    const struct field_kind *kind = &field_kinds[field];
    for (int step = 1; step <= kind->most - kind->least + 1; step++)
        if ((bits_stepping(kind->least, kind->most, step) & ~pattern->values[field]) == 0)
            return step;
    return 0;
}

static uint64_t star_values(enum field field, int step) {
    return bits_stepping(field_kinds[field].least, field_kinds[field].most, step);
}

/* Whether a star, with or without a step, is how a person would write the field. */
static bool suits_star(const struct pattern *pattern, enum field field) {
    int step = star_step(pattern, field);
    return step > 0 && bits_count(pattern->values[field]) > 1 &&
           star_values(field, step) == pattern->values[field];
}

static void add_values(struct buffer *out, uint64_t bits) {
    if (bits_count(bits) > 3 && bits_step(bits) > 1) {
        begin_item(out);
        buffer_printf(out, "%d-%d/%d", bits_first(bits), bits_last(bits), bits_step(bits));
        return;
    }
    while (bits != 0) {
        int first = bits_first(bits), last = bits_run_end(bits);
        begin_item(out);
        buffer_printf(out, "%d", first);
        if (last > first)
            buffer_printf(out, "-%d", last);
        bits &= ~bits_between(first, last);
    }
}

static void add_field(struct buffer *out, const struct pattern *pattern, enum field field,
                      bool starred) {
    uint64_t bits = pattern->values[field];
    if (out->size > 0)
        buffer_add_text(out, " ");
    if (starred) {
        int step = star_step(pattern, field);
        buffer_add_text(out, "*");
        if (step > 1)
            buffer_printf(out, "/%d", step);
        bits &= ~star_values(field, step);
    }
    add_values(out, bits);
}

/* Stars neither of two fields, or at least one. The written expression shows that one can be. */
static void choose_stars(const struct pattern *pattern, enum field a, enum field b, bool wanted,
                         bool starred[FIELD_COUNT]) {
    starred[a] = wanted && suits_star(pattern, a);
    starred[b] = wanted && suits_star(pattern, b);
    if (wanted && !starred[a] && !starred[b])
        starred[star_step(pattern, a) > 0 ? a : b] = true;
}

static void add_last_days(struct buffer *out, const struct pattern *pattern) {
    if (pattern->last_day) {
        begin_item(out);
        buffer_add_text(out, "L");
    }
    if (pattern->last_workday) {
        begin_item(out);
        buffer_add_text(out, "LW");
    }
}

static void add_counted_weekdays(struct buffer *out, const struct pattern *pattern) {
    for (uint64_t nth = pattern->nth_weekdays; nth != 0; nth &= nth - 1) {
        begin_item(out);
        buffer_printf(out, "%d#%d", bits_first(nth) % 7, bits_first(nth) / 7 + 1);
    }
    for (uint64_t last = pattern->last_weekdays; last != 0; last &= last - 1) {
        begin_item(out);
        buffer_printf(out, "%dL", bits_first(last));
    }
}

/* They refuse 30 February even where the weekday field lets the schedule fire. */
static bool dates_exist(const struct pattern *pattern) {
    struct pattern dates = *pattern;
    dates.either_day = false;
    dates.values[FIELD_WEEKDAY] = field_all(FIELD_WEEKDAY);
    int64_t reading;
    return pattern_next_reading(&dates, 0, &reading) == 0;
}

char *schedule_as_plain_cron(const struct schedule *schedule) {
    const union meaning meaning = schedule_meaning(schedule);
    const struct pattern *pattern = &meaning.pattern;
    if (schedule_kind(schedule) != SCHEDULE_CRON || pattern->values[FIELD_SECOND] != bit(0) ||
        pattern->near_workdays != 0 || !dates_exist(pattern))
        return NULL;
    bool starred[FIELD_COUNT] = { [FIELD_MONTH] = suits_star(pattern, FIELD_MONTH) };
    choose_stars(pattern, FIELD_MINUTE, FIELD_HOUR, pattern->wildcard, starred);
    choose_stars(pattern, FIELD_DAY, FIELD_WEEKDAY, !pattern->either_day, starred);

    CLEANUP(buffer_free) struct buffer out = { 0 };
    for (enum field field = FIELD_MINUTE; field < FIELD_COUNT; field++) {
        add_field(&out, pattern, field, starred[field]);
        if (field == FIELD_DAY)
            add_last_days(&out, pattern);
    }
    add_counted_weekdays(&out, pattern);
    return out.size <= PLAIN_MAX_BYTES ? buffer_take(&out) : NULL;
}

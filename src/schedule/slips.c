/* Expressions that are valid, but seldom what their writer meant. */
#include "schedule/pattern.h"
#include "schedule/scan.h"

#include <string.h>

/* The fields as written; of five, the first is NULL. */
struct expression {
    const struct pattern *pattern;
    struct word fields[FIELD_COUNT];
};

static bool is_only(struct word word, char character) {
    return word.size == 1 && word.text[0] == character;
}

/* A field left at * below one that is set: "* 3 * * *". A range of hours is a window, and meant. */
static void find_forgotten_stars(const struct expression *expression, struct strings *slips) {
    const struct pattern *pattern = expression->pattern;
    uint64_t hours = pattern->values[FIELD_HOUR], minutes = pattern->values[FIELD_MINUTE];
    if (is_only(expression->fields[FIELD_SECOND], '*') && (minutes & minutes >> 1) == 0)
        strings_add(slips,
                    xstrdup("* in the second field runs the job 60 times in each chosen minute; "
                            "for one run, write 0 there or use five fields"));
    if (is_only(expression->fields[FIELD_MINUTE], '*') && (hours & hours >> 1) == 0)
        strings_add(slips,
                    xstrdup("* in the minute field runs the job in all 60 minutes of each chosen "
                            "hour; for one run, write 0 there"));
}

static bool is_free_above(const struct pattern *pattern, enum field field) {
    while (++field < FIELD_COUNT)
        if (!pattern_has_all(pattern, field))
            return false;
    return true;
}

/* Steps start afresh with each minute, hour, day or year. Months differ in length, so nobody
 * expects days to come round evenly. */
static void find_uneven_step(const struct expression *expression, enum field field,
                             struct strings *slips) {
    static const struct {
        const char *whole;
        char unit;
    } fields[FIELD_COUNT] = {
        [FIELD_SECOND] = { "minute", 's' }, [FIELD_MINUTE] = { "hour", 'm' },
        [FIELD_HOUR] = { "day", 'h' },      [FIELD_DAY] = { "month", 'd' },
        [FIELD_MONTH] = { "year", 0 },
    };
    struct word word = expression->fields[field];
    const char *at = word.text, *name = field == FIELD_DAY ? "day" : field_kinds[field].name;
    int step, count = bits_count(field_all(field));
    if (!(scan_character(&at, '*') || scan_character(&at, '0')) || !scan_character(&at, '/') ||
        !scan_number(&at, &step) || at != word.text + word.size)
        return;
    if (field == FIELD_DAY ? step <= count : count % step == 0)
        return;
    struct buffer slip = { 0 };
    buffer_printf(&slip, "%.*s in the %s field is not every %d %ss: it starts afresh each %s, ",
                  word.size, word.text, field_kinds[field].name, step, name, fields[field].whole);
    if (step > count)
        buffer_printf(&slip, "so it selects only %s %d", name, field_kinds[field].least);
    else
        buffer_printf(&slip, "so the last gap is %d %s%s", count % step, name,
                      count % step == 1 ? "" : "s");
    if (fields[field].unit && is_free_above(expression->pattern, field))
        buffer_printf(&slip, "; for an even pace, write @every %d%c", step, fields[field].unit);
    strings_add(slips, buffer_take(&slip));
}

static void find_both_days(const struct expression *expression, struct strings *slips) {
    const struct pattern *pattern = expression->pattern;
    struct word day = expression->fields[FIELD_DAY], weekday = expression->fields[FIELD_WEEKDAY];
    if (!is_starred(day) && !is_starred(weekday))
        strings_add(
            slips,
            xstrdup("both day fields are set, so the job runs on every day that matches either "
                    "one; for a weekday in a given week, write * and MON#1 or the like"));
    else if (!pattern_has_all(pattern, FIELD_DAY) && !pattern_has_all(pattern, FIELD_WEEKDAY))
        strings_add(
            slips,
            xstrdup("both day fields are set and one begins with *, so the job runs only on days "
                    "that match both; some other schedulers take either"));
}

/* Six fields and a ? are the marks of Quartz, which numbers Sunday 1 and has no weekday 0. */
static void find_quartz_weekday(const struct expression *expression, struct strings *slips) {
    struct word word = expression->fields[FIELD_WEEKDAY];
    if (!expression->fields[FIELD_SECOND].text || !is_only(expression->fields[FIELD_DAY], '?'))
        return;
    for (const char *at = word.text; at < word.text + word.size; at++) {
        bool begins_value = at == word.text || strchr(",-", at[-1]);
        int number;
        if (!begins_value || !scan_number(&at, &number))
            continue;
        if (number > 0) {
            const char *const *names = field_kinds[FIELD_WEEKDAY].value_names;
            strings_add(slips,
                        xasprintf("weekday %d is %s here, but %s in Quartz; names such as MON "
                                  "mean the same in both",
                                  number, names[number % 7], names[number - 1]));
        }
        return;
    }
}

void schedule_find_slips(const struct schedule *schedule, struct strings *slips) {
    if (schedule_text(schedule)[0] == '@')
        return;
    const union meaning meaning = schedule_meaning(schedule);
    struct expression expression = { .pattern = &meaning.pattern };
    size_t count = split_words(schedule_text(schedule), NULL, 0);
    enum field first = count == FIELD_COUNT ? FIELD_SECOND : FIELD_MINUTE;
    (void) split_words(schedule_text(schedule), expression.fields + first, count);

    find_forgotten_stars(&expression, slips);
    for (enum field field = first; field <= FIELD_MONTH; field++)
        find_uneven_step(&expression, field, slips);
    find_both_days(&expression, slips);
    find_quartz_weekday(&expression, slips);
}

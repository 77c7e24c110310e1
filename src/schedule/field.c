/* One field of a cron expression: its lists, ranges, steps and names. */
#include "schedule/pattern.h"
#include "schedule/scan.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <sys/param.h>

enum {
    SHOWN_MAX = 40, /* of a field in a message */
};

static const char *const month_names[] = {
    "January", "February", "March",     "April",   "May",      "June",
    "July",    "August",   "September", "October", "November", "December",
};
static const char *const weekday_names[] = {
    "Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday",
};

const struct field_kind field_kinds[FIELD_COUNT] = {
    [FIELD_SECOND] = { "second", 0, 59, NULL },
    [FIELD_MINUTE] = { "minute", 0, 59, NULL },
    [FIELD_HOUR] = { "hour", 0, 23, NULL },
    [FIELD_DAY] = { "day-of-month", 1, 31, NULL },
    [FIELD_MONTH] = { "month", 1, 12, month_names },
    [FIELD_WEEKDAY] = { "weekday", 0, 6, weekday_names },
};

struct reader {
    struct pattern *pattern;
    enum field field;
    const struct field_kind *kind;
    int most; /* as it may be written: 7 is Sunday too */
    struct word word;
    const char *at;
    struct cause *cause;
};

PRINTF_LIKE(2, 3) static int refuse(const struct reader *reader, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *why = xvasprintf(format, arguments);
    va_end(arguments);
    return cause_set(reader->cause, -EINVAL, "%s field \"%.*s%s\": %s", reader->kind->name,
                     MIN(reader->word.size, SHOWN_MAX), reader->word.text,
                     reader->word.size > SHOWN_MAX ? "..." : "", why);
}

static bool at_end(const struct reader *reader) {
    return reader->at == reader->word.text + reader->word.size;
}

static const char *advice_on(char character) {
    switch (toupper((unsigned char) character)) {
    case 'L':
        return "L and LW stand alone as a day of the month, and a weekday takes L after it, as in "
               "FRIL";
    case 'W':
        return "W follows a single day of the month, as in 15W";
    case '#':
        return "# follows a single weekday, as in MON#2";
    case 'H':
    case '~':
        return "to spread jobs out, give a fixed value and set jitter";
    case ':':
        return "minute and hour are separate fields, so 02:30 is \"30 2 * * *\"";
    case '\\':
        return "a step takes a forward slash, as in */5";
    case '"':
    case '\'':
        return "leave the quotes out";
    default:
        return "write *, a value, a range (1-5), a step (*/2) or a list of those (1,3-5)";
    }
}

static int refuse_character(const struct reader *reader) {
    if (!at_end(reader))
        return refuse(reader, "unexpected \"%c\"; %s", *reader->at, advice_on(*reader->at));
    return refuse(reader, "a value must follow \"%c\", with no space between", reader->at[-1]);
}

static int value_count(const struct field_kind *kind) {
    return kind->most - kind->least + 1;
}

static int refuse_name(const struct reader *reader, size_t size) {
    const struct field_kind *kind = reader->kind;
    CLEANUP(freep) char *typed = xstrndup(reader->at, MIN(size, SHOWN_MAX));
    struct suggestion suggestion = { .typed = typed };
    char short_names[COUNT_OF(month_names)][4];
    for (int i = 0; i < value_count(kind); i++) {
        COPY_TEXT(short_names[i], kind->value_names[i]);
        suggestion_offer(&suggestion, kind->value_names[i]);
        suggestion_offer(&suggestion, short_names[i]);
    }
    if (suggestion.best)
        return refuse(reader, "\"%s\" is not a %s; did you mean %s?", typed, kind->name,
                      suggestion.best);
    return refuse(reader, "\"%s\" is not a %s; use %d-%d or %.3s-%.3s", typed, kind->name,
                  kind->least, reader->most, kind->value_names[0],
                  kind->value_names[value_count(kind) - 1]);
}

static int find_name(const struct field_kind *kind, const char *text, size_t size) {
    for (int i = 0; size >= 3 && i < value_count(kind); i++) {
        const char *name = kind->value_names[i];
        if (strncasecmp(text, name, size) == 0 && (size == 3 || name[size] == '\0'))
            return kind->least + i;
    }
    return -ENOENT;
}

static int read_name(struct reader *reader) {
    size_t size = 0;
    while (isalpha((unsigned char) reader->at[size]))
        size++;
    if (!reader->kind->value_names || size == 0 || toupper((unsigned char) *reader->at) == 'L')
        return refuse_character(reader);
    bool last =
        reader->field == FIELD_WEEKDAY && toupper((unsigned char) reader->at[size - 1]) == 'L';
    int value = find_name(reader->kind, reader->at, size - last);
    if (value < 0)
        return refuse_name(reader, size);
    reader->at += size - last;
    return value;
}

static const char *advice_on_value(enum field field, int value) {
    if (field == FIELD_WEEKDAY && value >= 1970 && value <= 2199)
        return "; there is no field for the year";
    if (field == FIELD_HOUR && value == 24)
        return "; midnight is 0";
    if (field <= FIELD_MINUTE && value == 60)
        return "; counting begins at 0";
    return field == FIELD_DAY && value > 31 ? "; the last day is L" : "";
}

/* Yields the value, or a negative errno. */
static int read_value(struct reader *reader) {
    const char *start = reader->at;
    int value;
    if (!scan_number(&reader->at, &value))
        return read_name(reader);
    if (value < reader->kind->least || value > reader->most)
        return refuse(reader, "%.*s is outside %d-%d%s", (int) MIN(reader->at - start, SHOWN_MAX),
                      start, reader->kind->least, reader->most,
                      advice_on_value(reader->field, value));
    return value;
}

/* A range whose end is below its start wraps round. Weekday 7 wraps to 0 in the same way. */
static void add_range(const struct reader *reader, int first, int last, int step) {
    int count = value_count(reader->kind);
    if (last < first)
        last += count;
    uint64_t bits = 0;
    for (int value = first; value <= last; value += step)
        bits |= bit(value > reader->kind->most ? value - count : value);
    reader->pattern->values[reader->field] |= bits;
}

static int read_step(struct reader *reader, int first, int last) {
    int step = 1;
    if (scan_character(&reader->at, '/') && !scan_between(&reader->at, 1, SCAN_NUMBER_MAX, &step))
        return refuse(reader, "a step of 1 or more must follow \"/\", as in */5");
    add_range(reader, first, last, step);
    return 0;
}

static int read_nth(struct reader *reader, int weekday) {
    int nth;
    if (!scan_between(&reader->at, 1, 5, &nth))
        return refuse(reader, "a number from 1 to 5 must follow \"#\"; the last Friday is FRIL");
    reader->pattern->nth_weekdays |= bit(7 * (nth - 1) + weekday);
    return 0;
}

/* What follows a value. */
static int read_rest(struct reader *reader, int value) {
    if (scan_character(&reader->at, '-')) {
        int last = read_value(reader);
        return last < 0 ? last : read_step(reader, value, last);
    }
    if (reader->field == FIELD_WEEKDAY && scan_character(&reader->at, '#'))
        return read_nth(reader, value % 7);
    if (reader->field == FIELD_WEEKDAY && scan_character(&reader->at, 'L'))
        reader->pattern->last_weekdays |= (uint8_t) bit(value % 7);
    else if (reader->field == FIELD_DAY && scan_character(&reader->at, 'W'))
        reader->pattern->near_workdays |= (uint32_t) bit(value);
    else
        return read_step(reader, value, *reader->at == '/' ? reader->most : value);
    return 0;
}

static int read_item(struct reader *reader) {
    if (scan_character(&reader->at, '*') || scan_character(&reader->at, '?'))
        return read_step(reader, reader->kind->least, reader->kind->most);
    if (reader->field == FIELD_DAY && scan_character(&reader->at, 'L')) {
        if (scan_character(&reader->at, 'W'))
            reader->pattern->last_workday = true;
        else
            reader->pattern->last_day = true;
        return 0;
    }
    int value = read_value(reader);
    return value < 0 ? value : read_rest(reader, value);
}

int pattern_parse_field(struct pattern *pattern, enum field field, struct word word,
                        struct cause *cause) {
    struct reader reader = {
        .pattern = pattern,
        .field = field,
        .kind = &field_kinds[field],
        .most = field_kinds[field].most + (field == FIELD_WEEKDAY),
        .word = word,
        .at = word.text,
        .cause = cause,
    };
    do {
        int r = read_item(&reader);
        if (r < 0)
            return r;
    } while (scan_character(&reader.at, ','));
    return at_end(&reader) ? 0 : refuse_character(&reader);
}

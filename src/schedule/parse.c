/* A whole expression: its zone prefix, then a macro or the fields. */
#include "base/duration.h"
#include "schedule/characters.h"
#include "schedule/pattern.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

enum {
    EXPRESSION_MAX_BYTES = 1024, /* room to list every value of every field */
};

static const struct macro {
    const char *name;
    enum schedule_kind kind;
    const char *fields;
} macros[] = {
    { "@hourly", SCHEDULE_CRON, "0 * * * *" },   { "@daily", SCHEDULE_CRON, "0 0 * * *" },
    { "@midnight", SCHEDULE_CRON, "0 0 * * *" }, { "@weekly", SCHEDULE_CRON, "0 0 * * 0" },
    { "@monthly", SCHEDULE_CRON, "0 0 1 * *" },  { "@yearly", SCHEDULE_CRON, "0 0 1 1 *" },
    { "@annually", SCHEDULE_CRON, "0 0 1 1 *" }, { "@every", SCHEDULE_EVERY, NULL },
    { "@reboot", SCHEDULE_REBOOT, NULL },        { "@manual", SCHEDULE_MANUAL, NULL },
};

/* check_characters has refused the other control characters. */
static bool is_blank(char character) {
    return character != '\0' && character <= ' ';
}

static const char *skip_blanks(const char *text) {
    while (is_blank(*text))
        text++;
    return text;
}

static struct word word_at(const char *text) {
    struct word word = { text, 0 };
    while (text[word.size] > ' ')
        word.size++;
    return word;
}

static const char *after_word(struct word word) {
    return skip_blanks(word.text + word.size);
}

size_t split_words(const char *text, struct word *words, size_t capacity) {
    size_t count = 0;
    for (struct word word = word_at(text); word.size > 0; word = word_at(after_word(word)))
        if (count++ < capacity)
            words[count - 1] = word;
    return count;
}

bool is_starred(struct word word) {
    return word.text[0] == '*' || word.text[0] == '?';
}

static const struct macro *find_macro(struct word name) {
    for (const struct macro *macro = macros; macro < macros + COUNT_OF(macros); macro++)
        if (strncasecmp(name.text, macro->name, (size_t) name.size) == 0 &&
            macro->name[name.size] == '\0')
            return macro;
    return NULL;
}

/* Also for a word that lacks its @. NULL if none is near. */
static const char *likely_macro(struct word word) {
    CLEANUP(freep)
    char *typed = xasprintf("%s%.*s", word.text[0] == '@' ? "" : "@", word.size, word.text);
    struct suggestion suggestion = { .typed = typed };
    for (size_t i = 0; i < COUNT_OF(macros); i++)
        suggestion_offer(&suggestion, macros[i].name);
    return suggestion.best;
}

static int refuse_count(const char *text, size_t count, struct cause *cause) {
    const char *macro = count < 5 ? likely_macro(word_at(text)) : NULL;
    if (macro)
        return cause_set(cause, -EINVAL, "\"%.64s\" is not a schedule; did you mean %s?", text,
                         macro);
    const char *advice = "";
    if (strstr(text, ", ") || strstr(text, " ,"))
        advice = "; a list takes no spaces";
    else if (strstr(text, "**"))
        advice = "; put spaces between them";
    else if (count > FIELD_COUNT)
        advice = "; neither a year nor a command belongs in it";
    return cause_set(cause, -EINVAL,
                     "\"%.64s\" has %zu field%s, but a schedule has five (minute hour day-of-month "
                     "month weekday), or six with seconds first%s",
                     text, count, count == 1 ? "" : "s", advice);
}

/* One form for each meaning, so that hashes and descriptions need not know the others. */
static void simplify(struct pattern *pattern) {
    if (pattern->either_day &&
        (pattern_has_all(pattern, FIELD_DAY) || pattern_has_all(pattern, FIELD_WEEKDAY))) {
        pattern->values[FIELD_DAY] = field_all(FIELD_DAY);
        pattern->values[FIELD_WEEKDAY] = field_all(FIELD_WEEKDAY);
        pattern->either_day = false;
    }
    if (pattern_has_all(pattern, FIELD_DAY)) {
        pattern->near_workdays = 0;
        pattern->last_day = pattern->last_workday = false;
    }
    pattern->nth_weekdays &= ~(pattern->values[FIELD_WEEKDAY] * EVERY_WEEK);
    pattern->last_weekdays &= (uint8_t) ~pattern->values[FIELD_WEEKDAY];
}

static int parse_fields(const char *text, struct pattern *pattern, struct cause *cause) {
    struct word words[1 + FIELD_COUNT] = { { "0", 1 } };
    size_t count = split_words(text, words + 1, FIELD_COUNT);
    if (count != FIELD_COUNT - 1 && count != FIELD_COUNT)
        return refuse_count(text, count, cause);
    const struct word *fields = count == FIELD_COUNT ? words + 1 : words;
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        int r = pattern_parse_field(pattern, field, fields[field], cause);
        if (r < 0 && count == FIELD_COUNT)
            return cause_set(cause, r, "%s (of six fields, the first is seconds)", cause->text);
        if (r < 0)
            return r;
    }
    pattern->wildcard = is_starred(fields[FIELD_MINUTE]) || is_starred(fields[FIELD_HOUR]);
    pattern->either_day = !is_starred(fields[FIELD_DAY]) && !is_starred(fields[FIELD_WEEKDAY]);
    simplify(pattern);

    int64_t reading;
    if (pattern_next_reading(pattern, 0, &reading) < 0)
        return cause_set(
            cause, -EINVAL, "\"%.64s\" never fires: no chosen month has such a day%s", text,
            pattern_has_all(pattern, FIELD_WEEKDAY) ? "; a month's last day is L" : "");
    return 0;
}

static int parse_period(const char *text, int64_t *ret, struct cause *cause) {
    int64_t period_us;
    int r = duration_parse(text, &period_us);
    if (r == -ERANGE)
        return cause_set(cause, -EINVAL, "@every %.64s: the period is over a hundred years", text);
    if (r < 0 || period_us == NEVER)
        return cause_set(cause, -EINVAL,
                         "@every needs a period such as 90s, 5m or 1h30m, not \"%.64s\"", text);
    if (period_us < SECOND_US || period_us % SECOND_US != 0)
        return cause_set(cause, -EINVAL,
                         "@every %.64s: the period must be whole seconds, at least 1s", text);
    *ret = period_us / SECOND_US;
    return 0;
}

static int parse_macro(const char *text, enum schedule_kind *kind, union meaning *meaning,
                       struct cause *cause) {
    struct word name = word_at(text);
    const struct macro *macro = find_macro(name);
    if (!macro) {
        const char *likely = likely_macro(name);
        if (likely)
            return cause_set(cause, -EINVAL, "unknown macro \"%.*s\"; did you mean %s?", name.size,
                             name.text, likely);
        return cause_set(
            cause, -EINVAL,
            "unknown macro \"%.64s\"; use @hourly, @daily, @weekly, @monthly, @yearly, "
            "@every PERIOD, @reboot or @manual",
            name.text);
    }
    *kind = macro->kind;
    const char *rest = after_word(name);
    if (macro->kind == SCHEDULE_EVERY)
        return parse_period(rest, &meaning->period, cause);
    if (*rest != '\0')
        return cause_set(cause, -EINVAL, "nothing may follow %s, but \"%.64s\" does", macro->name,
                         rest);
    return macro->fields ? parse_fields(macro->fields, &meaning->pattern, cause) : 0;
}

static size_t zone_prefix_size(const char *text) {
    if (strncasecmp(text, "TZ=", 3) == 0)
        return 3;
    return strncasecmp(text, "CRON_TZ=", 8) == 0 ? 8 : 0;
}

int schedule_parse(const char *text, struct schedule **ret, struct cause *cause) {
    if (strnlen(text, EXPRESSION_MAX_BYTES + 1) > EXPRESSION_MAX_BYTES)
        return cause_set(cause, -EINVAL, "the schedule is longer than %d bytes",
                         EXPRESSION_MAX_BYTES);
    int r = check_characters(text, cause);
    if (r < 0)
        return r;
    text = skip_blanks(text);
    size_t prefix_size = zone_prefix_size(text);
    struct word zone = prefix_size > 0 ? word_at(text + prefix_size) : (struct word){ text, 0 };
    if (prefix_size > 0 && zone.size == 0)
        return cause_set(cause, -EINVAL, "a time zone must follow %.*s, with no space between",
                         (int) prefix_size, text);
    text = after_word(zone);
    if (*text == '\0')
        return cause_set(cause, -EINVAL,
                         "the schedule is empty; write one such as \"30 2 * * *\" or @daily");

    char trimmed[EXPRESSION_MAX_BYTES + 1];
    for (char *end = stpcpy(trimmed, text); is_blank(end[-1]);)
        *--end = '\0';
    enum schedule_kind kind = SCHEDULE_CRON;
    union meaning meaning = { 0 };
    r = *text == '@' ? parse_macro(trimmed, &kind, &meaning, cause)
                     : parse_fields(trimmed, &meaning.pattern, cause);
    if (r < 0)
        return r;
    *ret = schedule_new(kind, &meaning, trimmed, zone);
    return 0;
}

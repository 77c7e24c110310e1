#include "config/values.h"

#include "base/duration.h"
#include "base/words.h"
#include "config/lines.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LIST_SEPARATORS BLANKS ","

int value_refuse(const struct value *value, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *expected = xvasprintf(format, arguments);
    va_end(arguments);
    if ((value->key->flags & KEY_SECRET) || strlen(value->text) > REPEATED_MAX_BYTES ||
        strpbrk(value->text, "=:"))
        return cause_set(value->cause, -EINVAL, "expected %s", expected);
    return cause_set(value->cause, -EINVAL, "expected %s, not '%s'", expected, value->text);
}

bool value_is(const struct value *value, const char *word) {
    return strcasecmp(value->text, word) == 0;
}

int value_store_text(const struct value *value, void *field) {
    char **text = field;
    free(*text);
    bool is_none = (value->key->flags & KEY_TAKES_NONE) && value_is(value, "none");
    *text = is_none ? NULL : xstrdup(value->text);
    return 0;
}

json_t *value_show_text(UNUSED const struct key *key, const void *field) {
    return json_text(*(char *const *) field);
}

const struct value_type type_text = { value_store_text, value_show_text };

static int parse_name(const struct value *value, void *field) {
    if (!consists_of(value->text, NAME_CHARACTERS) ||
        strlen(value->text) > (size_t) value->key->most)
        return value_refuse(value, "up to %" PRId64 " letters, digits, '_', '.' or '-'",
                            value->key->most);
    return value_store_text(value, field);
}

const struct value_type type_name = { parse_name, value_show_text };

static int parse_user(const struct value *value, void *field) {
    if (*value->text == '-' || strpbrk(value->text, BLANKS ":,/=\"'"))
        return value_refuse(value, "one name or number");
    return value_store_text(value, field);
}

const struct value_type type_user = { parse_user, value_show_text };

static int parse_path(const struct value *value, void *field) {
    if (strchr("~$\"'", *value->text))
        return value_refuse(value, "a plain path (~ and variables are not expanded)");
    return value_store_text(value, field);
}

const struct value_type type_path = { parse_path, value_show_text };

static int parse_directory(const struct value *value, void *field) {
    struct job_options *options = CONTAINER_OF(field, struct job_options, directory);
    options->starts_at_home = value_is(value, "~");
    return options->starts_at_home ? 0 : parse_path(value, field);
}

static json_t *show_directory(UNUSED const struct key *key, const void *field) {
    const struct job_options *options =
        (const void *) ((const char *) field - offsetof(struct job_options, directory));
    return json_text(options->starts_at_home ? "~" : options->directory);
}

const struct value_type type_directory = { parse_directory, show_directory };

static int parse_boolean(const struct value *value, void *field) {
    static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };
    int place = text_lookup(value->text, words, COUNT_OF(words));
    if (place < 0)
        return value_refuse(value, "yes or no");
    *(bool *) field = place % 2 == 1;
    return 0;
}

static json_t *show_boolean(UNUSED const struct key *key, const void *field) {
    return json_boolean(*(const bool *) field);
}

const struct value_type type_boolean = { parse_boolean, show_boolean };

static int parse_integer(const struct value *value, void *field) {
    const struct key *key = value->key;
    int64_t number;
    if (text_to_integer(value->text, key->least, key->most, &number) < 0)
        return value_refuse(value, "a whole number from %" PRId64 " to %" PRId64, key->least,
                            key->most);
    *(int32_t *) field = (int32_t) number;
    return 0;
}

static json_t *show_integer(UNUSED const struct key *key, const void *field) {
    return json_integer(*(const int32_t *) field);
}

const struct value_type type_integer = { parse_integer, show_integer };

static int parse_umask(const struct value *value, void *field) {
    unsigned long mask = strtoul(value->text, NULL, 8);
    if (!consists_of(value->text, "01234567") || mask > 0777)
        return value_refuse(value, "an octal mask such as 027");
    *(uint32_t *) field = (uint32_t) mask;
    return 0;
}

static json_t *show_umask(UNUSED const struct key *key, const void *field) {
    return json_sprintf("%03o", *(const uint32_t *) field);
}

const struct value_type type_umask = { parse_umask, show_umask };

static int parse_duration(const struct value *value, void *field) {
    const struct key *key = value->key;
    bool may_be_endless = key->flags & KEY_TAKES_NONE;
    int64_t span_us;
    int r = duration_parse(value->text, &span_us);
    if (r < 0)
        return value_refuse(value, "%s",
                            r == -ERANGE ? "at most a hundred years"
                                         : "a duration such as 90s, 5m or 1h30m");
    if (span_us == NEVER && !may_be_endless)
        span_us = 0;
    if (span_us < key->least)
        return value_refuse(value, "at least %s%s", duration_format(key->least).text,
                            may_be_endless ? ", or none" : "");
    *(int64_t *) field = span_us;
    return 0;
}

static json_t *show_duration(const struct key *key, const void *field) {
    int64_t span_us = *(const int64_t *) field;
    return json_text(span_us < key->least ? NULL : duration_format(span_us).text);
}

const struct value_type type_duration = { parse_duration, show_duration };

static int parse_timeout(const struct value *value, void *field) {
    struct job_options *options = CONTAINER_OF(field, struct job_options, timeout_us);
    int r = parse_duration(value, field);
    options->timeout_is_set = options->timeout_us != NEVER;
    return r;
}

const struct value_type type_timeout = { parse_timeout, show_duration };

/* "none" could mean at once or never, and a timeout must end the job. */
static int parse_finite(const struct value *value, void *field) {
    return value_is(value, "none") ? value_refuse(value, "a duration such as 10s")
                                   : parse_duration(value, field);
}

const struct value_type type_finite_duration = { parse_finite, show_duration };

/* The place of `word` among the key's words. */
static int find_word(const struct value *value, const char *word) {
    const struct key *key = value->key;
    int place = text_lookup(word, key->words, key->word_count);
    if (place >= 0)
        return place;
    CLEANUP(buffer_free) struct buffer choices = { 0 };
    struct suggestion suggestion = { .typed = word };
    for (size_t i = 0; i < key->word_count; i++) {
        if (!key->words[i])
            continue;
        suggestion_offer(&suggestion, key->words[i]);
        const char *joint = i + 1 == key->word_count ? " or " : ", ";
        buffer_printf(&choices, "%s%s", choices.size > 0 ? joint : "", key->words[i]);
    }
    if (suggestion.best)
        return cause_set(value->cause, -EINVAL, "unknown word '%s'; did you mean '%s'?", word,
                         suggestion.best);
    return value_refuse(value, "%s", choices.data);
}

/* The field is an enum, which the compiler stores as an unsigned. */
static int parse_keyword(const struct value *value, void *field) {
    int place = find_word(value, value->text);
    if (place < 0)
        return place;
    *(unsigned *) field = (unsigned) place;
    return 0;
}

static json_t *show_keyword(const struct key *key, const void *field) {
    return json_text(key->words[*(const unsigned *) field]);
}

const struct value_type type_keyword = { parse_keyword, show_keyword };

/* A bit for each word. */
static int parse_keywords(const struct value *value, void *field) {
    CLEANUP(freep) char *copy = xstrdup(value->text);
    uint32_t bits = 0;
    for (char *rest = copy, *word; (word = strtok_r(rest, LIST_SEPARATORS, &rest));) {
        int place = find_word(value, word);
        if (place < 0)
            return place;
        bits |= UINT32_C(1) << place;
    }
    *(uint32_t *) field = bits;
    return bits != 0 ? 0 : find_word(value, value->text);
}

static json_t *show_keywords(const struct key *key, const void *field) {
    json_t *words = json_array();
    for (size_t i = 0; i < key->word_count; i++)
        if (*(const uint32_t *) field >> i & 1)
            json_array_append_new(words, json_text(key->words[i]));
    return words;
}

const struct value_type type_keywords = { parse_keywords, show_keywords };

static int parse_catch_up(const struct value *value, void *field) {
    size_t size = strcspn(value->text, LIST_SEPARATORS);
    CLEANUP(freep) char *word = xstrndup(value->text, size);
    const char *age = value->text + size + strspn(value->text + size, LIST_SEPARATORS);
    int mode = find_word(value, word);
    if (mode < 0)
        return mode;
    int64_t age_us = NEVER;
    if (*age != '\0' && (mode == CATCH_UP_NONE || duration_parse(age, &age_us) < 0))
        return value_refuse(value, "none, or latest or all with an optional age such as 6h");
    *(struct catch_up *) field = (struct catch_up){ (enum catch_up_mode) mode, age_us };
    return 0;
}

static json_t *show_catch_up(const struct key *key, const void *field) {
    const struct catch_up *catch_up = field;
    const char *mode = key->words[catch_up->mode];
    if (catch_up->max_age_us == NEVER)
        return json_text(mode);
    return json_sprintf("%s %s", mode, duration_format(catch_up->max_age_us).text);
}

const struct value_type type_catch_up = { parse_catch_up, show_catch_up };

static int add_code_range(struct exit_codes *codes, char *range) {
    const char *first_text = strsep(&range, "-");
    int64_t first, last;
    if (text_to_integer(first_text, 0, UINT8_MAX, &first) < 0 ||
        text_to_integer(range ? range : first_text, first, UINT8_MAX, &last) < 0)
        return -EINVAL;
    while (first <= last)
        exit_codes_add(codes, (uint8_t) first++);
    return 0;
}

static int parse_exit_codes(const struct value *value, void *field) {
    CLEANUP(freep) char *copy = xstrdup(value->text);
    struct exit_codes codes = { 0 };
    int r = consists_of(copy, LIST_SEPARATORS) ? -EINVAL : 0;
    for (char *rest = copy, *word; r == 0 && (word = strtok_r(rest, LIST_SEPARATORS, &rest));)
        r = add_code_range(&codes, word);
    if (r < 0)
        return value_refuse(value, "exit codes from 0 to 255, such as '0 3 10-12'");
    *(struct exit_codes *) field = codes;
    return 0;
}

static json_t *show_exit_codes(UNUSED const struct key *key, const void *field) {
    json_t *codes = json_array();
    for (int32_t code = 0; code <= UINT8_MAX; code++)
        if (exit_codes_contain(field, code))
            json_array_append_new(codes, json_integer(code));
    return codes;
}

const struct value_type type_exit_codes = { parse_exit_codes, show_exit_codes };

static int parse_zone(const struct value *value, void *field) {
    if (strstr(value->text, "://") || strchr(value->text, '='))
        return value_refuse(value, "a name such as Europe/Berlin");
    struct zone *zone, **stored = field;
    int r = load_zone(value->load, value->text, &zone, value->cause);
    if (r < 0)
        return r;
    zone_unref(*stored);
    *stored = zone_ref(zone);
    return 0;
}

static json_t *show_zone(UNUSED const struct key *key, const void *field) {
    return json_text(zone_name(*(struct zone *const *) field));
}

const struct value_type type_zone = { parse_zone, show_zone };

static int parse_shell(const struct value *value, void *field) {
    struct strings *words = field;
    strings_free(words);
    if (value_is(value, "none"))
        return 0;
    if (words_split(value->text, words) < 0)
        return cause_set(value->cause, -EINVAL, "a quote is left open");
    if (words->count == 0 || *words->items[0] == '\0')
        return value_refuse(value, "a program, or none");
    if (strcmp(words->items[words->count - 1], "-c") == 0)
        return cause_set(value->cause, -EINVAL, "leave out -c, which hbcron adds");
    return 0;
}

static json_t *show_shell(UNUSED const struct key *key, const void *field) {
    const struct strings *words = field;
    json_t *list = json_array();
    for (size_t i = 0; i < words->count; i++)
        json_array_append_new(list, json_text(words->items[i]));
    return list;
}

const struct value_type type_shell = { parse_shell, show_shell };

static int parse_env(const struct value *value, void *field) {
    CLEANUP(freep) char *copy = xstrdup(value->text);
    char *content = unquoted(copy);
    bool was_quoted = content != copy; /* "NAME=value", as systemd has it */
    const char *name = trim(strsep(&content, "="));
    if (!content || !consists_of(name, NAME_CHARACTERS))
        return value_refuse(value, "NAME=value");
    strings_add(field, xasprintf("%s=%s", name, was_quoted ? content : unquoted(trim(content))));
    return 0;
}

static json_t *show_env(UNUSED const struct key *key, const void *field) {
    const struct strings *env = field;
    json_t *names = json_array();
    for (size_t i = 0; i < env->count; i++)
        json_array_append_new(names, json_bytes(env->items[i], strcspn(env->items[i], "=")));
    return names;
}

const struct value_type type_env = { parse_env, show_env };

#include "config/crontab_line.h"

#include "base/duration.h"
#include "base/words.h"
#include "config/lines.h"
#include "schedule/schedule.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

enum {
    CLASSIC_FIELDS = 5,
    PERIOD_MAX_WORDS = 8,
};

int crontab_split_variable(char *line, struct assignment *ret, struct cause *cause) {
    if (text_starts_with(line, "export") && isblank((unsigned char) line[strlen("export")]))
        return cause_set(cause, -EINVAL, "a crontab sets a variable without 'export'");
    char *equals = line + strcspn(line, BLANKS "=");
    equals += strspn(equals, BLANKS);
    if (*equals != '=')
        return 0;
    *equals = '\0';
    char *name = unquoted(trim(line)), *value = trim(equals + 1);
    if (!consists_of(name, NAME_CHARACTERS))
        return cause_set(cause, -EINVAL, "a variable's name is letters, digits and '_'");
    /* To cron a comment is part of the value; it is cut only where that cannot be meant. */
    static const char *const settings[] = { "CRON_TZ", "MAILTO", "RANDOM_DELAY", "SHELL" };
    char *quote = is_quoted(value) ? NULL : find_closing_quote(value);
    char *comment = quote ? quote + 1 : NULL;
    if (!quote && !is_quoted(value) && text_lookup(name, settings, COUNT_OF(settings)) >= 0)
        comment = find_comment(value, "#");
    if (comment) {
        *comment = '\0';
        value = trim(value);
    }
    if ((*value == '"' || *value == '\'') && !is_quoted(value))
        return cause_set(cause, -EINVAL, "%s: a quote is left open", name);
    bool is_bare = !is_quoted(value);
    *ret = (struct assignment){ name, unquoted(value), is_bare };
    return 1;
}

void crontab_take_word(const char **line, struct buffer *out) {
    size_t size = strcspn(*line, BLANKS);
    buffer_add(out, *line, size);
    *line += size + strspn(*line + size, BLANKS);
}

static void take_field(const char **line, struct buffer *out) {
    buffer_add_text(out, " ");
    crontab_take_word(line, out);
}

/* Takes the most words that make a duration, as in "@every 1h 30m". */
static void take_period(const char **line, struct buffer *out) {
    CLEANUP(buffer_free) struct buffer period = { 0 };
    size_t words = 1;
    const char *rest = *line;
    for (size_t count = 1; count <= PERIOD_MAX_WORDS; count++) {
        take_field(&rest, &period);
        int64_t period_us;
        if (*rest != '\0' && duration_parse(period.data, &period_us) == 0)
            words = count;
    }
    while (words-- > 0)
        take_field(line, out);
}

static bool is_weekday_field(const char *word) {
    CLEANUP(freep) char *text = xasprintf("* * * * %s", word);
    CLEANUP(schedule_unrefp) struct schedule *schedule = NULL;
    return schedule_parse(text, &schedule, &(struct cause){ 0 }) == 0;
}

/* A program may be called 7z or sun. */
static bool is_extra_field(const char *word) {
    return *word != '\0' && strchr("*?" DIGITS, *word) &&
           (consists_of(word, DIGITS "*?/,-") || is_weekday_field(word));
}

static int take_extra_fields(const char **line, struct buffer *out, struct cause *cause) {
    if (!strchr("*?" DIGITS, **line) && !strpbrk(*line, "*?"))
        return 0;
    CLEANUP(buffer_free) struct buffer sixth = { 0 };
    CLEANUP(buffer_free) struct buffer year = { 0 };
    const char *rest = *line;
    crontab_take_word(&rest, &sixth);
    crontab_take_word(&rest, &year);
    bool is_any_year = strcmp(year.data, "*") == 0 || strcmp(year.data, "?") == 0;
    if (!is_extra_field(sixth.data) && !(is_any_year && is_weekday_field(sixth.data)))
        return 0;
    if (!is_extra_field(year.data))
        return cause_set(cause, -EINVAL,
                         "six fields could mean seconds first or the year last, and crontab tools "
                         "disagree; write five, or seven with seconds first and * for the year");
    if (!is_any_year)
        return cause_set(cause, -EINVAL, "of seven fields the last is the year, which must be *");
    buffer_printf(out, " %s", sixth.data);
    *line = rest;
    return 0;
}

int crontab_take_schedule(const char **line, struct buffer *out, struct cause *cause) {
    crontab_take_word(line, out);
    if (strcasecmp(out->data, "@every") == 0)
        take_period(line, out);
    if (*out->data == '@')
        return 0;
    for (int field = 1; field < CLASSIC_FIELDS; field++)
        take_field(line, out);
    return take_extra_fields(line, out, cause);
}

/* Yields what follows the first bare %, or NULL. */
static const char *add_up_to_input(struct buffer *out, const char *text) {
    for (;;) {
        size_t size = strcspn(text, "\\%");
        buffer_add(out, text, size);
        text += size;
        if (*text != '\\')
            return *text == '%' ? text + 1 : NULL;
        if (text[1] == '%' || text[1] == '\\')
            text++;
        buffer_add(out, text++, 1);
    }
}

/* Each further % ends a line, and the last line is ended if need be. */
static void add_input_lines(struct buffer *out, const char *text) {
    while (*text != '\0') {
        CLEANUP(buffer_free) struct buffer line = { 0 };
        buffer_add_text(&line, "");
        for (; *text != '\0' && *text != '%'; text++) {
            text += text[0] == '\\' && text[1] == '%';
            buffer_add(&line, text, 1);
        }
        text += *text == '%';
        buffer_add_text(out, " ");
        words_add_quoted(out, line.data);
    }
}

void crontab_add_command(struct buffer *out, const char *text, const char *shell) {
    CLEANUP(buffer_free) struct buffer command = { 0 };
    while (isspace((unsigned char) *text)) /* as an INI file would drop it, so do we */
        text++;
    const char *input = add_up_to_input(&command, text);
    bool has_input = input && *input != '\0';
    size_t size = command.size;
    while (size > 0 && isspace((unsigned char) command.data[size - 1]))
        size--;
    if (size == 0 || (!has_input && command.data[size - 1] != '\\')) {
        buffer_add(out, command.data, size);
        return;
    }
    /* A shell of its own gives all of the command that input, and hides a last backslash. */
    if (has_input) {
        buffer_add_text(out, "printf '%s\\n'");
        add_input_lines(out, input);
        buffer_add_text(out, " | ");
    }
    buffer_printf(out, "%s -c ", shell);
    words_add_quoted(out, command.data);
}

bool crontab_cuts_command(const char *text) {
    if (!strchr(text, '%'))
        return false;
    CLEANUP(buffer_free) struct buffer command = { 0 };
    CLEANUP(strings_free) struct strings words = { 0 };
    return add_up_to_input(&command, text) && !strstr(command.data, " #") &&
           (text_ends_with(command.data, "+") || words_split(command.data, &words) < 0);
}

static bool is_among(const char *word, size_t size, const char *list) {
    for (const char *at = list; size > 0 && (at = memmem(at, strlen(at), word, size)); at++)
        if (at > list && at[-1] == ' ' && at[size] == ' ')
            return true;
    return false;
}

/* Jobs are named by this, and their history goes by their names: it must never change. */
void crontab_add_program(struct buffer *out, const char *text) {
    static const char separators[] = BLANKS ";&|(){}\"'!";
    while (*(text += strspn(text, separators)) != '\0') {
        size_t size = strcspn(text, separators);
        const char *slash = memrchr(text, '/', size), *word = slash ? slash + 1 : text;
        size_t word_size = (size_t) (text + size - word);
        if (is_among(word, word_size, " cd test [ [[ if command sleep . source umask export ")) {
            text += strcspn(text, ";&|");
        } else if (*text == '-' || memchr(text, '=', size) ||
                   is_among(word, word_size, " then exec env nice nohup sh bash ")) {
            text += size;
        } else {
            buffer_add(out, word, strcspn(word, BLANKS ";&|(){}\"'!<>%"));
            return;
        }
    }
}

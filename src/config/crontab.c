#include "config/crontab.h"

#include "config/crontab_line.h"
#include "config/crontab_place.h"
#include "config/lines.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    VARIABLES_MAX = 1000, /* as cron has it */
    FILE_IN_NAME_MAX = 16,
    PROGRAM_IN_NAME_MAX = 17, /* leaves room for the hash and a number */
};

struct variable {
    char *name, *value;
    char *env; /* as the value of the key `env` */
    uint32_t line;
};

struct reader {
    struct load *load;
    const struct crontab_options *options;
    char *file_name;
    char *owner; /* NULL if there is a user column */
    uint32_t line;
    struct variable *variables;
    size_t variable_count, variable_bytes;
    bool has_faulty_variable;
    struct section section;
    struct strings values; /* that the section's entries point to */
    struct memo names;
};

static struct variable *find_variable(const struct reader *reader, const char *name) {
    for (size_t i = 0; i < reader->variable_count; i++)
        if (strcmp(reader->variables[i].name, name) == 0)
            return &reader->variables[i];
    return NULL;
}

/* Why the variable cannot do what it does under cron, or NULL. */
static const char *why_unusable(const char *name, const char *value) {
    int64_t minutes;
    if (strcmp(name, "SHELL") == 0 &&
        (!consists_of(value, NAME_CHARACTERS "/+@") || strcasecmp(value, "none") == 0))
        return "expected the path of a shell, without options";
    if ((strcmp(name, "CRON_TZ") == 0 || strcmp(name, "TZ") == 0) && strpbrk(value, "*@"))
        return "a variable needs a line of its own, above the jobs";
    if (strcmp(name, "RANDOM_DELAY") == 0 && text_to_integer(value, 0, 1440, &minutes) < 0)
        return "expected a number of minutes, up to 1440";
    return NULL;
}

static const char *find_surprise(const struct assignment *assignment) {
    const char *name = assignment->name, *value = assignment->value;
    if (strcmp(name, "LOGNAME") == 0)
        return "as under cron, it cannot be changed";
    if (strcmp(name, "MAILFROM") == 0 || strcmp(name, "CONTENT_TYPE") == 0)
        return "it reaches the jobs, but does not change their mail";
    if (assignment->is_bare && (strstr(value, " #") || strstr(value, "\t#")))
        return "as under cron, what follows the # is part of the value";
    if (strcmp(name, "PATH") == 0 && strchr(value, '$'))
        return "as under cron, variables in it are not expanded";
    if (find_lookalike(value, 1))
        return "the value begins with a typographic character, which is part of it";
    return NULL;
}

static char *format_env(const char *name, const char *value) {
    bool is_plain = consists_of(value, NAME_CHARACTERS "/:,@=+%");
    return xasprintf(is_plain ? "%s=%s" : "%s=\"%s\"", name, value);
}

static int set_variable(struct reader *reader, const struct assignment *assignment,
                        struct cause *cause) {
    char *name = assignment->name, *value = assignment->value;
    const char *why = why_unusable(name, value);
    if (why)
        return cause_set(cause, -EINVAL, "%s: %s", name, why);
    const char *surprise = find_surprise(assignment);
    if (surprise)
        load_warning(reader->load, reader->line, "%s: %s", name, surprise);
    if (strcmp(name, "LOGNAME") == 0)
        return 0;
    struct variable *variable = find_variable(reader, name);
    size_t bytes = reader->variable_bytes + strlen(name) + strlen(value) -
                   (variable ? strlen(name) + strlen(variable->value) : 0);
    if (bytes > LINE_MAX_BYTES / 2 || (!variable && reader->variable_count == VARIABLES_MAX))
        return cause_set(cause, -E2BIG, "a crontab may have %d variables, of %d bytes in all",
                         VARIABLES_MAX, LINE_MAX_BYTES / 2);
    reader->variable_bytes = bytes;
    if (!variable)
        variable = APPEND(reader->variables, reader->variable_count);
    free(variable->env);
    *variable = (struct variable){ name, value, format_env(name, value), reader->line };
    return 0;
}

static void add(struct reader *reader, const char *key, const char *value, uint32_t line) {
    *APPEND(reader->section.entries, reader->section.entry_count) =
        (struct entry){ key, value, line };
}

/* Takes `value` over. */
static void add_new(struct reader *reader, const char *key, char *value, uint32_t line) {
    strings_add(&reader->values, value);
    add(reader, key, value, line);
}

/* All that [defaults] must not change is written out. */
static void add_meaning_of_cron(struct reader *reader, const struct variable *shell,
                                const char *user) {
    add(reader, "group", "none", reader->line);
    add(reader, "shell", shell ? shell->value : "/bin/sh", reader->line);
    add(reader, "directory", "~", reader->line);
    add(reader, "timeout", "none", reader->line);
    add(reader, "overlap", "allow", reader->line);
    add(reader, "catch_up", "none", reader->line);
    add_new(reader, "env", xasprintf("LOGNAME=%s", user), reader->line);
    if (!shell)
        add(reader, "env", "SHELL=/bin/sh", reader->line);
}

static void add_variables(struct reader *reader, bool mails_only_failure) {
    for (size_t i = 0; i < reader->variable_count; i++)
        add(reader, "env", reader->variables[i].env, reader->variables[i].line);
    const struct variable *zone = find_variable(reader, "CRON_TZ");
    if (zone && *zone->value != '\0')
        add_new(reader, "timezone", xasprintf("\"%s\"", zone->value), zone->line);
    const struct variable *delay = find_variable(reader, "RANDOM_DELAY");
    if (delay)
        add_new(reader, "jitter", xasprintf("%ldm", strtol(delay->value, NULL, 10)), delay->line);
    const struct variable *mail = find_variable(reader, "MAILTO");
    if (mail && *mail->value == '\0') {
        add(reader, "mail_to", "none", mail->line);
    } else if (mail) {
        add_new(reader, "mail_to", xasprintf("\"%s\"", mail->value), mail->line);
        add(reader, "mail_on", mails_only_failure ? "failure" : "output", mail->line);
    }
}

static void add_name_part(struct buffer *name, const char *text, size_t most) {
    size_t start = name->size;
    for (; *text != '\0' && *text != '.' && name->size - start < most; text++)
        if (strchr(LETTERS DIGITS "_", *text) || (*text == '-' && name->size > start))
            buffer_add(name, text, 1);
    if (name->size > start)
        buffer_add_text(name, "-");
}

/* The file, the program and a hash of the line: nothing that other lines can change. */
static char *name_job(struct reader *reader, const char *schedule, const char *user,
                      const char *command) {
    CLEANUP(buffer_free) struct buffer program = { 0 };
    struct buffer name = { 0 };
    crontab_add_program(&program, command);
    add_name_part(&name, reader->file_name, FILE_IN_NAME_MAX);
    add_name_part(&name, program.data ? program.data : "", PROGRAM_IN_NAME_MAX);
    uint64_t hash = hash_text(hash_text(HASH_START, reader->file_name), schedule);
    hash = hash_text(hash_text(hash, reader->owner ? "" : user), command);
    buffer_printf(&name, "%06" PRIx64, (hash ^ hash >> 32) & 0xffffff);

    struct memo_slot *slot = memo_at(&reader->names, name.data);
    if (++slot->uses > 1)
        buffer_printf(&name, "-%u", slot->uses);
    return buffer_take(&name);
}

static int read_job(struct reader *reader, const char *line, struct cause *cause) {
    CLEANUP(buffer_free) struct buffer schedule = { 0 };
    CLEANUP(buffer_free) struct buffer column = { 0 };
    CLEANUP(buffer_free) struct buffer command = { 0 };
    const char *rest = line;
    int r = crontab_take_schedule(&rest, &schedule, cause);
    const char *lookalike = find_lookalike(line, (size_t) (rest - line));
    if (lookalike)
        return cause_set(cause, -EINVAL, "the schedule holds %s; retype it in plain ASCII",
                         lookalike);
    if (r < 0)
        return r;
    if (!reader->owner)
        crontab_take_word(&rest, &column);
    const char *user = reader->owner ? reader->owner : column.data;
    bool mails_only_failure = text_starts_with(rest, "-n ") || text_starts_with(rest, "-n\t");
    if (mails_only_failure)
        rest += 2 + strspn(rest + 2, BLANKS);
    const struct variable *shell = find_variable(reader, "SHELL");
    crontab_add_command(&command, rest, shell ? shell->value : "/bin/sh");
    if (command.size == 0 || *rest == '#')
        return cause_set(cause, -EINVAL, "expected five time fields%s and a command",
                         reader->owner ? "" : ", a user");
    if (command.size + strlen("command = ") > LINE_MAX_BYTES)
        return cause_set(cause, -E2BIG, "the command is longer than %d bytes", LINE_MAX_BYTES);
    if (!consists_of(user, NAME_CHARACTERS "@$"))
        return cause_set(cause, -EINVAL, "expected a user's name before the command");
    if (crontab_cuts_command(rest))
        load_warning(
            reader->load, reader->line,
            "as under cron, the command ends at the first %%; write \\%% for a percent sign");

    CLEANUP(freep) char *name = name_job(reader, schedule.data, user, rest);
    reader->section = (struct section){ .name = name,
                                        .line = reader->line,
                                        .is_faulty = reader->has_faulty_variable,
                                        .is_named_by_content = true,
                                        .entries = reader->section.entries };
    add(reader, "schedule", schedule.data, reader->line);
    add(reader, "command", command.data, reader->line);
    add(reader, "user", user, reader->line);
    add_meaning_of_cron(reader, shell, user);
    if (reader->load->option_bytes_in_file <= OPTIONS_MAX_BYTES) /* else it is refused anyway */
        add_variables(reader, mails_only_failure);
    bool is_good = reader->options->handle(reader->load, &reader->section);
    strings_free(&reader->values);
    return is_good ? 0 : 1;
}

/* Yields 1 for a fault that has been reported. */
static int read_line(struct reader *reader, char *line, struct cause *cause) {
    if (strlen(line) > LINE_MAX_BYTES)
        return cause_set(cause, -E2BIG, "the line is longer than %d bytes", LINE_MAX_BYTES);
    const char *lookalike = find_lookalike(line, strcspn(line, BLANKS "="));
    if (lookalike)
        return cause_set(cause, -EINVAL, "the line holds %s; retype it in plain ASCII", lookalike);
    struct assignment assignment;
    int r = crontab_split_variable(line, &assignment, cause);
    if (r == 0 && !strchr("*?@" DIGITS, *line))
        return cause_set(cause, -EINVAL, "%s",
                         *line == '[' ? "this looks like a job file, which --jobs reads"
                                      : "expected a schedule, NAME=value or a # comment");
    if (r == 0)
        return read_job(reader, line, cause);
    if (r > 0)
        r = set_variable(reader, &assignment, cause);
    if (r < 0) {
        /* They would run with the wrong PATH, zone or target. */
        reader->has_faulty_variable = true;
        size_t size = strlen(cause->text);
        text_copy(cause->text + size, sizeof cause->text - size, "; the jobs below are faulty too");
    }
    return r;
}

void crontab_read(struct load *load, char *text, const struct crontab_options *options) {
    const char *path = load_file(load);
    struct reader reader = {
        .load = load,
        .options = options,
        .file_name = xstrdup(strcmp(path, "-") == 0 ? "crontab" : basename(path)),
        .owner = options->owner ? xstrdup(options->owner)
                                : crontab_owner(path, options->has_user_column),
    };

    struct lines lines = lines_of(text);
    for (char *line; (line = lines_next(&lines));) {
        reader.line = lines.number;
        if (lines.had_escaped_blank) /* as in `cut -d\ `; the space had this place before */
            memcpy(line + strlen(line), " ", sizeof " ");
        CLEANUP(freep) char *whole = options->keep ? xstrdup(line) : NULL;
        struct cause cause;
        int r = *line == '\0' || *line == '#' ? 0 : read_line(&reader, line, &cause);
        if (r < 0)
            load_error(load, reader.line, "%s", cause.text);
        if (whole && (r != 0 || *whole == '#'))
            options->keep(load, whole, r != 0);
    }
    for (size_t i = 0; i < reader.variable_count; i++)
        free(reader.variables[i].env);
    free(reader.variables);
    free(reader.section.entries);
    memo_clear(&reader.names, NULL);
    free(reader.owner);
    free(reader.file_name);
}

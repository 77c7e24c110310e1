#include "cli/flags.h"

#include "cli/table.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum common_flag {
    FLAG_CONFIG,
    FLAG_JOBS,
    FLAG_CRONTAB,
    FLAG_SYSTEM,
    FLAG_STATE_DIR,
    FLAG_HELP,
    FLAG_JSON,
};

static const struct flag common_flags[] = {
    [FLAG_CONFIG] = { "config", 0, "FILE", "read settings from FILE" },
    [FLAG_JOBS] = { "jobs", 0, "FILE|DIR", "read jobs from here; repeatable" },
    [FLAG_CRONTAB] = { "crontab", 0, "FILE", "read jobs from a crontab; repeatable" },
    [FLAG_SYSTEM] = { "system", 0, NULL, "crontabs have a user column" },
    [FLAG_STATE_DIR] = { "state-dir", 0, "DIR", "where the ledger and the socket are" },
    [FLAG_HELP] = { "help", 'h', NULL, "show this help" },
    [FLAG_JSON] = { "json", 0, NULL, "print one JSON document" },
};

enum {
    FIRST_LONG_CODE = 256, /* getopt's code for a long flag is this plus its place in the list */
};

/* The command's own flags, then those that mirror settings, then the common ones. */
struct flag_list {
    struct flag *flags;
    size_t count, own_count;
    struct strings setting_names;
};

static char *replaced(const char *text, char old, char new) {
    char *copy = xstrdup(text);
    for (char *at = copy; (at = strchr(at, old));)
        *at = new;
    return copy;
}

static struct flag_list list_flags(const struct command *command) {
    struct flag_list list = { 0 };
    for (const struct flag *flag = command ? command->flags : NULL; flag && flag->name; flag++)
        *APPEND(list.flags, list.count) = *flag;
    list.own_count = list.count;
    const struct setting_help *help;
    for (size_t i = 0; command && command->has_setting_flags && (help = config_setting_help(i));
         i++) {
        if (!help->argument)
            continue;
        char *name = replaced(help->key, '_', '-');
        strings_add(&list.setting_names, name);
        *APPEND(list.flags, list.count) = (struct flag){ name, 0, help->argument, help->text };
    }
    for (size_t i = 0; i < COUNT_OF(common_flags); i++)
        if (i != FLAG_JSON || (command && command->has_json))
            *APPEND(list.flags, list.count) = common_flags[i];
    return list;
}

static void flag_list_free(struct flag_list *list) {
    free(list->flags);
    strings_free(&list->setting_names);
}

/* Yields 1 for --help. */
static int apply_common(struct invocation *invocation, enum common_flag flag, const char *value) {
    switch (flag) {
    case FLAG_CONFIG:
        invocation->sources.settings_file = value;
        break;
    case FLAG_JOBS:
        strings_add(&invocation->sources.job_paths, xstrdup(value));
        break;
    case FLAG_CRONTAB:
        strings_add(&invocation->sources.crontabs, xstrdup(value));
        break;
    case FLAG_SYSTEM:
        invocation->sources.system_crontabs = true;
        break;
    case FLAG_STATE_DIR:
        invocation->state_dir = value;
        break;
    case FLAG_JSON:
        invocation->json = true;
        break;
    case FLAG_HELP:
        return 1;
    }
    return 0;
}

static int apply(struct invocation *invocation, const struct flag_list *list, size_t place,
                 const char *value) {
    size_t first_common = list->own_count + list->setting_names.count;
    if (place >= first_common)
        return apply_common(invocation, (enum common_flag)(place - first_common), value);
    if (place < list->own_count) {
        invocation->values[place] = value;
        return 0;
    }
    CLEANUP(freep) char *key = replaced(list->flags[place].name, '-', '_');
    strings_add(&invocation->sources.overrides, xasprintf("%s=%s", key, value));
    return 0;
}

static int refuse_flag(const struct invocation *invocation, const struct flag_list *list,
                       const char *word) {
    if (optopt >= FIRST_LONG_CODE) {
        (void) cli_misuse(invocation, "--%s takes no value",
                          list->flags[optopt - FIRST_LONG_CODE].name);
        return -EINVAL;
    }
    CLEANUP(freep)
    char *typed = optopt != 0 ? xasprintf("-%c", optopt) : xstrndup(word, strcspn(word, "="));
    struct suggestion suggestion = { .typed = typed + strspn(typed, "-") };
    for (size_t i = 0; i < list->count; i++)
        suggestion_offer(&suggestion, list->flags[i].name);
    if (suggestion.best)
        (void) cli_misuse(invocation, "unknown flag %s; did you mean --%s?", typed,
                          suggestion.best);
    else
        (void) cli_misuse(invocation, "unknown flag %s", typed);
    return -EINVAL;
}

static int check_argument_count(const struct invocation *invocation) {
    const struct command *command = invocation->command;
    if (invocation->argument_count < command->least_arguments)
        (void) cli_misuse(invocation, "%s needs %s", command->name, command->arguments);
    else if (invocation->argument_count > command->most_arguments)
        (void) cli_misuse(invocation, "unexpected argument '%s'",
                          invocation->arguments[command->most_arguments]);
    else
        return 0;
    return -EINVAL;
}

static size_t place_of(const struct flag_list *list, int code) {
    if (code >= FIRST_LONG_CODE)
        return (size_t) (code - FIRST_LONG_CODE);
    size_t place = 0;
    while (list->flags[place].letter != code)
        place++;
    return place;
}

int flags_parse(struct invocation *invocation, int count, char **words) {
    CLEANUP(flag_list_free) struct flag_list list = list_flags(invocation->command);
    CLEANUP(freep) struct option *options = xcalloc(list.count + 1, sizeof *options);
    CLEANUP(buffer_free) struct buffer letters = { 0 };
    buffer_add_text(&letters, "-:"); /* keeps argv in order, for an upgrade to use again */
    for (size_t i = 0; i < list.count; i++) {
        const struct flag *flag = &list.flags[i];
        options[i] = (struct option){ flag->name, flag->argument ? required_argument : no_argument,
                                      NULL, FIRST_LONG_CODE + (int) i };
        if (flag->letter)
            buffer_printf(&letters, "%c%s", flag->letter, flag->argument ? ":" : "");
    }
    invocation->values = xcalloc(list.own_count, sizeof *invocation->values);

    for (int code, r = 0; (code = getopt_long(count, words, letters.data, options, NULL)) != -1;) {
        if (code == 1)
            *APPEND(invocation->arguments, invocation->argument_count) = optarg;
        else if (code == '?')
            r = refuse_flag(invocation, &list, words[optind - 1]);
        else if (code == ':')
            r = -cli_misuse(invocation, "%s needs a value", words[optind - 1]);
        else
            r = apply(invocation, &list, place_of(&list, code), optarg ? optarg : "");
        if (r != 0)
            return r < 0 ? -EINVAL : r;
    }
    while (optind < count)
        *APPEND(invocation->arguments, invocation->argument_count) = words[optind++];
    return check_argument_count(invocation);
}

void invocation_free(struct invocation *invocation) {
    free(invocation->arguments);
    free(invocation->values);
    strings_free(&invocation->sources.job_paths);
    strings_free(&invocation->sources.crontabs);
    strings_free(&invocation->sources.overrides);
}

void flags_print_help(const struct command *command) {
    CLEANUP(flag_list_free) struct flag_list list = list_flags(command);
    struct table table = { .column_count = 2 };
    for (const struct flag *flag = list.flags; flag < list.flags + list.count; flag++) {
        const char letter[] = { '-', flag->letter, ',', ' ', '\0' };
        table_cell(&table, COLOUR_NONE, "  %s--%s%s%s", flag->letter ? letter : "", flag->name,
                   flag->argument ? " " : "", flag->argument ? flag->argument : "");
        table_cell(&table, COLOUR_NONE, "%s", flag->help);
    }
    table_print(&table);
}

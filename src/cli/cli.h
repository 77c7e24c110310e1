/* What all commands share: how they are described, and what they are given. */
#pragma once

#include "base/json.h"
#include "config/config.h"

enum {
    EXIT_USAGE = 2,
};

struct flag {
    const char *name;     /* without the dashes */
    char letter;          /* or 0 */
    const char *argument; /* its name in the help; NULL if it takes none */
    const char *help;
};

struct invocation {
    const struct command *command;
    char **argv; /* the program's, as it was started */
    char **arguments;
    size_t argument_count;
    struct config_sources sources;
    const char *state_dir; /* as the flag gave it: see cli_state_dir */
    const char **values;   /* by the place in command->flags */
    bool json;
};

struct command {
    const char *name;
    const char *arguments; /* for the help: "[JOB]" */
    size_t least_arguments, most_arguments;
    const char *summary;
    const struct flag *flags; /* ends with a NULL name; may be NULL */
    bool has_json;
    bool has_setting_flags;
    int (*run)(const struct invocation *invocation); /* yields the exit status */
};

/* The value of one of the command's own flags: "" if it takes none, NULL if it was not given. */
const char *cli_flag(const struct invocation *invocation, const char *name);

/* These print to standard error, and yield the exit status that goes with it. */
int cli_fail(const char *format, ...) PRINTF_LIKE(1, 2);
int cli_misuse(const struct invocation *invocation, const char *format, ...) PRINTF_LIKE(2, 3);
/* Says that the job is faulty, or that there is none such and which was probably meant. */
int cli_no_such_job(const struct config *config, const char *name);

/* The state folder, for the caller to free; or NULL, after saying why. */
char *cli_state_dir(const struct invocation *invocation);
/* Prints the document and releases it. */
void cli_print_json(json_t *document);

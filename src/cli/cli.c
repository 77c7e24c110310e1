#include "cli/cli.h"

#include "cli/output.h"
#include "daemon/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *cli_flag(const struct invocation *invocation, const char *name) {
    const struct flag *flags = invocation->command->flags;
    for (size_t i = 0; flags && flags[i].name; i++)
        if (strcmp(flags[i].name, name) == 0)
            return invocation->values[i];
    return NULL;
}

PRINTF_LIKE(1, 0) static void complain(const char *format, va_list arguments) {
    CLEANUP(freep) char *message = xvasprintf(format, arguments);
    (void) fflush(stdout);
    log_say(LEVEL_ERROR, "command.failed", NULL, "%s", message);
}

int cli_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    return EXIT_FAILURE;
}

int cli_misuse(const struct invocation *invocation, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    const struct command *command = invocation->command;
    fprintf(stderr, "Try 'hbcron %s%s--help'.\n", command ? command->name : "", command ? " " : "");
    return EXIT_USAGE;
}

int cli_no_such_job(const struct config *config, const char *name) {
    CLEANUP(freep) char *why = status_why_no_job(config, name);
    bool may_lack_sudo = geteuid() != 0 && config->job_count == 0 && config->error_count == 0;
    return cli_fail("%s%s", why, may_lack_sudo ? "; for the system's, use sudo" : "");
}

char *cli_state_dir(const struct invocation *invocation) {
    if (invocation->state_dir)
        return xstrdup(invocation->state_dir);
    char *folder = NULL;
    struct cause cause;
    if (config_default_state_dir(&folder, &cause) < 0)
        (void) cli_fail("%s", cause.text);
    return folder;
}

void cli_print_json(json_t *document) {
    output_json(document, JSON_INDENT(2));
    putchar('\n');
    json_decref(document);
}

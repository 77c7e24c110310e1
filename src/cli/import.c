#include "cli/commands.h"

#include <stdio.h>
#include <stdlib.h>

static int run_import(const struct invocation *invocation) {
    const char *owner = cli_flag(invocation, "user");
    bool is_system = invocation->sources.system_crontabs;
    if (owner && is_system)
        return cli_misuse(invocation, "--user and --system exclude each other");
    CLEANUP(config_freep)
    struct config *result = config_import(invocation->arguments[0], is_system, owner, stdout);
    (void) fflush(stdout);
    for (size_t i = 0; i < result->problem_count; i++) {
        CLEANUP(freep) char *text = problem_format(&result->problems[i]);
        log_say(result->problems[i].is_error ? LEVEL_ERROR : LEVEL_WARNING, "config.error", NULL,
                "%s", text);
    }
    if (result->error_count > 0)
        return cli_fail("the import is not complete");
    fputs("hbcron: cron still runs the original. Remove it there when you install these jobs,\n"
          "or each will run twice.\n",
          stderr);
    return EXIT_SUCCESS;
}

const struct command command_import = {
    .name = "import",
    .arguments = "FILE",
    .least_arguments = 1,
    .most_arguments = 1,
    .summary = "print a crontab as a job file",
    .flags = (const struct flag[]){ { "user", 0, "NAME", "whose personal crontab it is" }, { 0 } },
    .run = run_import,
};

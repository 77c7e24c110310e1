#include "cli/commands.h"
#include "cli/output.h"
#include "daemon/internal.h"

#include <stdio.h>
#include <stdlib.h>

static int run_import(const struct invocation *invocation) {
    const char *owner = cli_flag(invocation, "user");
    bool is_system = invocation->sources.system_crontabs;
    if (owner && is_system)
        return cli_misuse(invocation, "--user and --system exclude each other");
    CLEANUP(freep) char *text = NULL;
    size_t size;
    FILE *out = must(open_memstream(&text, &size));
    CLEANUP(config_freep)
    struct config *result = config_import(invocation->arguments[0], is_system, owner, out);
    if (fclose(out) != 0)
        abort(); /* out of memory */
    output_print(stdout, text, size);
    log_problems(result);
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

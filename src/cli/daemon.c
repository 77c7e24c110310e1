#include "daemon/daemon.h"
#include "cli/commands.h"

#include <stdlib.h>

static int run(const struct invocation *invocation) {
    CLEANUP(freep) char *state_dir = cli_state_dir(invocation);
    if (!state_dir)
        return EXIT_FAILURE;
    struct config_sources sources = invocation->sources;
    sources.runs_jobs = true;
    return daemon_run(&(struct daemon_setup){ &sources, state_dir, invocation->argv });
}

const struct command command_daemon = {
    .name = "daemon",
    .summary = "run the jobs, in the foreground",
    .has_setting_flags = true,
    .run = run,
};

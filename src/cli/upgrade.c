#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/table.h"

static int run(const struct invocation *invocation) {
    CLEANUP(json_decrefp) json_t *reply = NULL;
    int status = remote_call(invocation, json_pack("{ss}", "command", "upgrade"), &reply);
    if (status == 0)
        print_line(COLOUR_NONE, "The daemon now runs hbcron %s.", json_get_text(reply, "version"));
    return status;
}

const struct command command_upgrade = {
    .name = "upgrade",
    .summary = "make the daemon become the new binary, keeping its jobs",
    .run = run,
};

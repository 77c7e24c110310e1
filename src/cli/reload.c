#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/status_parts.h"
#include "cli/table.h"

#include <inttypes.h>

static int run(const struct invocation *invocation) {
    CLEANUP(json_decrefp) json_t *reply = NULL;
    int status = remote_call(invocation, json_pack("{ss}", "command", "reload"), &reply);
    if (status != 0)
        return status;
    int64_t jobs = json_get_integer(reply, "jobs"), errors = json_get_integer(reply, "errors");
    (void) json_object_del(reply, "done");
    if (invocation->json) {
        cli_print_json(json_incref(reply));
    } else {
        print_problems(json_object_get(reply, "problems"));
        print_line(COLOUR_NONE, "Reloaded: %" PRId64 " job%s%s.", jobs, plural((size_t) jobs),
                   errors > 0 ? "; what is faulty keeps its last good definition, if it has one"
                              : "");
    }
    return errors > 0;
}

const struct command command_reload = {
    .name = "reload",
    .summary = "make the daemon read its files again, and show any problems",
    .has_json = true,
    .run = run,
};

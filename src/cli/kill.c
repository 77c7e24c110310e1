#include "cli/commands.h"
#include "cli/remote.h"
#include "cli/shared.h"

#include <inttypes.h>

static int run(const struct invocation *invocation) {
    const char *job = invocation->arguments[0];
    CLEANUP(json_decrefp) json_t *reply = NULL;
    CLEANUP(freep) char *cluster = NULL;
    struct cause cause;
    if (shared_find(invocation, job, &cluster, &cause) < 0)
        return cli_fail("%s", cause.text);
    int status =
        cluster
            ? shared_ask(cluster, job, json_pack("{ss}", "ask", "kill"), &reply)
            : remote_call(invocation, json_pack("{ssso}", "command", "kill", "job", json_text(job)),
                          &reply);
    if (status != 0)
        return status;
    int64_t count = json_get_integer(reply, "count");
    if (count == 0)
        return cli_fail("%s has no run to kill", job);
    print_line(COLOUR_NONE, "Stopping %" PRId64 " run%s of %s.", count, plural((size_t) count),
               job);
    return 0;
}

const struct command command_kill = {
    .name = "kill",
    .arguments = "JOB",
    .least_arguments = 1,
    .most_arguments = 1,
    .summary = "end a job's runs, and cancel their retries",
    .run = run,
};

#include "cli/commands.h"
#include "cli/runner.h"

static int run(const struct invocation *invocation) {
    CLEANUP(runner_close) struct runner runner = { .fd = -1 };
    int status = runner_open(&runner, invocation);
    runner.is_quiet = invocation->json;
    if (status == 0)
        status = runner_run(&runner, NULL);
    if (status != 0)
        return status;
    if (invocation->json)
        cli_print_json(json_incref(json_object_get(runner.outcome, "event")));
    status = (int) json_get_integer(runner.outcome, "status");
    log_drain(status == 0);
    if (status == 0 && (runner.has_lost_output || log_raw_has_failed()))
        return cli_fail("the run succeeded, but its output here is not whole");
    return status;
}

const struct command command_run = {
    .name = "run",
    .arguments = "JOB",
    .least_arguments = 1,
    .most_arguments = 1,
    .summary = "run a job now, show its output and exit with its status",
    .has_json = true,
    .run = run,
};

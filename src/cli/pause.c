/* pause, and resume, which is a pause that is over. */
#include "base/duration.h"
#include "cli/commands.h"
#include "cli/runner.h"
#include "cli/shared.h"

static int pause_until(const struct invocation *invocation, int64_t until_us) {
    const char *job = invocation->arguments[0];
    CLEANUP(freep) char *cluster = NULL;
    struct cause cause;
    if (shared_find(invocation, job, &cluster, &cause) < 0)
        return cli_fail("%s", cause.text);
    CLEANUP(json_decrefp) json_t *answer = NULL;
    if (cluster)
        return shared_ask(cluster, job,
                          json_pack("{sssI}", "ask", "pause", "until_us", (json_int_t) until_us),
                          &answer);
    CLEANUP(runner_close) struct runner runner = { .fd = -1 };
    int status = runner_open(&runner, invocation);
    return status != 0 ? status : runner_pause(&runner, until_us);
}

static int run_pause(const struct invocation *invocation) {
    const char *job = invocation->arguments[0], *span = cli_flag(invocation, "for");
    int64_t span_us = NEVER;
    if (span && (duration_parse(span, &span_us) < 0 || span_us == 0))
        return cli_misuse(invocation, "--for takes a duration, such as 30m or 2h, not '%s'", span);
    int status = pause_until(invocation, time_after(clock_wall_us(), span_us));
    if (status == 0 && span_us == NEVER)
        print_line(COLOUR_NONE, "%s is paused until 'hbcron resume %s'.", job, job);
    else if (status == 0)
        print_line(COLOUR_NONE, "%s is paused for %s.", job, duration_format(span_us).text);
    return status;
}

static int run_resume(const struct invocation *invocation) {
    int status = pause_until(invocation, 0);
    if (status == 0)
        print_line(COLOUR_NONE, "%s is not paused.", invocation->arguments[0]);
    return status;
}

const struct command command_pause = {
    .name = "pause",
    .arguments = "JOB",
    .least_arguments = 1,
    .most_arguments = 1,
    .summary = "schedule no more runs of a job",
    .flags =
        (const struct flag[]){
            { "for", 0, "DURATION", "resume by itself after this long" },
            { 0 },
        },
    .run = run_pause,
};

const struct command command_resume = {
    .name = "resume",
    .arguments = "JOB",
    .least_arguments = 1,
    .most_arguments = 1,
    .summary = "schedule a paused job again, from now",
    .run = run_resume,
};

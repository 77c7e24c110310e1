/* What follows a result. */
#include "scheduler/internal.h"

#define MAIL_TIMEOUT_US (10 * MINUTE_US)

static bool wants_mail(const struct run *run) {
    const struct job_options *options = run->job->options;
    switch (options->mail_on) {
    case MAIL_ON_FAILURE:
        return options->mail_to && run->record.result != RESULT_SUCCESS;
    case MAIL_ON_OUTPUT:
        return options->mail_to && run->has_output;
    case MAIL_ON_ALWAYS:
        break;
    }
    return options->mail_to;
}

/* Hooks follow the durable result, so a crash can lose one but never run two. */
bool hooks_start(const struct scheduler *scheduler, const struct run *run) {
    const struct job_options *options = run->job->options;
    struct action spawn = {
        .kind = ACTION_SPAWN,
        .role = CHILD_HOOK,
        .text = run->record.result == RESULT_SUCCESS ? options->on_success : options->on_failure,
        .timeout_us = options->timeout_us,
    };
    if (record_is_stale(&run->record)) /* it may have had its hook */
        spawn.text = NULL;
    bool mails = wants_mail(run);
    if (spawn.text)
        run_act(scheduler, run, spawn);
    if (mails)
        run_act(scheduler, run,
                (struct action){
                    .kind = ACTION_SPAWN, .role = CHILD_MAIL, .timeout_us = MAIL_TIMEOUT_US });
    return spawn.text || mails;
}

/* What a person asks of a job, with the answer in words. */
#include "engine/internal.h"

#include <errno.h>

int engine_run(struct engine *engine, const struct run_request *request, sd_id128_t *ret,
               struct cause *cause) {
    int r = scheduler_run(engine->scheduler, request, engine_now(), ret);
    if (r == -EBUSY)
        return cause_set(cause, r,
                         "%s is still running, and its overlap setting allows no other run; "
                         "'hbcron kill %s' ends it",
                         request->name, request->name);
    if (r == -ERANGE)
        return cause_set(cause, r, "%s is still for the schedule to run or miss",
                         time_format(request->scheduled, 0).text);
    return r < 0 ? cause_set(cause, r, "job '%s' has been removed", request->name) : 0;
}

int engine_pause(struct engine *engine, const char *name, int64_t until_us, struct cause *cause) {
    const struct job *job = config_find_job(engine->config, name);
    if (job && job_is_shared(job))
        return cause_set(cause, -EINVAL, "%s is a cluster job, and only the cluster can pause it",
                         name);
    engine_notice_exits(engine);
    int r = scheduler_pause(engine->scheduler, name, until_us, engine_now());
    if (r < 0)
        return cause_set(cause, r, "job '%s' has been removed", name);
    commit_now(engine);
    const char *change = until_us == 0 ? "resumed" : "paused";
    log_say(LEVEL_INFO, until_us == 0 ? "job.resumed" : "job.paused", name, "%s", change);
    if (engine->ledger_is_failing)
        return cause_set(cause, -EIO, "%s is %s, but a restart would forget it: %s", name, change,
                         engine->ledger_error.text);
    return 0;
}

int engine_kill(struct engine *engine, const char *name) {
    int count = scheduler_kill(engine->scheduler, name, engine_now());
    return count < 0 ? 0 : count;
}

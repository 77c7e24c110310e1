/* Acting on a job: through the daemon if one runs, and otherwise with an engine of our own. The
 * functions yield the exit status, after saying what went wrong. */
#pragma once

#include "cli/cli.h"

struct runner {
    const struct invocation *invocation;
    const char *job;
    bool is_quiet; /* shows no output */
    bool has_lost_output;
    char *state_dir;
    int fd;            /* an unused connection, the lock, or -1 */
    struct solo *solo; /* NULL with a daemon */
    json_t *outcome;   /* of the last run: status_of_event */
};

/* For the job that the first argument names. Close it even after a failure. */
int runner_open(struct runner *runner, const struct invocation *invocation);
/* Also fit for CLEANUP. */
void runner_close(struct runner *runner);

/* Runs it now or, with `scheduled`, for that occurrence. 0 means that there is an outcome. */
int runner_run(struct runner *runner, const int64_t *scheduled);
int runner_pause(struct runner *runner, int64_t until_us);

/* What passes between the scheduler, which wants children, and process/, which has them. */
#pragma once

#include "model/run.h"

enum child_role {
    CHILD_STEP,
    CHILD_HOOK, /* on_success or on_failure */
    CHILD_MAIL,
};
extern const char *const child_role_names[CHILD_MAIL + 1]; /* a step has none */

/* How a child ended. */
struct child_exit {
    int32_t exit_code; /* -1 if there is none */
    int32_t signal;    /* 0 if there is none */
    bool timed_out;
    bool stopped; /* signalled by us, on request or for its timeout, before it had exited */
    int64_t duration_us, cpu_us, max_rss_kb;
    char error[DETAIL_MAX + 1]; /* if it could not start: which call failed, and why */
};

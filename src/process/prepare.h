/* The new process, from its birth to exec. */
#pragma once

#include "process/borrow.h"
#include "process/origin.h"
#include "process/process.h"
#include "process/roster.h"

enum {
    REPORT_FD = 3,
    EXIT_NOT_STARTED = 127,
};

struct plan {
    const struct origin *origin;
    const struct spawn_request *request;
    const char *directory, *env_file;
    struct strings marks;
    bool may_hang;         /* before its exec, so it must be forked */
    struct roster *roster; /* its batch's, or NULL */
    struct cause cause;

    /* All that the exec needs. It is the plan's own, since a borrowing child outlives the request.
     */
    struct strings arguments, environment;
    int64_t start_us;       /* steady; 0 for at once */
    struct strings paths;   /* where the program may be */
    int fds[REPORT_FD + 1]; /* what becomes 0, 1, 2 and REPORT_FD */
};

/* What a child writes to REPORT_FD if it cannot start. It may cross an upgrade. */
struct start_report {
    int32_t pid;
    char error[200];
};

/* Chooses how the child is made, and does for it beforehand what it then cannot do itself. */
void plan_complete(struct plan *plan);
/* Runs in the child; `loan` is NULL if that was forked. Returns only if it could not start, with
 * the exit code. */
int plan_carry_out(struct loan *loan, void *argument);

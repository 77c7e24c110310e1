/* The new process, from its birth to exec. */
#pragma once

#include "process/origin.h"
#include "process/process.h"

enum {
    REPORT_FD = 3,
    EXIT_NOT_STARTED = 127,
};

struct plan {
    const struct origin *origin;
    const struct spawn_request *request;
    const char *directory, *env_file;
    struct strings arguments, marks;
    struct strings environment; /* borrows its strings */
    int fds[REPORT_FD + 1];     /* what becomes 0, 1, 2 and REPORT_FD */
    bool forks;                 /* otherwise the child borrows our memory, and we wait for it */
    struct cause *cause;
};

/* What a forked child writes to REPORT_FD if it cannot start. It may cross an upgrade. */
struct start_report {
    int32_t pid;
    char error[200];
};

/* Chooses how the child is made, and does for it beforehand what it then cannot do itself. */
void plan_complete(struct plan *plan);
/* Runs in the child, on a plan. Returns only if it could not start, with the exit code. */
int plan_carry_out(void *argument);

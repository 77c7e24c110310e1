/* Starting and stopping a contender. */
#pragma once

#include "bench/jobs.h"
#include "bench/system.h"

struct runner {
    enum contender who;
    pid_t pid;
    double start_ms; /* until it had planned its jobs and had nothing left to do */
};

/* On the jobs last written for it. */
struct runner runner_launch(enum contender who, const struct workload *workload);
/* Writes the jobs and clears the stamps first. */
struct runner runner_start(enum contender who, const struct workload *workload);
void runner_stop(const struct runner *runner);

/* Whether it takes part, and can run such jobs. */
bool runner_fits(enum contender who, const struct workload *workload);

/* A command line for hbcron on the section's files. */
char *hbcron_line(const char *arguments);
/* The median time of such a command, which must succeed. */
double hbcron_time(const char *arguments);
void hbcron_forget_state(void);

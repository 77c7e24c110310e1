/* Makes up jobs, and does to them whatever operators, disks, clocks and networks can do. */
#pragma once

#include "scheduler/world.h"

struct climate {
    const char *const *schedules; /* ends in NULL */
    int64_t period_us;            /* about that of the schedules; it scales all other times */
    int64_t span_us;
    int64_t turns_per_mishap;
    size_t hosts;
};

/* With several hosts, the first jobs are shared. */
enum {
    SHARED_JOBS = 3,
};

/* Runs a new world for the climate's span, then lets every run end. */
void chaos_run(struct world *world, const struct climate *climate);

/* Jobs that are all due at one instant. */
#pragma once

#include "bench/report.h"
#include "bench/runner.h"

struct bursts {
    struct measure last_start, faults; /* faults are runs lost or doubled */
    struct samples unrecorded;         /* hbcron's runs with no success in the ledger */
    struct samples untold;             /* and with none at the monitor, if they have one */
};

/* Sets `due_at` to an instant soon after the contender is ready, and waits for the jobs. */
struct runner burst_begin(enum contender who, struct workload *workload);
/* One round. `keys`, if the workload has any, name a monitor. */
void burst_round(enum contender who, struct workload workload, struct bursts *bursts);
/* Rounds in which all contenders that fit take turns. */
struct bursts burst_rounds(struct workload workload, int rounds);

/* The row of times, another if any contender had faults, and the target that hbcron has none. */
void burst_report(const char *label, const struct bursts *bursts);

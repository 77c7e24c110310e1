/* Making and reading the section's ledger, through the daemon's own code. */
#pragma once

#include "bench/bench.h"
#include "bench/samples.h"
#include "store/history.h"

/* Records the hourly runs `first` to `end` - 1 of each of the first idle jobs, with the default
 * keep_runs. Some fail, and many print. No daemon may be running. */
void ledger_fill(size_t job_count, int first, int end);
/* Moves every cursor back, as if the daemon had been down for that long. */
void ledger_age(int64_t seconds);

/* How many runs have ever had that result. */
size_t ledger_count(enum result result);
/* The CPU time of each successful run's children. */
struct samples ledger_cpu_ms(void);
struct short_text ledger_newest_run_id(void);
/* Of the whole state folder. */
double ledger_size_mib(void);

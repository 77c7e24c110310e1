/* Holds the ledger against what per-second jobs themselves wrote down. */
#pragma once

#include "support/instance.h"

/* Writes jobs.d/NAME.ini: a per-second job with `keys` added, which notes each run in out/NAME. */
void write_ticker(const char *name, const char *keys);
size_t count_ticks(const char *name);
/* Waits for `count` more runs. */
void wait_for_ticks(const char *name, size_t count);

/* The rows of `history --json` that match a pattern, newest first. */
json_t *history_rows(const char *job, const char *pattern);

struct audit {
    int64_t succeeded, interrupted, interrupted_after_running, caught_up;
    int64_t overlapped, in_downtime, unrecorded; /* missed occurrences */
};
/* Fails the test unless each second from the job's first to its last has exactly one result, none
 * ran twice, each success ran, and whatever ran is in the ledger. The daemon must be down. */
void audit_ticker(const char *name, struct audit *totals);

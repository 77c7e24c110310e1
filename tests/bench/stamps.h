/* When the jobs say that they started. */
#pragma once

#include "bench/bench.h"
#include "bench/samples.h"

/* The command of the job with that number. It lasts until the next call. */
const char *stamp_command(size_t number);

void stamps_clear(void);
size_t stamps_count(void);
/* Waits for `count` stamps, or until none has come for five seconds. */
void stamps_await(size_t count);

/* Of the jobs numbered below `job_count`. */
struct starts {
    double last_ms;       /* from `since_us` to the last job's first start; NAN if none started */
    double lost, doubled; /* jobs with no stamp, and with several */
};
struct starts stamps_starts(size_t job_count, int64_t since_us);

/* For one job that is due every second: the lateness of `count` ticks from `first_us` on. A tick
 * is matched with the next stamp, so one that was skipped counts as a second late. */
void stamps_add_lateness(struct samples *lateness, int64_t first_us, int count);

/* Sample events and jobs, for the tests that need no daemon. */
#pragma once

#include "heartbeat/ping.h"
#include "support/suite.h"

#define RUN_ID "01000000-0000-4000-8000-000000000000"

enum sample {
    START,
    SUCCESS,
    SUCCESS_CODE_3, /* by success_codes */
    EXIT_3,
    EXIT_0_UNWANTED, /* by success_codes */
    SIGNAL_9,
    TIMEOUT_EXIT_0,
    KILLED_EXIT_0,
    INTERRUPTED,
    MISSED,
};

/* The row of an event of the job "backup". Run 1 has RUN_ID, and a run takes 1.5 s. */
json_t *sample_row(enum sample sample, uint16_t run);
/* The job "backup". `options` may be NULL for the defaults, and is taken over. */
struct job *sample_job(const char *schedule, const char *zone, struct job_options *options);

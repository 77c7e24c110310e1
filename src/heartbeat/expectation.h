/* When a monitor should expect a job, for the services that can be told. */
#pragma once

#include "model/job.h"

enum {
    EXPECTATION_MAX_SECONDS = 365 * 24 * 3600,
    CRON_TEXT_MAX = 100, /* Healthchecks' limit */
};

struct expectation {
    char cron[CRON_TEXT_MAX + 1]; /* empty if only the gap can say it */
    char zone[ZONE_NAME_MAX + 1];
    int64_t gap, grace; /* in seconds, from a minute to a year */
};

struct expectation expectation_of(const struct job *job, int64_t now);
/* The same, but by the gap alone. */
struct expectation expectation_by_gap(const struct job *job, int64_t now);
/* Cheap; differs when the jobs' expectations do. */
uint64_t expectation_hash(const struct job *job);

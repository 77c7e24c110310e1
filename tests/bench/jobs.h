/* The same jobs, written in each contender's form. */
#pragma once

#include "bench/bench.h"

#define IDLE_JOBS 10000
#define BURST_JOBS 1000

struct workload {
    size_t idle_count; /* varied jobs, none of which is due within the hour */
    size_t due_count;  /* jobs that run `stamp`, numbered from 0 */
    int64_t due_at;    /* the second when they do; 0 for every second */
    bool no_shell;
    const char *user; /* for hbcron, the floor and cron */

    /* For hbcron alone. */
    const char *keys;      /* lines for each due job */
    const char *more_jobs; /* a whole INI file */
    const char *flags;     /* of `hbcron daemon` */
    bool slow_sync, discard_log;
    bool may_never_rest; /* so its start is not waited for */
};

/* Replaces etc/jobs.d for hbcron, ../cron.d for cron, and NAME.list for the others. */
void jobs_write(enum contender who, const struct workload *workload);
/* The idle jobs as a personal crontab. */
void jobs_write_crontab(const char *path, size_t count);

struct short_text idle_job_name(size_t number);
/* The same seed gives the same well-mixed number. */
uint64_t scramble(uint64_t seed);

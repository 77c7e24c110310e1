/* What the soak's load and its audit agree on. */
#pragma once

#include "model/run.h"

enum {
    ROUND_SECONDS = 10,
    BUSY_SECONDS = 8, /* of each round; in the rest the daemon is measured at ease */
};
#define SOAK_SCHEDULE "0-7,10-17,20-27,30-37,40-47,50-57 * * * * *"

/* Each run begins by adding such a line to the file "starts". */
#define RECORD_COMMAND "echo $HBCRON_JOB $HBCRON_SCHEDULED_EPOCH >> starts"
#define RECORD_BYTES (sizeof "j00000 1800000000\n" - 1)
#define JOB_NAME_FORMAT "j%05zu"

struct kind {
    const char *name;
    const char *command, *keys;
    enum result result;
    bool is_watched;
};
const struct kind *kind_of(size_t job);

struct soak {
    size_t job_count;
    int64_t began, ended;            /* no occurrence lies outside these */
    int64_t owed_from, owed_through; /* and each between these must have been decided */
    const char *log_file;
};

/* Holds the jobs' own records, the log and the ledger against each other and the schedule. */
void audit(const struct soak *soak);

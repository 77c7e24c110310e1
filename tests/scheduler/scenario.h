/* A world without chance: a script says what is done to it, and a story says what must come of it.
 * The daemon starts at ORIGIN, and the checker watches throughout.
 *
 * A script is "SECOND [HOST] VERB [JOB] [NUMBER]; ...", in steady time, and ends with the verb
 * `end`. A story has a line for each event, in seconds of wall time from ORIGIN:
 *
 *   20 a@10                  job a's run for second 10 starts; then its trigger, attempt and step
 *                            (catch_up #2 .3), where they are not the usual
 *   21 a@10 success          a result, `retrying`, a hook or `mail`
 *   40 a@20..40 overlap 3    a missed stretch, with its count; "+" if it has only grown
 *
 * A child prints something if its exit code is above 1. If there are several hosts they are A, B
 * and C, each line names one, and its time is the database's. */
#pragma once

#include "scheduler/world.h"

struct scenario {
    const char *about;
    struct job_spec jobs[3], edits[3]; /* the verb `edit` writes a job's second form */
    uint32_t max_running, hosts;
    const char *script, *story;
};

void scenario_check(const struct scenario *scenario);

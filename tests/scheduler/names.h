/* Simulated jobs and runs have small numbers, so that tables can be arrays. */
#pragma once

#include "scheduler/scheduler.h"

enum {
    JOBS_MAX = 5,
    HOSTS_MAX = 3,
};

static inline const char *job_name(size_t job) {
    static const char names[JOBS_MAX][2] = { "a", "b", "c", "d", "e" };
    return names[job];
}

static inline size_t job_number(const char *name) {
    return (size_t) (name[0] - 'a');
}

static inline char lock_letter(const char *lock) {
    return (char) (lock ? lock[0] : 0);
}

static inline sd_id128_t run_id(uint64_t number) {
    return (sd_id128_t){ .qwords = { number } };
}

static inline uint64_t run_number(const struct run_record *run) {
    return run->id.qwords[0];
}

/* Counting a job's occurrences between two times, in work that does not grow with the distance. */
#pragma once

#include "model/job.h"

enum {
    SPAN_COUNT_MAX = 1000,
};

struct span {
    int64_t first, last; /* meaningless if the count is 0 */
    int64_t count;
    bool count_is_lower_bound;
};

/* NEVER if there is none. */
int64_t occurrence_after(const struct job *job, int64_t after);

/* The occurrences after `after`, up to and including `until`. */
struct span span_between(const struct job *job, int64_t after, int64_t until);
/* The newest `most` of those. */
struct span span_newest(const struct job *job, int64_t after, int64_t until, int64_t most);

#include "scheduler/span.h"

#include "base/clock.h"

int64_t occurrence_after(const struct job *job, int64_t after) {
    int64_t next;
    return schedule_next(job->schedule, job->options->zone, after, &next) < 0 ? NEVER : next;
}

struct span span_between(const struct job *job, int64_t after, int64_t until) {
    struct span span = { .first = occurrence_after(job, after) };
    for (int64_t next = span.first; next <= until; next = occurrence_after(job, next)) {
        span.last = next;
        if (++span.count > SPAN_COUNT_MAX) {
            span.last = span_newest(job, after, until, 1).last;
            span.count_is_lower_bound = span.last != next;
            break;
        }
    }
    return span;
}

struct span span_newest(const struct job *job, int64_t after, int64_t until, int64_t most) {
    struct span span = { .first = until + 1 };
    while (span.count < most && schedule_previous(job->schedule, job->options->zone, after,
                                                  span.first, &span.first) == 0)
        if (span.count++ == 0)
            span.last = span.first;
    return span;
}

#include "heartbeat/expectation.h"

#include "base/clock.h"

#include <string.h>
#include <sys/param.h>

enum {
    DOUBLINGS_MAX = 32, /* by then any retry delay has reached its ceiling */
};

static int64_t clamp_seconds(double seconds) {
    if (seconds >= EXPECTATION_MAX_SECONDS)
        return EXPECTATION_MAX_SECONDS;
    int64_t whole = (int64_t) seconds;
    return MAX(60, whole + ((double) whole < seconds));
}

/* In floating point, since the product of two settings can overflow. */
static double longest_run_us(const struct job *job) {
    const struct job_options *options = job->options;
    if (!options->timeout_is_set || options->timeout_us == NEVER)
        return (double) HOUR_US;
    double attempt_us = (double) options->timeout_us + (double) options->kill_timeout_us;
    double total_us = attempt_us * ((double) options->retries + 1);
    uint32_t doubling = MIN(options->retries, DOUBLINGS_MAX);
    for (uint32_t attempt = 1; attempt <= doubling; attempt++)
        total_us += (double) job_retry_delay_us(job, attempt);
    return total_us + (double) job_retry_delay_us(job, doubling) * (options->retries - doubling);
}

static int64_t grace_of(const struct job *job) {
    const struct job_options *options = job->options;
    double grace_us = options->heartbeat_grace_us > 0
                          ? (double) options->heartbeat_grace_us
                          : (double) options->jitter_us + longest_run_us(job);
    return clamp_seconds(grace_us / (double) SECOND_US);
}

struct expectation expectation_by_gap(const struct job *job, int64_t now) {
    int64_t gap;
    if (schedule_longest_gap(job->schedule, job->options->zone, now, &gap) < 0)
        gap = EXPECTATION_MAX_SECONDS;
    return (struct expectation){ .gap = clamp_seconds((double) gap), .grace = grace_of(job) };
}

struct expectation expectation_of(const struct job *job, int64_t now) {
    CLEANUP(freep) char *cron = schedule_as_plain_cron(job->schedule);
    const char *zone = zone_name(job->options->zone);
    if (!cron || strlen(cron) > CRON_TEXT_MAX || strcmp(zone, "localtime") == 0)
        return expectation_by_gap(job, now);
    struct expectation expectation = { .grace = grace_of(job) };
    /* That folder repeats the zones, under names that no service knows. */
    COPY_TEXT(expectation.zone, text_starts_with(zone, "posix/") ? zone + strlen("posix/") : zone);
    COPY_TEXT(expectation.cron, cron);
    return expectation;
}

uint64_t expectation_hash(const struct job *job) {
    int64_t grace = grace_of(job);
    uint64_t hash = hash_text(schedule_hash(job->schedule), zone_name(job->options->zone));
    return hash_bytes(hash, &grace, sizeof grace);
}

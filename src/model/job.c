#include "model/job.h"

#include "base/clock.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

const char *const heartbeat_type_names[] = {
    [HEARTBEAT_HEALTHCHECKS] = "healthchecks",
    [HEARTBEAT_UPTIME_KUMA] = "uptime-kuma",
    [HEARTBEAT_CRONITOR] = "cronitor",
    [HEARTBEAT_SENTRY] = "sentry",
    [HEARTBEAT_BETTERSTACK] = "betterstack",
    [HEARTBEAT_DEADMANSSNITCH] = "deadmanssnitch",
    [HEARTBEAT_GATUS] = "gatus",
    [HEARTBEAT_GENERIC] = "generic",
    [HEARTBEAT_WEBHOOK] = "webhook",
};

struct job_options *job_options_new(void) {
    struct job_options options = {
        .references = 1,
        .enabled = true,
        .umask = 022,
        .timeout_us = 24 * HOUR_US,
        .kill_timeout_us = 10 * SECOND_US,
        .catch_up = { CATCH_UP_LATEST, HOUR_US },
        .retry_delay_us = 10 * SECOND_US,
        .heartbeat_events =
            HEARTBEAT_ON_START | HEARTBEAT_ON_SUCCESS | HEARTBEAT_ON_FAILURE | HEARTBEAT_ON_MISSED,
        .log_output = true,
        .keep_runs = 1000,
    };
    strings_add(&options.shell, xstrdup("/bin/sh"));
    exit_codes_add(&options.success_codes, 0);
    return xmemdup(&options, sizeof options);
}

struct job_options *job_options_ref(struct job_options *options) {
    options->references++;
    return options;
}

void job_options_unref(struct job_options *options) {
    if (!options || --options->references > 0)
        return;
    free(options->description);
    zone_unref(options->zone);
    free(options->user);
    free(options->group);
    strings_free(&options->shell);
    free(options->directory);
    strings_free(&options->env);
    free(options->env_file);
    free(options->lock);
    strings_free(&options->heartbeats);
    free(options->heartbeat_token);
    free(options->on_success);
    free(options->on_failure);
    free(options->mail_to);
    free(options);
}

struct job *job_new(const char *name, struct schedule *schedule, struct job_options *options,
                    const struct strings *steps) {
    size_t size = sizeof(struct job) + strlen(name) + 1;
    for (size_t i = 0; i < steps->count; i++)
        size += strlen(steps->items[i]) + 1;
    struct job *job = xmalloc(size);
    job->references = 1;
    job->step_count = (uint32_t) steps->count;
    job->options = job_options_ref(options);
    job->schedule = schedule_ref(schedule);
    char *end = stpcpy(job->name, name);
    for (size_t i = 0; i < steps->count; i++)
        end = stpcpy(end + 1, steps->items[i]);
    return job;
}

struct job *job_ref(struct job *job) {
    job->references++;
    return job;
}

void job_unref(struct job *job) {
    if (!job || --job->references > 0)
        return;
    job_options_unref(job->options);
    schedule_unref(job->schedule);
    free(job);
}

bool job_is_shared(const struct job *job) {
    return job->options->scope == SCOPE_CLUSTER;
}

const char *job_step(const struct job *job, uint32_t step) {
    const char *text = job->name;
    for (uint32_t i = 0; i <= step; i++)
        text += strlen(text) + 1;
    return text;
}

int64_t job_jitter_us(const struct job *job, const char *node_name) {
    uint64_t bound_ms = (uint64_t) (job->options->jitter_us / MILLISECOND_US);
    if (bound_ms == 0)
        return 0;
    uint64_t hash =
        hash_text(hash_text(HASH_START, job_is_shared(job) ? "" : node_name), job->name);
    /* Hashing the hash spreads names that differ only in their last letter. */
    return (int64_t) (hash_bytes(HASH_START, &hash, sizeof hash) % bound_ms) * MILLISECOND_US;
}

int64_t job_retry_delay_us(const struct job *job, uint32_t attempt) {
    int64_t delay_us = job->options->retry_delay_us;
    for (uint32_t i = 1; i < attempt && delay_us > 0 && delay_us < HOUR_US; i++)
        delay_us = MIN(2 * delay_us, HOUR_US);
    return delay_us;
}

char *job_fill_url(const char *url, const char *job_name, const char *node_name) {
    struct buffer filled = { 0 };
    while (*url != '\0') {
        const char *value = text_starts_with(url, "{job}")    ? job_name
                            : text_starts_with(url, "{node}") ? node_name
                                                              : NULL;
        if (!value) {
            buffer_add(&filled, url++, 1);
            continue;
        }
        char *encoded = must(curl_easy_escape(NULL, value, 0));
        buffer_add_text(&filled, encoded);
        curl_free(encoded);
        url += strcspn(url, "}") + 1;
    }
    return buffer_take(&filled);
}

void exit_codes_add(struct exit_codes *codes, uint8_t code) {
    codes->bits[code / 64] |= UINT64_C(1) << code % 64;
}

bool exit_codes_contain(const struct exit_codes *codes, int32_t code) {
    return code >= 0 && code <= UINT8_MAX && (codes->bits[code / 64] >> code % 64 & 1);
}

#include "scheduler/world.h"

#include "base/words.h"

#include <stdlib.h>

struct world *world_new(uint64_t seed) {
    struct world *world = xcalloc(1, sizeof *world);
    world->random = seed;
    world->now.wall_us = ORIGIN * SECOND_US;
    world->max_running = 1000;
    world->host = (struct host){ .world = world, .boot = 1, .commit_us = NEVER };
    world->checker.earliest_us = EARLIEST_US;
    return world;
}

void world_free(struct world *world) {
    host_free(&world->host);
    ledger_free(&world->ledger);
    checker_free(&world->checker);
    for (size_t job = 0; job < JOBS_MAX; job++)
        job_unref(world->files[job]);
    free(world);
}

int64_t world_random(struct world *world, int64_t bound) {
    world->random = world->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return bound > 0 ? (int64_t) (world->random >> 16) % bound : 0;
}

bool world_one_in(struct world *world, int64_t count) {
    return world_random(world, count * 1024) < 1024; /* the lowest bits are not very random */
}

static char *text_if(bool condition, const char *text) {
    return condition ? xstrdup(text) : NULL;
}

struct job *job_from_spec(const char *name, const struct job_spec *spec) {
    CLEANUP(job_options_unrefp) struct job_options *options = job_options_new();
    CLEANUP(schedule_unrefp) struct schedule *schedule = NULL;
    CLEANUP(strings_free) struct strings steps = { 0 };
    struct cause cause;
    if (schedule_parse(spec->schedule, &schedule, &cause) < 0 ||
        zone_load(spec->zone ? spec->zone : "UTC", &options->zone, &cause) < 0 ||
        words_split(spec->steps ? spec->steps : "1s", &steps) < 0)
        abort();
    options->enabled = !spec->disabled;
    options->overlap = spec->overlap;
    options->lock = text_if(spec->lock, spec->lock);
    options->jitter_us = spec->jitter_us;
    options->run_at_start = spec->run_at_start;
    options->catch_up.mode = spec->catch_up;
    options->catch_up.max_age_us = spec->max_age_us > 0 ? spec->max_age_us : NEVER;
    options->timeout_us = spec->timeout_us > 0 ? spec->timeout_us : NEVER;
    options->retries = spec->retries;
    if (spec->retry_delay_us > 0)
        options->retry_delay_us = spec->retry_delay_us;
    options->on_interrupt = spec->resumes ? ON_INTERRUPT_RESUME : ON_INTERRUPT_REPORT;
    exit_codes_add(&options->success_codes, spec->success_code);
    options->on_success = text_if(spec->has_hooks, "on_success");
    options->on_failure = text_if(spec->has_hooks, "on_failure");
    options->mail_to = text_if(spec->has_mail, "root");
    options->mail_on = spec->mail_on;
    return job_new(name, schedule, options, &steps);
}

void world_write_job(struct world *world, size_t job, const struct job_spec *spec) {
    job_unref(world->files[job]);
    world->files[job] = spec->schedule ? job_from_spec(job_name(job), spec) : NULL;
}

static void pass_time(struct world *world, int64_t until_us) {
    if (until_us <= world->now.steady_us)
        return;
    world->now.wall_us += until_us - world->now.steady_us;
    world->now.steady_us = until_us;
}

bool world_turn(struct world *world, int64_t until_us) {
    int64_t next_us = host_next_turn(&world->host);
    if (next_us > until_us || world->checker.fault[0] != '\0') {
        pass_time(world, until_us);
        return false;
    }
    pass_time(world, next_us);
    host_turn(&world->host);
    return true;
}

void world_run(struct world *world, int64_t span_us) {
    for (int64_t until_us = world->now.steady_us + span_us; world_turn(world, until_us);)
        continue;
}

void world_step_clock(struct world *world, int64_t by_us) {
    world->now.wall_us += by_us;
    host_wake(&world->host);
}

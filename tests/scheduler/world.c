#include "scheduler/world.h"

#include "base/words.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    TURNS_AN_INSTANT_MAX = 100000,
};

struct world *world_new(uint64_t seed, size_t host_count) {
    struct world *world = xcalloc(1, sizeof *world);
    world->random = seed;
    world->now.wall_us = ORIGIN * SECOND_US;
    world->host_count = host_count;
    for (size_t i = 0; i < host_count; i++)
        world->hosts[i] = (struct host){
            .world = world,
            .boot = 1,
            .max_running = 1000,
            .checker = { .fault = world->fault, .earliest_us = EARLIEST_US },
        };
    return world;
}

void world_free(struct world *world) {
    for (size_t i = 0; i < world->host_count; i++)
        host_free(&world->hosts[i]);
    network_free(&world->network);
    arbiter_free(&world->arbiter);
    audit_free(&world->audit);
    free(world);
}

void world_fail(struct world *world, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *text = xvasprintf(format, arguments);
    va_end(arguments);
    if (world->fault[0] == '\0')
        (void) snprintf(world->fault, sizeof world->fault, "at %s, %s",
                        time_format_us(world->now.wall_us).text, text);
}

int64_t world_random(struct world *world, int64_t bound) {
    world->random = world->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return bound > 0 ? (int64_t) (world->random >> 16) % bound : 0;
}

bool world_one_in(struct world *world, int64_t count) {
    return world_random(world, count * 1024) < 1024; /* the lowest bits are not very random */
}

bool world_sabotages(struct world *world, enum sabotage sabotage) {
    return world->sabotage == sabotage && world_one_in(world, 3);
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
    options->scope = spec->shared ? SCOPE_CLUSTER : SCOPE_HOST;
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

void host_write_job(struct host *host, size_t job, const struct job_spec *spec) {
    job_unref(host->files[job]);
    host->files[job] = spec->schedule ? job_from_spec(job_name(job), spec) : NULL;
}

static void pass_time(struct world *world, int64_t until_us) {
    if (until_us <= world->now.steady_us)
        return;
    world->now.wall_us += until_us - world->now.steady_us;
    world->now.steady_us = until_us;
    world->turns_this_instant = 0;
}

bool world_turn(struct world *world, int64_t until_us) {
    struct host *first = NULL;
    int64_t next_us = network_next_turn(&world->network);
    for (size_t i = 0; i < world->host_count; i++) {
        int64_t turn_us = host_next_turn(&world->hosts[i]);
        if (turn_us < next_us) {
            first = &world->hosts[i];
            next_us = turn_us;
        }
    }
    if (++world->turns_this_instant > TURNS_AN_INSTANT_MAX)
        world_fail(world, "a host spins");
    if (next_us > until_us || world->fault[0] != '\0') {
        pass_time(world, until_us);
        return false;
    }
    pass_time(world, next_us);
    if (first)
        host_turn(first);
    else
        network_turn(world);
    return true;
}

void world_run(struct world *world, int64_t span_us) {
    for (int64_t until_us = world->now.steady_us + span_us; world_turn(world, until_us);)
        continue;
}

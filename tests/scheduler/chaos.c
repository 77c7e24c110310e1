#include "scheduler/chaos.h"

#include <sys/param.h>

#define PICK(world, array) ((array)[world_random(world, COUNT_OF(array) * 64) / 64])

struct chaos {
    struct world *world;
    struct host *host;
    const struct climate *climate;
    struct job_spec specs[JOBS_MAX];
    int64_t clock_error_us; /* how far it is from a believable time */
};

/* As often a moment as several periods. */
static int64_t some_time_us(const struct chaos *chaos) {
    const int64_t bounds_us[] = { 30 * MILLISECOND_US, 15 * SECOND_US, chaos->climate->period_us,
                                  20 * chaos->climate->period_us };
    return 1 + world_random(chaos->world, PICK(chaos->world, bounds_us));
}

static size_t some_job(const struct chaos *chaos) {
    return (size_t) world_random(chaos->world, JOBS_MAX);
}

static void make_up_schedule(const struct chaos *chaos, struct job_spec *spec) {
    static const char *const zones[] = { "UTC", "Europe/Berlin", "America/New_York",
                                         "Australia/Lord_Howe", "America/Santiago" };
    int64_t count = 0;
    while (chaos->climate->schedules[count])
        count++;
    spec->schedule = chaos->climate->schedules[world_random(chaos->world, count * 64) / 64];
    spec->zone = PICK(chaos->world, zones);
}

static void make_up_policy(const struct chaos *chaos, struct job_spec *spec) {
    static const char *const steps[] = { "?", "?", "?", "? ?", "? ? ?" };
    static const char *const locks[] = { NULL, NULL, NULL, "x", "x", "y" };
    struct world *world = chaos->world;
    spec->steps = PICK(world, steps);
    spec->lock = PICK(world, locks);
    spec->overlap = (enum overlap) world_random(world, OVERLAP_ALLOW + 1);
    spec->catch_up = (enum catch_up_mode) world_random(world, CATCH_UP_ALL + 1);
    spec->max_age_us = world_one_in(world, 2) ? some_time_us(chaos) : 0;
    spec->timeout_us = world_one_in(world, 3) ? world->work_us : 0;
    spec->retries = world_one_in(world, 2) ? (uint32_t) world_random(world, 3) : 0;
    spec->retry_delay_us = 1 + world_random(world, MIN(2 * world->work_us, HOUR_US));
    spec->disabled = world_one_in(world, 10);
    spec->run_at_start = world_one_in(world, 5);
    spec->resumes = world_one_in(world, 3);
    spec->has_hooks = world_one_in(world, 2);
    spec->has_mail = world_one_in(world, 4);
}

static void edit_job(struct chaos *chaos, size_t job) {
    struct world *world = chaos->world;
    struct job_spec *spec = &chaos->specs[job];
    if (!spec->schedule || world_one_in(world, 2))
        make_up_policy(chaos, spec);
    if (!spec->schedule || world_one_in(world, 3))
        make_up_schedule(chaos, spec);
    else if (world_one_in(world, 6))
        spec->schedule = NULL;
    world->is_faulty[job] = world_one_in(world, 10);
    world_write_job(world, job, spec);
}

static void edit(struct chaos *chaos) {
    static const uint32_t limits[] = { 1, 2, 3, 1000, 1000 };
    edit_job(chaos, some_job(chaos));
    if (world_one_in(chaos->world, 4))
        chaos->world->max_running = PICK(chaos->world, limits);
    if (host_is_listening(chaos->host))
        host_reload(chaos->host);
}

static void crash(struct chaos *chaos) {
    if (world_one_in(chaos->world, 4))
        host_reboot(chaos->host);
    else
        host_crash(chaos->host);
}

static void freeze(struct chaos *chaos) {
    if (chaos->host->scheduler)
        chaos->host->frozen_until_us = chaos->world->now.steady_us + some_time_us(chaos);
}

static void fill_disk(struct chaos *chaos) {
    chaos->world->ledger.is_full = true;
}

static void step_clock(struct chaos *chaos) {
    struct world *world = chaos->world;
    int64_t by_us = some_time_us(chaos);
    if (chaos->clock_error_us != 0)
        return;
    if (world_one_in(world, 8)) {
        by_us = chaos->clock_error_us = DAY_US - world->now.wall_us;
    } else if (world_one_in(world, 12)) { /* there and back, around the limit of a correction */
        by_us = -3 * HOUR_US - world_random(world, 2) * MINUTE_US;
        world_step_clock(world, -by_us);
        world_run(world, some_time_us(chaos));
    } else if (world_one_in(world, 2)) {
        by_us = -by_us;
    }
    world_step_clock(world, by_us);
}

static void request(struct chaos *chaos) {
    struct world *world = chaos->world;
    size_t job = some_job(chaos);
    if (!host_is_listening(chaos->host))
        return;
    struct run_request run = { .name = job_name(job), .trigger = TRIGGER_MANUAL };
    switch (world_random(world, 9)) {
    case 0:
        host_shut_down(chaos->host, some_time_us(chaos));
        break;
    case 1:
    case 2:
        (void) host_upgrade(chaos->host);
        break;
    case 3:
        (void) host_pause(chaos->host, job,
                          world_one_in(world, 4) ? NEVER
                                                 : world->now.wall_us + some_time_us(chaos));
        break;
    case 4:
    case 5:
        (void) host_pause(chaos->host, job, 0);
        break;
    case 6:
        (void) host_kill(chaos->host, job);
        break;
    case 7:
        run.trigger = TRIGGER_BACKFILL;
        run.scheduled = (world->now.wall_us - some_time_us(chaos)) / SECOND_US;
        run.waits_its_turn = true;
        /* fall through */
    default:
        (void) host_run(chaos->host, &run);
    }
}

static void mend(struct chaos *chaos) {
    chaos->world->ledger.is_full = false;
    if (chaos->clock_error_us != 0)
        world_step_clock(chaos->world, -chaos->clock_error_us);
    chaos->clock_error_us = 0;
}

static void cause_mishap(struct chaos *chaos) {
    static void (*const mishaps[])(struct chaos *) = {
        crash,   crash,   crash,   edit,      edit, edit, freeze, step_clock, step_clock, request,
        request, request, request, fill_disk, mend, mend, mend,   mend,       request,
    };
    PICK(chaos->world, mishaps)(chaos);
}

/* Mishaps come after a number of turns, so that they hit the brief states too, or after a time. */
static void run_a_while(struct chaos *chaos) {
    struct world *world = chaos->world;
    int64_t usual = chaos->climate->turns_per_mishap;
    if (!chaos->host->scheduler) {
        world_run(world, some_time_us(chaos));
        if (world_one_in(world, 3))
            cause_mishap(chaos);
        host_start(chaos->host);
    }
    int64_t turns = world_random(world, world_one_in(world, 2) ? 6 : 4 * usual);
    int64_t periods = chaos->clock_error_us != 0 ? 1 : usual / 4;
    int64_t until_us =
        world->now.steady_us +
        (world_one_in(world, 4) ? some_time_us(chaos) : periods * chaos->climate->period_us);
    while (turns-- > 0 && chaos->host->scheduler && world_turn(world, until_us))
        continue;
}

/* Removing a job makes the checker look at all that it owed. */
static void wind_up(struct chaos *chaos) {
    struct world *world = chaos->world;
    mend(chaos);
    host_crash(chaos->host);
    for (size_t job = 0; job < JOBS_MAX; job++)
        world->is_faulty[job] = false;
    host_start(chaos->host);
    for (size_t job = 0; job < JOBS_MAX; job++)
        world_write_job(world, job, &(struct job_spec){ 0 });
    host_reload(chaos->host);
    while (world_turn(world, world->now.steady_us + 365 * DAY_US))
        continue;
    if (world->checker.run_count > 0 || world->ledger.stored.run_count > 0)
        checker_fail(&world->checker, 0, "a run of some job is stuck at the end");
}

void chaos_run(struct world *world, const struct climate *climate) {
    static const int64_t latencies_us[] = { 0, 2 * MILLISECOND_US, 50 * MILLISECOND_US };
    struct chaos chaos = { .world = world, .host = &world->host, .climate = climate };
    world->latency_us = PICK(world, latencies_us);
    world->work_us = climate->period_us / (1 + world_random(world, 8));
    world->now.wall_us += world_random(world, 365 * DAY_US);
    for (size_t job = 0; job < JOBS_MAX; job++) {
        chaos.specs[job].jitter_us = world_one_in(world, 3) ? some_time_us(&chaos) / 8 : 0;
        edit_job(&chaos, job);
    }
    while (world->now.steady_us < climate->span_us && world->checker.fault[0] == '\0') {
        run_a_while(&chaos);
        cause_mishap(&chaos);
    }
    wind_up(&chaos);
}

#include "scheduler/chaos.h"

#include <string.h>
#include <sys/param.h>

#define PICK(world, array) ((array)[world_random(world, COUNT_OF(array) * 64) / 64])

static const uint32_t limits[] = { 1, 2, 3, 1000, 1000 };

struct chaos {
    struct world *world;
    struct host *host; /* the next victim */
    const struct climate *climate;
    struct job_spec specs[JOBS_MAX];
    int64_t clock_errors_us[HOSTS_MAX]; /* how far each is from a believable time */
};

#define EACH_HOST(chaos)                                                                           \
    for ((chaos)->host = (chaos)->world->hosts;                                                    \
         (chaos)->host < (chaos)->world->hosts + (chaos)->world->host_count; (chaos)->host++)

static bool is_cluster(const struct chaos *chaos) {
    return chaos->world->host_count > 1;
}

static int64_t *clock_error_us(struct chaos *chaos) {
    return &chaos->clock_errors_us[host_number(chaos->host)];
}

static void choose_host(struct chaos *chaos) {
    struct world *world = chaos->world;
    chaos->host = world->hosts;
    if (is_cluster(chaos))
        chaos->host += world_random(world, (int64_t) world->host_count * 64) / 64;
}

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
    if (spec->shared && strcmp(spec->schedule, "@reboot") == 0) /* a cluster has none */
        spec->schedule = "@manual";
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
    chaos->host->is_faulty[job] = world_one_in(world, 10);
    host_write_job(chaos->host, job, spec);
}

static void edit(struct chaos *chaos) {

    edit_job(chaos, some_job(chaos));
    if (!is_cluster(chaos) && world_one_in(chaos->world, 4))
        chaos->host->max_running = PICK(chaos->world, limits);
    if (host_is_listening(chaos->host))
        host_reload(chaos->host);
}

/* Brings a host the edits that others have had. */
static void roll_out(struct chaos *chaos) {
    for (size_t job = 0; job < JOBS_MAX; job++) {
        chaos->host->is_faulty[job] = false;
        host_write_job(chaos->host, job, &chaos->specs[job]);
    }
    if (host_is_listening(chaos->host))
        host_reload(chaos->host);
}

static void cut_off(struct chaos *chaos) {
    static const enum reach reaches[] = { REACH_FLAKY, REACH_FLAKY, REACH_DEAF, REACH_NONE };
    chaos->host->reach = PICK(chaos->world, reaches);
}

static void stop_database(struct chaos *chaos) {
    chaos->world->arbiter.is_down = true;
    world_run(chaos->world, some_time_us(chaos));
    chaos->world->arbiter.is_down = false;
}

static void crash(struct chaos *chaos) {
    if (world_one_in(chaos->world, 4))
        host_reboot(chaos->host);
    else
        host_crash(chaos->host);
}

static void freeze(struct chaos *chaos) {
    if (chaos->host->scheduler)
        host_freeze(chaos->host, some_time_us(chaos));
}

static void fill_disk(struct chaos *chaos) {
    chaos->host->ledger.is_full = true;
}

static void step_clock(struct chaos *chaos) {
    struct world *world = chaos->world;
    int64_t by_us = some_time_us(chaos);
    if (*clock_error_us(chaos) != 0)
        return;
    if (world_one_in(world, 8)) {
        by_us = *clock_error_us(chaos) = DAY_US - host_now(chaos->host).wall_us;
    } else if (world_one_in(world, 12)) { /* there and back, around the limit of a correction */
        by_us = -3 * HOUR_US - world_random(world, 2) * MINUTE_US;
        host_step_clock(chaos->host, -by_us);
        world_run(world, some_time_us(chaos));
    } else if (world_one_in(world, 2)) {
        by_us = -by_us;
    }
    host_step_clock(chaos->host, by_us);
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
        (void) host_pause(
            chaos->host, job,
            world_one_in(world, 4) ? NEVER : host_now(chaos->host).wall_us + some_time_us(chaos));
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
        run.scheduled = (host_now(chaos->host).wall_us - some_time_us(chaos)) / SECOND_US;
        run.waits_its_turn = true;
        /* fall through */
    default:
        (void) host_run(chaos->host, &run);
    }
}

static void mend(struct chaos *chaos) {
    chaos->host->ledger.is_full = false;
    chaos->host->reach = REACH_GOOD;
    if (*clock_error_us(chaos) != 0)
        host_step_clock(chaos->host, -*clock_error_us(chaos));
    *clock_error_us(chaos) = 0;
}

static void cause_mishap(struct chaos *chaos) {
    static void (*const mishaps[])(struct chaos *) = {
        crash,   crash,   crash,   edit,      edit, edit, freeze, step_clock, step_clock, request,
        request, request, request, fill_disk, mend, mend, mend,   mend,       request,
    };
    static void (*const shared_mishaps[])(
        struct chaos *) = { cut_off,  cut_off,  cut_off,  stop_database, freeze, roll_out,
                            roll_out, roll_out, roll_out, mend,          mend,   mend };
    if (is_cluster(chaos) && world_one_in(chaos->world, 2))
        PICK(chaos->world, shared_mishaps)(chaos);
    else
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
        host_start_daemon(chaos->host);
    }
    int64_t turns = world_random(world, world_one_in(world, 2) ? 6 : 4 * usual);
    int64_t periods = *clock_error_us(chaos) != 0 ? 1 : usual / 4;
    int64_t until_us =
        world->now.steady_us +
        (world_one_in(world, 4) ? some_time_us(chaos) : periods * chaos->climate->period_us);
    while (turns-- > 0 && chaos->host->scheduler && world_turn(world, until_us))
        continue;
}

/* One host is left in good health. Once it has cleared up, it must keep up. */
static void calm_down(struct chaos *chaos) {
    struct world *world = chaos->world;
    choose_host(chaos);
    struct host *survivor = chaos->host;
    EACH_HOST(chaos) {
        mend(chaos);
        if (chaos->host != survivor || survivor->is_stopping)
            host_crash(chaos->host);
    }
    if (!survivor->scheduler)
        host_start_daemon(survivor);
    host_step_clock(survivor, MAX(0, -survivor->skew_us));
    world->is_calm = true;
    world->latency_us = MIN(world->latency_us, 2 * MILLISECOND_US);
    world_run(world, 12 * LEASE_US + 20 * chaos->climate->period_us);
    audit_caught_up(survivor);
    world->audit.forbids_misses = true;
    world_run(world, 10 * chaos->climate->period_us);
    audit_caught_up(survivor);
    world->audit.forbids_misses = false;
}

static bool is_busy(const struct world *world) {
    bool is_busy = world->arbiter.row_count > 0;
    for (const struct host *host = world->hosts; host < world->hosts + world->host_count; host++)
        is_busy |= host->checker.run_count > 0 || host->ledger.stored.run_count > 0 ||
                   host->link.claim_count > 0;
    return is_busy;
}

/* Removing a job makes the checker look at all that it owed. */
static void wind_up(struct chaos *chaos) {
    struct world *world = chaos->world;
    world->is_calm = true; /* or a long line for a lock would pass for stuck */
    EACH_HOST(chaos) {
        mend(chaos);
        if (!is_cluster(chaos))
            host_crash(chaos->host);
        memset(chaos->host->is_faulty, 0, sizeof chaos->host->is_faulty);
        if (!chaos->host->scheduler)
            host_start_daemon(chaos->host);
        for (size_t job = 0; job < JOBS_MAX; job++)
            host_write_job(chaos->host, job, &(struct job_spec){ 0 });
        host_reload(chaos->host);
        chaos->host->commit_us = world->now.steady_us; /* for what a full disk has held up */
    }
    int64_t patience_us = is_cluster(chaos) ? DAY_US : 365 * DAY_US;
    for (int64_t until_us = world->now.steady_us + patience_us;
         is_busy(world) && world_turn(world, until_us);)
        continue;
    if (is_busy(world))
        world_fail(world, "a run of some job is stuck at the end");
    audit_finished(world);
}

static void make_up_world(struct chaos *chaos) {
    static const int64_t latencies_us[] = { 0, 2 * MILLISECOND_US, 50 * MILLISECOND_US };
    struct world *world = chaos->world;
    world->latency_us = PICK(world, latencies_us);
    world->work_us = chaos->climate->period_us / (1 + world_random(world, 8));
    world->now.wall_us += world_random(world, 365 * DAY_US);
    for (size_t job = 0; job < JOBS_MAX; job++) {
        chaos->specs[job].shared = is_cluster(chaos) && job < SHARED_JOBS;
        chaos->specs[job].jitter_us = world_one_in(world, 3) ? some_time_us(chaos) / 8 : 0;
        edit_job(chaos, job);
    }
    if (!is_cluster(chaos))
        return;
    EACH_HOST(chaos) {
        roll_out(chaos);
        chaos->host->max_running = PICK(world, limits);
        chaos->host->skew_us = some_time_us(chaos) * (world_random(world, 3) - 1);
    }
}

void chaos_run(struct world *world, const struct climate *climate) {
    struct chaos chaos = { .world = world, .host = world->hosts, .climate = climate };
    make_up_world(&chaos);
    while (world->now.steady_us < climate->span_us && world->fault[0] == '\0') {
        choose_host(&chaos);
        run_a_while(&chaos);
        cause_mishap(&chaos);
    }
    if (is_cluster(&chaos))
        calm_down(&chaos);
    wind_up(&chaos);
}

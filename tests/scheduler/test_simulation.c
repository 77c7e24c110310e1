/* The real scheduler through a thousand years of mishaps, alone and in a cluster.
 * SIMULATION_SEED=N tries other worlds. */
#include "scheduler/chaos.h"
#include "support/suite.h"

#include <inttypes.h>
#include <stdlib.h>

#define YEAR_US (366 * DAY_US)

/* Several of these lie in the hours that daylight saving skips or repeats. */
static const char *const daily[] = { "30 2 * * *", "30 1 * * 0,3", "@daily",
                                     "15 2 * * 0", "@every 50h",   "0 9 * * 1-5",
                                     "@reboot",    "0 0 L * *",    NULL };
static const char *const hourly[] = { "@hourly",         "*/30 * * * *",
                                      "15,45 1-3 * * *", "0 0-23 * * *",
                                      "@every 90m",      "@reboot",
                                      "@manual",         NULL };
static const char *const rapid[] = { "* * * * * *", "@every 1s", "*/2 * * * * *",
                                     "@every 7s",   "@reboot",   NULL };
static const char *const shared[] = {
    "*/10 * * * * *", "@every 7s", "@every 15s", "0,5,30 * * * * *", "* * * * *", "@manual", NULL
};

enum {
    YEARS,
    MONTHS,
    MINUTES,
    CLUSTER,
    SLOW_CLUSTER,
    BUSY_CLUSTER,
};

static const struct {
    struct climate climate;
    uint64_t worlds;
} epochs[] = {
    [YEARS] = { { daily, DAY_US, 10 * YEAR_US, 200, 1 }, 100 },
    [MONTHS] = { { hourly, HOUR_US, 120 * DAY_US, 60, 1 }, 40 },
    [MINUTES] = { { rapid, SECOND_US, 15 * MINUTE_US, 40, 1 }, 150 },
    [CLUSTER] = { { shared, 10 * SECOND_US, 30 * MINUTE_US, 100, HOSTS_MAX }, 50 },
    [SLOW_CLUSTER] = { { shared, MINUTE_US, HOUR_US, 200, HOSTS_MAX }, 20 },
    [BUSY_CLUSTER] = { { rapid, 2 * SECOND_US, 10 * MINUTE_US, 150, HOSTS_MAX }, 30 },
};

/* A tally is all counters. */
static void add_up(void *sum, const void *part, size_t size) {
    for (size_t i = 0; i < size / sizeof(uint64_t); i++)
        ((uint64_t *) sum)[i] += ((const uint64_t *) part)[i];
}

/* A world in which little happens would prove little. */
static void check_tally(const void *sum, size_t size) {
    for (size_t i = 0; i < size / sizeof(uint64_t); i++)
        ck_assert_msg(((const uint64_t *) sum)[i] > 0, "counter %zu of the tally is 0", i);
}

START_TEST(guarantees_hold) {
    const struct climate *climate = &epochs[_i].climate;
    const char *chosen = getenv("SIMULATION_SEED");
    uint64_t first = chosen ? strtoull(chosen, NULL, 10) : 1;
    struct tally sum = { .results[RESULT_NONE] = 1 };
    struct audit_tally shared_sum = { 0 };
    for (uint64_t seed = first; seed < first + epochs[_i].worlds; seed++) {
        CLEANUP(world_freep) struct world *world = world_new(seed, climate->hosts);
        chaos_run(world, climate);
        ck_assert_msg(world->fault[0] == '\0', "seed %" PRIu64 ": %s", seed, world->fault);
        add_up(&sum, &world->hosts[0].checker.tally, sizeof sum);
        add_up(&shared_sum, &world->audit.tally, sizeof shared_sum);
    }
    if (climate->hosts == 1)
        check_tally(&sum, sizeof sum);
    else
        check_tally(&shared_sum, sizeof shared_sum);
}
END_TEST

static const struct {
    enum sabotage sabotage;
    const char *fault;
} sabotages[] = {
    { SABOTAGE_DROP_CURSOR, "decided twice" },
    { SABOTAGE_LOSE_MISSED, "vanished" },
    { SABOTAGE_LOSE_RESULT, "without a result" },
    { SABOTAGE_LOSE_EXIT, "is stuck" },
    { SABOTAGE_FAST_CLOCK, "early" },
    { SABOTAGE_SKIP_SYNC, "starts unclaimed" },
    { SABOTAGE_FORGET_MARK, "twice" },
    { SABOTAGE_HIDE_STOP, "false result" },
    { SABOTAGE_REPEAT_HOOK, "hook twice" },
    { SABOTAGE_EXTRA_SEAT, "max_running" },
    { SABOTAGE_HIDE_SURVIVOR, "starts twice" },
    { SABOTAGE_IGNORE_CURSOR, "decided twice" },
    { SABOTAGE_IGNORE_FENCE, "recorded with a stale fence" },
    { SABOTAGE_IGNORE_LOCK, "its lock is held" },
    { SABOTAGE_IGNORE_RUNS, "overlaps" },
    { SABOTAGE_GRANT_FUTURE, "starts early" },
    { SABOTAGE_FORGET_ANSWERS, "never reported" },
    { SABOTAGE_JOIN_ANEW, "vanished" },
    { SABOTAGE_KEEP_LEASE, "its lock is held" },
    { SABOTAGE_REPORT_UNCONFIRMED, "reported with a stale fence" },
};

START_TEST(checker_catches_sabotage) {
    bool is_shared = sabotages[_i].sabotage >= SABOTAGE_IGNORE_CURSOR, is_caught = false;
    const struct climate *climate = &epochs[is_shared ? SLOW_CLUSTER : MINUTES].climate;
    for (uint64_t seed = 1; seed <= 300 && !is_caught; seed++) {
        CLEANUP(world_freep) struct world *world = world_new(seed, climate->hosts);
        world->sabotage = sabotages[_i].sabotage;
        chaos_run(world, climate);
        is_caught = strstr(world->fault, sabotages[_i].fault);
    }
    ck_assert_msg(is_caught, "the checker never said \"%s\"", sabotages[_i].fault);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("simulation");
    TCase *tcase = tcase_create("simulation");
    tcase_set_timeout(tcase, 600);
    ADD_TABLE_TEST(tcase, guarantees_hold, epochs);
    ADD_TABLE_TEST(tcase, checker_catches_sabotage, sabotages);
    suite_add_tcase(suite, tcase);
    return suite;
}

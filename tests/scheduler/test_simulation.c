/* The real scheduler through a thousand years of mishaps. SIMULATION_SEED=N tries other worlds. */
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

enum {
    YEARS,
    MONTHS,
    MINUTES
};

static const struct {
    struct climate climate;
    uint64_t worlds;
} epochs[] = {
    [YEARS] = { { daily, DAY_US, 10 * YEAR_US, 200 }, 100 },
    [MONTHS] = { { hourly, HOUR_US, 120 * DAY_US, 60 }, 40 },
    [MINUTES] = { { rapid, SECOND_US, 15 * MINUTE_US, 40 }, 150 },
};

static void add_up(struct tally *sum, const struct tally *part) {
    for (size_t i = 0; i < sizeof *sum / sizeof(uint64_t); i++)
        ((uint64_t *) sum)[i] += ((const uint64_t *) part)[i];
}

START_TEST(guarantees_hold) {
    const char *chosen = getenv("SIMULATION_SEED");
    uint64_t first = chosen ? strtoull(chosen, NULL, 10) : 1;
    struct tally sum = { 0 };
    for (uint64_t seed = first; seed < first + epochs[_i].worlds; seed++) {
        CLEANUP(world_freep) struct world *world = world_new(seed);
        chaos_run(world, &epochs[_i].climate);
        ck_assert_msg(world->checker.fault[0] == '\0', "seed %" PRIu64 ": %s", seed,
                      world->checker.fault);
        add_up(&sum, &world->checker.tally);
    }

    /* A world in which little happens would prove little. */
    sum.results[RESULT_NONE] = 1;
    for (size_t i = 0; i < sizeof sum / sizeof(uint64_t); i++)
        ck_assert_msg(((uint64_t *) &sum)[i] > 0, "counter %zu of the tally is 0", i);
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
};

START_TEST(checker_catches_sabotage) {
    bool is_caught = false;
    for (uint64_t seed = 1; seed <= 30 && !is_caught; seed++) {
        CLEANUP(world_freep) struct world *world = world_new(seed);
        world->sabotage = sabotages[_i].sabotage;
        chaos_run(world, &epochs[MINUTES].climate);
        is_caught = strstr(world->checker.fault, sabotages[_i].fault);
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

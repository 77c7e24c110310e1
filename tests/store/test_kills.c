/* The real daemon, killed again and again. KILLS says how often, and SEED picks the moments. */
#include "store/audit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    JOBS = 20,
};

static long setting(const char *name, long fallback) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : fallback;
}

static int64_t between(unsigned short seed[3], int64_t least_us, int64_t most_us) {
    return least_us + nrand48(seed) % (most_us - least_us);
}

static void sleep_until(int64_t moment_us) {
    struct timespec moment = time_to_timespec(moment_us);
    (void) clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &moment, NULL);
}

/* Claims come 20 ms before a tick, and starts and results just after it. */
static int64_t pick_moment(unsigned short seed[3]) {
    int64_t now_us = clock_wall_us(), tick_us = (now_us / SECOND_US + 1) * SECOND_US;
    switch (nrand48(seed) % 10) {
    case 0:
        return tick_us + between(seed, -22 * MILLISECOND_US, -15 * MILLISECOND_US);
    case 1:
    case 2:
        return tick_us + between(seed, -2 * MILLISECOND_US, 8 * MILLISECOND_US);
    case 3:
        return tick_us + between(seed, 0, 40 * MILLISECOND_US);
    case 4:
        return now_us + between(seed, 0, SECOND_US);
    case 5: /* a tick passes with no daemon, and the next one dies making up for it */
        sleep_until(tick_us);
        return tick_us + between(seed, 0, 60 * MILLISECOND_US);
    default: /* in start-up or recovery */
        return now_us + between(seed, 0, 40 * MILLISECOND_US);
    }
}

static void kill_at(int64_t moment_us) {
    struct started *daemon = hbcron_start("daemon");
    sleep_until(moment_us);
    started_signal(daemon, SIGKILL);
    ASSERT_STATUS(started_finish(daemon), 128 + SIGKILL);
}

static void run_in_peace(void) {
    struct instance *daemon = instance_start("daemon");
    for (int job = 0; job < JOBS; job++)
        instance_wait(daemon, 1, "event=run.finished job=j%d trigger=schedule result=success", job);
    instance_stop(daemon);
}

START_TEST(nothing_runs_twice_and_nothing_vanishes) {
    long kills = setting("KILLS", 50);
    unsigned short seed[3] = { 0x330e, (unsigned short) setting("SEED", 1), 0 };
    for (int job = 0; job < JOBS; job++)
        write_ticker(textf("j%d", job), "catch_up = all");
    run_in_peace();
    for (long i = 0; i < kills; i++)
        kill_at(pick_moment(seed));
    run_in_peace();

    struct audit totals = { 0 };
    for (int job = 0; job < JOBS; job++)
        audit_ticker(textf("j%d", job), &totals);
    printf("%ld kills: %" PRId64 " runs succeeded, %" PRId64 " were interrupted (%" PRId64
           " of them had run), %" PRId64 " overlapped\n",
           kills, totals.succeeded, totals.interrupted, totals.interrupted_after_running,
           totals.overlapped);
    ck_assert_int_eq(totals.in_downtime + totals.unrecorded, 0);
    ck_assert_int_ge(totals.succeeded, 2 * JOBS);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("kills");
    TCase *tests = tcase_create("kills");
    tcase_set_timeout(tests, 120 + 2 * (double) setting("KILLS", 50));
    tcase_add_test(tests, nothing_runs_twice_and_nothing_vanishes);
    suite_add_tcase(suite, tests);
    return suite;
}

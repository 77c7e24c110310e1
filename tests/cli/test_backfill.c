/* Backfills that meet each other, or the schedule. */
#include "support/instance.h"

#define SPAN "--from 2020-01-01 --to 2020-01-03"
#define JOB                                                                                        \
    "schedule = @daily\ntimezone = UTC\ncommand = echo $HBCRON_SCHEDULED_TIME >> "                 \
    "$HBCRON_JOB.ran; "                                                                            \
    "until [ -e go -o $HBCRON_JOB = b ]; do sleep 0.1; done\n"

START_TEST(a_second_backfill_of_a_job_doubles_nothing) {
    scratch_write("jobs.d/jobs.ini", "[a]\n" JOB "[b]\n" JOB);
    struct instance *daemon = _i ? instance_start("daemon") : NULL;
    struct started *first = hbcron_start("backfill a " SPAN);
    wait_for_lines("a.ran", 1);

    struct ran second = hbcron("backfill a " SPAN);
    ASSERT_STATUS(second, 1);
    ASSERT_CONTAINS(second.err, "another backfill of a is under way");
    ASSERT_CONTAINS(hbcron("backfill a --dry-run " SPAN).out, "2 occurrences");
    if (daemon)
        ASSERT_CONTAINS(hbcron("backfill b " SPAN).out, "3 of 3 succeeded");

    scratch_write("go", "\n");
    ASSERT_STATUS(started_finish(first), 0);
    ASSERT_CONTAINS(hbcron("backfill a " SPAN).out, "No occurrence");
    ck_assert_str_eq(scratch_read("a.ran"),
                     "2020-01-01T00:00:00Z\n2020-01-02T00:00:00Z\n2020-01-03T00:00:00Z\n");
    if (daemon)
        instance_stop(daemon);
}
END_TEST

START_TEST(what_the_schedule_owes_is_left_to_it) {
    scratch_write("jobs.d/a.ini", "[a]\nschedule = @every 1s\ncatch_up = all\ncommand = "
                                  "echo $HBCRON_SCHEDULED_EPOCH >> ran\n");
    long long before = clock_wall_us() / SECOND_US - 10;
    instance_stop(instance_start("daemon"));
    long long owed = clock_wall_us() / SECOND_US + 2;
    WAIT_UNTIL(clock_wall_us() / SECOND_US >= owed);
    size_t runs = scratch_count_lines("ran");

    struct ran ran = hbcron("backfill a --from @%lld --to @%lld", before, owed);
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.err, "still for the schedule");
    ck_assert_uint_eq(scratch_count_lines("ran"), runs);
    ASSERT_CONTAINS(hbcron("backfill a --from @%lld --to @%lld", before, before).out, "1 of 1");
    ASSERT_STATUS(hbcron("pause a"), 0);
    ASSERT_CONTAINS(hbcron("backfill a --from @%lld --to @%lld", owed, owed).out, "1 of 1");
}
END_TEST

START_TEST(what_jitter_makes_due_later_is_left_to_the_schedule) {
    scratch_write("jobs.d/a.ini", "[a]\nschedule = @every 1s\njitter = 1d\ncommand = touch ran\n");
    scratch_write("hbcron.conf", "[daemon]\nnode_name = n\n");
    ASSERT_STATUS(hbcron("pause a"), 0);
    long long now = clock_wall_us() / SECOND_US;
    struct ran ran = hbcron("backfill a --from @%lld --to @%lld", now, now);
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.err, "still for the schedule");
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("backfill");
    tcase_add_loop_test(tests, a_second_backfill_of_a_job_doubles_nothing, 0, 2);
    tcase_add_test(tests, what_the_schedule_owes_is_left_to_it);
    tcase_add_test(tests, what_jitter_makes_due_later_is_left_to_the_schedule);
    Suite *suite = suite_create("cli: backfill");
    suite_add_tcase(suite, tests);
    return suite;
}

/* Backfills that meet. */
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

Suite *test_suite(void) {
    TCase *tests = tcase_create("backfill");
    tcase_add_loop_test(tests, a_second_backfill_of_a_job_doubles_nothing, 0, 2);
    Suite *suite = suite_create("cli: backfill");
    suite_add_tcase(suite, tests);
    return suite;
}

/* A child that is made ahead of its instant. */
#include "process/rig.h"

#include <stdlib.h>
#include <sys/prctl.h>

/* The second time round it is forked. */
START_TEST(waits_for_its_instant_and_is_timed_from_it) {
    const int64_t ahead_us = 300 * MILLISECOND_US, made_us = clock_wall_us();
    (void) scratch();
    rig_start();
    rig.options->directory = _i == 1 ? scratch_path(".") : NULL;
    struct spawn_request request = rig_request("date +%s%6N");
    request.start_us = clock_steady_us() + ahead_us;
    const struct watched *child = rig_finish(rig_submit(&request));
    ck_assert_int_ge(strtoll(text_of(&child->output[STREAM_STDOUT]), NULL, 10), made_us + ahead_us);
    ck_assert_int_le(child->exit.duration_us, clock_steady_us() - request.start_us);
}
END_TEST

START_TEST(the_job_has_the_timer_slack_that_the_daemon_was_given) {
    (void) scratch();
    ck_assert_int_eq(prctl(PR_SET_TIMERSLACK, 70000), 0);
    rig_start();
    rig.options->directory = _i == 1 ? scratch_path(".") : NULL;
    struct spawn_request request = rig_request("cat /proc/self/timerslack_ns");
    request.start_us = clock_steady_us() + 100 * MILLISECOND_US;
    ck_assert_str_eq(text_of(&rig_finish(rig_submit(&request))->output[STREAM_STDOUT]), "70000\n");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("process/head start");
    TCase *tests = tcase_create("head start");
    tcase_add_loop_test(tests, waits_for_its_instant_and_is_timed_from_it, 0, 2);
    tcase_add_loop_test(tests, the_job_has_the_timer_slack_that_the_daemon_was_given, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}

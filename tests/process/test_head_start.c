/* A child that is made ahead of its instant. */
#include "process/rig.h"

#include <stdlib.h>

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

Suite *test_suite(void) {
    Suite *suite = suite_create("process/head start");
    TCase *tests = tcase_create("head start");
    tcase_add_loop_test(tests, waits_for_its_instant_and_is_timed_from_it, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}

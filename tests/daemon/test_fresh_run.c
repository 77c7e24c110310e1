/* A run that is asked for the moment its job is saved. */
#include "support/instance.h"

START_TEST(run_takes_the_job_as_it_is_now) {
    struct instance *daemon = instance_start("daemon");
    for (int version = 0; version < 3; version++) {
        scratch_write("jobs.d/a.ini", "[a]\nschedule = @manual\ncommand = echo %d\n", version);
        ck_assert_str_eq(hbcron("run a").out, textf("%d\n", version));
    }
    instance_stop(daemon);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("fresh run");
    tcase_add_test(tests, run_takes_the_job_as_it_is_now);
    Suite *suite = suite_create("daemon: a fresh run");
    suite_add_tcase(suite, tests);
    return suite;
}

/* A run that its reader holds back, as a pipe would. */
#include "support/instance.h"

START_TEST(what_a_held_step_leaves_behind_can_still_write) {
    /* The step ends while `run` is megabytes behind, since nothing reads what that prints. */
    scratch_write("jobs.d/a.ini", "[a]\nschedule = @manual\nlog_output = no\ncommand = "
                                  "(head -c 8000000 /dev/zero; touch written) & sleep 1\n");
    struct instance *daemon = instance_start("daemon");
    struct started *run = shell_start("$HBCRON run a --state-dir state | { until [ -e go ]; do "
                                      "sleep 0.1; done; cat >/dev/null; }");
    instance_wait(daemon, 1, "event=run.finished result=success");
    wait_for_file("written");
    scratch_write("go", "\n");
    ASSERT_STATUS(started_finish(run), 0);
    instance_stop(daemon);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("held");
    tcase_add_test(tests, what_a_held_step_leaves_behind_can_still_write);
    Suite *suite = suite_create("engine: held output");
    suite_add_tcase(suite, tests);
    return suite;
}

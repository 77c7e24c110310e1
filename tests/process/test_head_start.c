/* A child that is made ahead of its instant. */
#include "process/rig.h"

#include <fcntl.h>
#include <signal.h>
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

static int64_t slack_of(pid_t pid) {
    CLEANUP(buffer_free) struct buffer text = { 0 };
    CLEANUP(closep) int fd = open(textf("/proc/%d/timerslack_ns", pid), O_RDONLY | O_CLOEXEC);
    return buffer_read(&text, fd, SIZE_MAX) < 0 ? -1 : strtoll(text.data, NULL, 10);
}

START_TEST(it_waits_without_slack) {
    struct spawn_request request = rig_request("true");
    request.start_us = clock_steady_us() + HOUR_US;
    const pid_t pid = rig_submit(&request)->session.leader;
    WAIT_UNTIL(slack_of(pid) <= 1);
    const int64_t slack = slack_of(pid);
    ck_assert_int_eq(kill(pid, SIGKILL), 0);
    rig_finish(rig_watch(&request.tag));
    SKIP_UNLESS(slack >= 0, "CAP_SYS_NICE");
    ck_assert_int_eq(slack, 1);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("process/head start");
    TCase *tests = tcase_create("head start");
    tcase_add_loop_test(tests, waits_for_its_instant_and_is_timed_from_it, 0, 2);
    tcase_add_loop_test(tests, the_job_has_the_timer_slack_that_the_daemon_was_given, 0, 2);
    tcase_add_test(tests, it_waits_without_slack);
    suite_add_tcase(suite, tests);
    return suite;
}

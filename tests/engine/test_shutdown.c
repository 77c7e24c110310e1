/* What TERM and INT do to running and waiting jobs, and to their pings. */
#include "support/instance.h"
#include "support/receiver.h"

#define HOLD "echo $$ > pid; until [ -e go ]; do sleep 0.02; done"
#define AT_START "schedule = @manual\nrun_at_start = yes\n"

static const int stops[] = { SIGTERM, SIGINT };

START_TEST(it_waits_for_a_running_job_and_starts_no_other) {
    scratch_write("jobs.d/a.ini", "[a]\n" AT_START "step = " HOLD "\nstep = sleep 1.2\n"
                                  "[tick]\nschedule = @every 1s\ncommand = true\n");
    struct instance *daemon = instance_start("daemon");
    wait_for_pid("pid");
    instance_signal(daemon, stops[_i]);
    instance_wait(daemon, 1, "event=daemon.stopping");
    size_t ticks = instance_count(daemon, "event=run.started job=tick");
    scratch_write("go", "%s", "");
    instance_finish(daemon);
    ck_assert_uint_eq(instance_count(daemon, "event=run.finished job=a result=success step=2"), 1);
    ck_assert_uint_eq(instance_count(daemon, "event=run.started job=tick"), ticks);
    ck_assert_uint_eq(instance_count(daemon, "event=daemon.stopped"), 1);
}
END_TEST

static const struct {
    const char *timeout;
    int signals;
} impatient[] = {
    { "200ms", 1 },
    { "none", 2 },
};

START_TEST(a_job_that_it_stops_is_interrupted_whatever_it_exits_with) {
    struct receiver *monitor = receiver_start();
    scratch_write("jobs.d/a.ini",
                  "[a]\n" AT_START "command = trap 'exit 0' TERM; " HOLD "\nheartbeat = %s/a\n"
                  "on_failure = echo $HBCRON_RESULT > hook\n",
                  receiver_url(monitor));
    struct instance *daemon = instance_start("daemon --shutdown-timeout %s", impatient[_i].timeout);
    pid_t job = wait_for_pid("pid");
    for (int i = 0; i < impatient[_i].signals; i++) {
        instance_signal(daemon, SIGTERM);
        instance_wait(daemon, 1, "event=daemon.stopping");
    }
    instance_finish(daemon);
    ck_assert(pid_is_gone(job));
    ck_assert_uint_eq(instance_count(daemon, "event=run.finished result=interrupted"), 1);
    ASSERT_CONTAINS(receiver_wait(monitor, 1, "/a/fail")->body, "interrupted");
    ck_assert_str_eq(scratch_read("hook"), "interrupted\n");
}
END_TEST

START_TEST(a_waiting_run_outlives_a_restart) {
    scratch_write("jobs.d/a.ini", "[a]\n" AT_START "lock = l\ncommand = " HOLD "\n"
                                  "[b]\nschedule = @reboot\nlock = l\ncommand = echo >> b\n");
    struct instance *daemon = instance_start("daemon --shutdown-timeout 0");
    wait_for_pid("pid");
    instance_stop(daemon);
    json_t *waiting = json_array_get(hbcron("history b --json").json, 0);
    ASSERT_MATCHES(waiting, "state=waiting");

    scratch_write("go", "%s", "");
    daemon = instance_start("daemon");
    instance_wait(daemon, 1, "result=success run_id=%s", json_get_text(waiting, "run_id"));
    instance_stop(daemon);
    ck_assert_uint_eq(scratch_count_lines("b"), 1);
}
END_TEST

START_TEST(a_silent_monitor_does_not_keep_it_from_ending) {
    struct receiver *monitor = receiver_start();
    receiver_script(monitor, (struct scripted){ .stall = true });
    scratch_write("jobs.d/a.ini", "[a]\n" AT_START "command = true\nheartbeat = %s/a\n",
                  receiver_url(monitor));
    struct instance *daemon = instance_start("daemon");
    instance_wait(daemon, 1, "event=run.finished");
    instance_stop(daemon);
    ck_assert_uint_eq(instance_count(daemon, "event=daemon.stopped"), 1);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("shutdown");
    ADD_TABLE_TEST(tests, it_waits_for_a_running_job_and_starts_no_other, stops);
    ADD_TABLE_TEST(tests, a_job_that_it_stops_is_interrupted_whatever_it_exits_with, impatient);
    tcase_add_test(tests, a_waiting_run_outlives_a_restart);
    tcase_add_test(tests, a_silent_monitor_does_not_keep_it_from_ending);
    Suite *suite = suite_create("engine: shutdown");
    suite_add_tcase(suite, tests);
    return suite;
}

/* A host that dies or freezes under its runs. */
#include "cluster/fleet.h"
#include "support/receiver.h"

#include <stdlib.h>
#include <string.h>

#define NOTE(step) "echo " step " $NODE >> steps; echo $HBCRON_FENCE >> fences"

static const struct host_setup hasty = { .lease = SHORT_LEASE };

static void start_on_a(const char *job) {
    (void) host_ask_later('a', textf("run %s", job));
    instance_wait(host('a'), 1, "event=run.started job=%s", job);
}

START_TEST(a_dead_hosts_runs_are_reported_or_resumed_elsewhere) {
    SKIP_UNLESS_POSTGRES();
    struct receiver *monitor = receiver_start();
    scratch_write("jobs.d/work.ini",
                  "[plain]\nschedule = @manual\nheartbeat = %s/plain\n"
                  "command = echo $NODE >> plain; " HOLD "\n"
                  "[steps]\nschedule = @manual\non_interrupt = resume\n"
                  "step = " NOTE("1") "\nstep = " NOTE("2") "; " HOLD "\nstep = " NOTE("3") "\n",
                  receiver_url(monitor));
    fleet_prepare();
    fleet_start(hasty);
    start_on_a("plain");
    start_on_a("steps");
    wait_for_lines("fences", 2);
    instance_kill(host('a'));
    scratch_write("go", "%s", "");

    WAIT_UNTIL(fleet_count("event=run.finished job=steps result=success attempt=2") == 1);
    ASSERT_CONTAINS(receiver_wait(monitor, 1, "/plain/fail")->body, "interrupted");
    fleet_audit();
    const char *steps = scratch_read("steps");
    ck_assert_msg(strcmp(steps, "1 a\n2 a\n2 b\n3 b\n") == 0 ||
                      strcmp(steps, "1 a\n2 a\n2 c\n3 c\n") == 0,
                  "%s", steps);
    ASSERT_STATUS(shell("sort -cnu fences"), 0);
    ck_assert_str_eq(scratch_read("plain"), "a\n");
    ck_assert_str_eq(sql("SELECT result, record->>'node' FROM hbcron_runs WHERE job = 'plain'"),
                     "interrupted a");
    ck_assert_uint_eq(receiver_count(monitor, "/plain/fail"), 1);
}
END_TEST

START_TEST(a_frozen_hosts_result_is_neither_recorded_nor_sent) {
    SKIP_UNLESS_POSTGRES();
    struct receiver *monitor = receiver_start();
    scratch_write("jobs.d/work.ini",
                  "[work]\nschedule = @manual\nheartbeat = %s/work\non_success = touch hook\n"
                  "command = " HOLD "; touch done\n",
                  receiver_url(monitor));
    fleet_prepare();
    fleet_start(hasty);
    start_on_a("work");
    receiver_wait(monitor, 1, "/work/start");
    instance_signal(host('a'), SIGSTOP);
    scratch_write("go", "%s", "");
    wait_for_file("done");
    receiver_wait(monitor, 1, "/work/fail");

    instance_signal(host('a'), SIGCONT);
    instance_wait(host('a'), 1, "event=run.abandoned job=work");
    fleet_audit();
    ck_assert_str_eq(sql("SELECT result FROM hbcron_runs WHERE job = 'work'"), "interrupted");
    ck_assert_uint_eq(fleet_count("job=work result=success"), 0);
    ck_assert_uint_eq(receiver_count(monitor, "/work"), receiver_count(monitor, "/work/start") + 1);
    ck_assert(!scratch_has("hook"));
    ASSERT_LACKS(host_ask('a', "history work --json").out, "success");
}
END_TEST

START_TEST(a_host_that_restarts_after_a_crash_stops_its_survivor_and_reports_it) {
    SKIP_UNLESS_POSTGRES();
    scratch_write("jobs.d/work.ini", "[work]\nschedule = @manual\ncommand = echo $$ > pid; " HOLD);
    fleet_prepare();
    fleet_start(hasty);
    start_on_a("work");
    pid_t survivor = wait_for_pid("pid");
    fleet_wait_ticks(2); /* for its ledger to have the run */
    instance_kill(host('a'));
    host_start('a', hasty);
    WAIT_UNTIL(pid_is_gone(survivor));
    WAIT_UNTIL(fleet_count("event=run.finished job=work result=interrupted") == 1);
    fleet_audit();
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("takeover");
    tcase_add_test(tests, a_dead_hosts_runs_are_reported_or_resumed_elsewhere);
    tcase_add_test(tests, a_frozen_hosts_result_is_neither_recorded_nor_sent);
    tcase_add_test(tests, a_host_that_restarts_after_a_crash_stops_its_survivor_and_reports_it);
    Suite *suite = suite_create("cluster: takeover");
    suite_add_tcase(suite, tests);
    return suite;
}

/* Whatever holds up or takes away what the daemon depends on, jobs get true results. */
#include "support/instance.h"

#include <fcntl.h>
#include <sys/stat.h>

#define TICK "[tick]\nschedule = @every 1s\ncommand = echo $HBCRON_SCHEDULED_EPOCH >> ticks\n"
#define AT_START "schedule = @manual\nrun_at_start = yes\n"

START_TEST(a_job_that_ended_while_the_daemon_was_stopped_is_no_overlap) {
    scratch_write("jobs.d/a.ini", "[a]\nschedule = @every 3s\ncommand = test -e pid && exit; "
                                  "echo $$ > pid; until [ -e go ]; do sleep 0.02; done\n");
    struct instance *daemon = instance_start("daemon");
    pid_t job = wait_for_pid("pid");
    instance_signal(daemon, SIGSTOP);
    int64_t stopped_us = clock_wall_us();
    scratch_write("go", "%s", "");
    WAIT_UNTIL(pid_is_gone(job) && clock_wall_us() > stopped_us + 3 * SECOND_US);
    instance_signal(daemon, SIGCONT);
    instance_wait(daemon, 2, "event=run.finished result=success");
    instance_stop(daemon);
    ck_assert_uint_eq(instance_count(daemon, "event=run.missed"), 0);
}
END_TEST

/* Opening a file waits for whoever has a lease on it, as it would for a dead file server. */
START_TEST(a_hung_exec_holds_up_only_its_own_job) {
    scratch_write("program", "#!/bin/sh\ntouch ran\n");
    ck_assert_int_eq(chmod("program", 0755), 0);
    (void) signal(SIGIO, SIG_IGN);
    CLEANUP(closep) int fd = open("program", O_RDONLY | O_CLOEXEC);
    SKIP_UNLESS(fcntl(fd, F_SETLEASE, F_WRLCK) == 0, "file leases");
    scratch_write("jobs.d/a.ini",
                  "[a]\n" AT_START "shell = none\ncommand = ./program\ntimeout = 3s\n" TICK);
    struct instance *daemon = instance_start("daemon");
    instance_wait(daemon, 1, "event=run.finished job=a result=timeout");
    instance_wait(daemon, 2, "event=run.finished job=tick result=success");
    instance_stop(daemon);
    ck_assert(!scratch_has("ran"));
}
END_TEST

START_TEST(hooks_that_hang_do_not_take_the_descriptors_of_jobs) {
    for (int i = 0; i < 40; i++)
        scratch_write(textf("jobs.d/%d.ini", i),
                      "[j%d]\nschedule = @every 1s\ncommand = true\non_success = sleep 600\n", i);
    struct instance *daemon = instance_watch(
        shell_start("ulimit -n 256; exec $HBCRON daemon --config hbcron.conf --jobs jobs.d "
                    "--state-dir state --shutdown-timeout 0"));
    instance_wait(daemon, 200, "event=run.finished result=success");
    ck_assert_uint_gt(instance_count(daemon, "event=hook.failed msg~descriptor"), 0);
    ck_assert_uint_eq(instance_count(daemon, "event=run.finished result=failure"), 0);
    instance_signal(daemon, SIGTERM);
    instance_wait(daemon, 1, "event=daemon.stopping");
    instance_stop(daemon);
}
END_TEST

/* The test holds the log's pipe open, full, and never reads it. */
static struct started *start_with_stalled_log(bool is_full) {
    ck_assert_int_eq(mkfifo(scratch_path("pipe"), 0600), 0);
    int fd = open("pipe", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    while (is_full && write(fd, "x", 1) == 1)
        continue;
    return shell_start("exec $HBCRON daemon --config hbcron.conf --jobs jobs.d --state-dir state "
                       "--shutdown-timeout 0 > pipe");
}

START_TEST(a_log_that_is_stalled_from_the_first_line_stops_nothing) {
    scratch_write("jobs.d/a.ini", TICK);
    scratch_write("jobs.d/README", "This earns a warning.\n");
    struct started *daemon = start_with_stalled_log(true);
    wait_for_lines("ticks", 1);
    ASSERT_STATUS(hbcron("upgrade"), 0);
    wait_for_lines("ticks", scratch_count_lines("ticks") + 1);
    started_signal(daemon, SIGTERM);
    ASSERT_STATUS(started_finish(daemon), 0);
}
END_TEST

START_TEST(a_flood_waits_for_the_log_and_a_modest_job_does_not) {
    scratch_write("jobs.d/a.ini",
                  "[flood]\n" AT_START "command = yes\n"
                  "[modest]\nschedule = @every 2s\n"
                  "command = yes $(printf %%099d 0) | head -n 2000; echo >> done\n");
    struct started *daemon = start_with_stalled_log(false);
    wait_for_lines("done", 2);
    started_signal(daemon, SIGTERM);
    ASSERT_STATUS(started_finish(daemon), 0);
}
END_TEST

START_TEST(entries_that_could_not_be_written_are_counted) {
    scratch_write("jobs.d/a.ini", TICK);
    /* A file past the size limit stands in for a full disk; appending goes to its end. */
    struct started *daemon = shell_start(
        "truncate -s 20M log; ulimit -f 20000; exec $HBCRON daemon --config hbcron.conf "
        "--jobs jobs.d --state-dir state >> log");
    wait_for_lines("ticks", 2);
    ck_assert_int_eq(truncate("log", 0), 0);
    ASSERT_CONTAINS(wait_for_lines("log", 3), "\"event\":\"log.dropped\",\"count\":");
    started_signal(daemon, SIGTERM);
    ASSERT_STATUS(started_finish(daemon), 0);
}
END_TEST

START_TEST(a_deleted_state_folder_is_made_anew_socket_and_all) {
    scratch_write("jobs.d/a.ini", TICK);
    struct instance *daemon = instance_start("daemon");
    ASSERT_STATUS(shell("mv state gone"), 0);
    WAIT_UNTIL(
        json_get_boolean(json_object_get(hbcron("status --json").json, "daemon"), "running"));
    ASSERT_STATUS(hbcron("upgrade"), 0);
    ASSERT_STATUS(shell("rm state/control; timeout 1 $HBCRON daemon --config hbcron.conf --jobs "
                        "jobs.d --state-dir state | grep -c daemon.started"),
                  1);
    instance_stop(daemon);
}
END_TEST

START_TEST(a_daemon_whose_state_folder_another_has_taken_stops) {
    scratch_write("jobs.d/a.ini", TICK);
    struct instance *first = instance_start("daemon");
    instance_signal(first, SIGSTOP);
    ASSERT_STATUS(shell("mv state gone"), 0);
    struct instance *second = instance_start("daemon");
    instance_wait(second, 2, "event=run.finished");
    instance_signal(first, SIGCONT);
    ASSERT_STATUS(started_finish(first->process), 1);
    ck_assert_uint_eq(instance_count(first, "event=ledger.failed 'msg~no run can start'"), 1);
    ASSERT_MATCHES(json_object_get(hbcron("status --json").json, "daemon"), "running=true");
    instance_stop(second);
    ck_assert_str_eq(shell("sort ticks | uniq -d").out, "");
}
END_TEST

START_TEST(state_files_that_another_user_made_first_are_refused) {
    SKIP_UNLESS_ROOT();
    ASSERT_STATUS(
        shell("mkdir -m 1777 state && touch state/other state/lock && chown 54321 state/lock"), 0);
    struct ran ran = hbcron("daemon");
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.out, "belongs to another user");
}
END_TEST

START_TEST(run_gives_a_slow_reader_all_the_output) {
    scratch_write("jobs.d/a.ini", "[a]\nschedule = @manual\nlog_output = no\n"
                                  "command = head -c 50000000 /dev/zero\n");
    struct instance *daemon = instance_start("daemon");
    ck_assert_str_eq(shell("$HBCRON run a --state-dir state | (sleep 1; wc -c)").out, "50000000\n");
    instance_stop(daemon);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("trouble");
    tcase_add_test(tests, a_job_that_ended_while_the_daemon_was_stopped_is_no_overlap);
    tcase_add_test(tests, a_hung_exec_holds_up_only_its_own_job);
    tcase_add_test(tests, hooks_that_hang_do_not_take_the_descriptors_of_jobs);
    tcase_add_test(tests, a_log_that_is_stalled_from_the_first_line_stops_nothing);
    tcase_add_test(tests, a_flood_waits_for_the_log_and_a_modest_job_does_not);
    tcase_add_test(tests, entries_that_could_not_be_written_are_counted);
    tcase_add_test(tests, a_deleted_state_folder_is_made_anew_socket_and_all);
    tcase_add_test(tests, a_daemon_whose_state_folder_another_has_taken_stops);
    tcase_add_test(tests, state_files_that_another_user_made_first_are_refused);
    tcase_add_test(tests, run_gives_a_slow_reader_all_the_output);
    Suite *suite = suite_create("engine: trouble");
    suite_add_tcase(suite, tests);
    return suite;
}

/* The real daemon through its own death, downtime, and trouble with its ledger. */
#include "store/audit.h"
#include "store/fixture.h"

static json_t *only_row(const char *job) {
    json_t *rows = history_rows(job, "run_id");
    ck_assert_uint_eq(json_array_size(rows), 1);
    return json_array_get(rows, 0);
}

static void sleep_for(int64_t span_us) {
    int64_t until_us = clock_steady_us() + span_us;
    WAIT_UNTIL(clock_steady_us() >= until_us);
}

/* A tick proves that the daemon has had its chance to start anything else. */
static void run_for_a_tick(void) {
    write_ticker("tick", "");
    struct instance *daemon = instance_start("daemon");
    wait_for_ticks("tick", 1);
    instance_stop(daemon);
}

START_TEST(one_daemon_has_the_folder_and_its_jobs_never_do) {
    scratch_write("jobs.d/a.ini", "[a]\nschedule = @reboot\ncommand = echo $$ > pid; sleep 100\n");
    struct instance *first = instance_start("daemon");
    pid_t job = wait_for_pid("pid");
    struct ran second = hbcron("daemon");
    ASSERT_STATUS(second, 1);
    ASSERT_CONTAINS(textf("%s%s", second.out, second.err), "already running");
    instance_kill(first);
    ck_assert(!pid_is_gone(job));
    instance_stop(instance_start("daemon"));
}
END_TEST

START_TEST(survivors_are_stopped_and_reported) {
    scratch_write("jobs.d/a.ini",
                  "[a]\nschedule = @reboot\nkill_timeout = 200ms\n"
                  "on_failure = echo $HBCRON_RESULT >> hook\n"
                  "command = trap '' TERM; setsid sh -c 'echo $$ > strayed; exec sleep 100' &"
                  " echo $$ >> pid; sleep 100\n");
    struct instance *daemon = instance_start("daemon");
    pid_t leader = wait_for_pid("pid"), strayed = wait_for_pid("strayed");
    instance_kill(daemon);
    ASSERT_MATCHES(only_row("a"), "state=running");
    daemon = instance_start("daemon");
    instance_wait(daemon, 1, "event=run.finished job=a result=interrupted");
    ck_assert(pid_is_gone(leader) && pid_is_gone(strayed));
    ck_assert_str_eq(wait_for_lines("hook", 1), "interrupted\n");
    instance_stop(daemon);
    ASSERT_MATCHES(only_row("a"), "result=interrupted attempt=1");
    ck_assert_uint_eq(scratch_count_lines("pid"), 1);
}
END_TEST

static void write_steps(const char *keys, const char *second) {
    scratch_write("jobs.d/a.ini",
                  "[a]\nschedule = @reboot\n%s\nstep = echo one $HBCRON_ATTEMPT >> steps\n"
                  "step = echo two $HBCRON_ATTEMPT >> steps; %s\n"
                  "step = echo three $HBCRON_ATTEMPT >> steps\n",
                  keys, second);
}

START_TEST(a_run_resumes_from_the_step_that_was_cut_short) {
    write_steps("on_interrupt = resume", "test $HBCRON_ATTEMPT = 2 || sleep 100");
    struct instance *daemon = instance_start("daemon --shutdown-timeout 0");
    const char *id = json_get_text(instance_wait(daemon, 1, "event=run.started"), "run_id");
    (void) wait_for_lines("steps", 2);
    (_i == 0 ? instance_kill : instance_stop)(daemon);
    daemon = instance_start("daemon");
    instance_wait(daemon, 1, "event=run.finished result=success run_id=%s", id);
    instance_stop(daemon);
    ck_assert_str_eq(scratch_read("steps"), "one 1\ntwo 1\ntwo 2\nthree 2\n");
    ASSERT_MATCHES(only_row("a"), "result=success attempt=2");
}
END_TEST

START_TEST(a_run_resumes_three_times_at_most) {
    write_steps("on_interrupt = resume", "sleep 100");
    for (size_t attempt = 1; attempt <= 4; attempt++) {
        struct instance *daemon = instance_start("daemon");
        (void) wait_for_lines("steps", 1 + attempt);
        instance_kill(daemon);
    }
    struct instance *daemon = instance_start("daemon");
    instance_wait(daemon, 1, "event=run.finished result=interrupted attempt=4");
    instance_stop(daemon);
    ck_assert_str_eq(scratch_read("steps"), "one 1\ntwo 1\ntwo 2\ntwo 3\ntwo 4\n");
}
END_TEST

START_TEST(retries_begin_at_the_failed_step_and_run_out) {
    write_steps("retries = 2\nretry_delay = 10ms", "exit 7");
    struct instance *daemon = instance_start("daemon");
    instance_wait(daemon, 1, "event=run.finished");
    instance_stop(daemon);
    ck_assert_uint_eq(instance_count(daemon, "event=run.retrying"), 2);
    ck_assert_str_eq(scratch_read("steps"), "one 1\ntwo 1\ntwo 2\ntwo 3\n");
    ASSERT_MATCHES(only_row("a"), "result=failure exit_code=7 attempt=3 step=2");
}
END_TEST

START_TEST(a_waiting_retry_outlives_a_crash_with_its_output) {
    write_steps("retries = 1\nretry_delay = 1h", "echo no luck; exit 7");
    struct instance *daemon = instance_start("daemon");
    WAIT_UNTIL(json_array_size(history_rows("a", "state=waiting attempt=1")) == 1);
    instance_kill(daemon);
    run_for_a_tick();
    ck_assert_uint_eq(scratch_count_lines("steps"), 2);

    run_sql("UPDATE unfinished SET due_us = due_us - 3600000000");
    daemon = instance_start("daemon");
    instance_wait(daemon, 1, "event=run.finished job=a result=failure attempt=2");
    instance_stop(daemon);
    CLEANUP(store_closep) struct store *reader = open_reader();
    ck_assert_str_eq(find_run(reader, (struct history_query){ .job = "a" }).output,
                     "no luck\nno luck\n");
}
END_TEST

START_TEST(reboot_runs_once_and_run_at_start_each_time) {
    scratch_write("jobs.d/a.ini", "[boot]\nschedule = @reboot\ncommand = echo >> boots\n"
                                  "[start]\nschedule = @manual\nrun_at_start = yes\n"
                                  "command = echo >> starts\n");
    struct instance *daemon = instance_start("daemon");
    instance_wait(daemon, 2, "event=run.finished");
    instance_kill(daemon);
    run_for_a_tick();
    ck_assert_uint_eq(scratch_count_lines("boots"), 1);
    ck_assert_uint_eq(scratch_count_lines("starts"), 2);
}
END_TEST

static const char *const modes[] = { "all", "latest", "none" };

static void wait_until_on_time(struct instance *daemon, size_t nth) {
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        instance_wait(daemon, nth, "event=run.finished job=%s trigger=schedule", modes[i]);
}

static void assert_caught_up(int64_t gap) {
    struct audit all = { 0 }, latest = { 0 }, none = { 0 };
    audit_ticker("all", &all);
    audit_ticker("latest", &latest);
    audit_ticker("none", &none);
    ck_assert(all.caught_up >= gap && all.in_downtime == 0);
    ck_assert(latest.caught_up == 1 && latest.in_downtime >= gap - 1);
    ck_assert(none.caught_up == 0 && none.in_downtime >= gap);
    ck_assert_uint_eq(json_array_size(history_rows("none", "reason=downtime")), 1);
    ASSERT_STATUS(shell("sort -c -n out/all"), 0);
}

static struct instance *start_with_each_mode(void) {
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        write_ticker(modes[i], textf("catch_up = %s\noverlap = queue", modes[i]));
    return instance_start("daemon");
}

static void stop_once_caught_up(struct instance *daemon) {
    instance_wait(daemon, 1, "event=run.missed job=none reason=downtime");
    wait_until_on_time(daemon, 1 + instance_count(daemon, "event=run.started job=none"));
    instance_stop(daemon);
}

START_TEST(downtime_follows_catch_up) {
    instance_stop(start_with_each_mode());
    run_sql("DELETE FROM runs; DELETE FROM unfinished; UPDATE jobs SET cursor = cursor - 60");
    ASSERT_STATUS(shell("rm -f out/*"), 0);
    stop_once_caught_up(instance_start("daemon"));
    assert_caught_up(59);
}
END_TEST

START_TEST(so_does_time_that_passes_under_sigstop) {
    struct instance *daemon = start_with_each_mode();
    wait_until_on_time(daemon, 1);
    instance_signal(daemon, SIGSTOP);
    sleep_for(12 * SECOND_US);
    instance_signal(daemon, SIGCONT);
    stop_once_caught_up(daemon);
    assert_caught_up(10);
}
END_TEST

START_TEST(a_short_gap_loses_nothing) {
    write_ticker("a", "catch_up = none");
    struct instance *daemon = instance_start("daemon");
    wait_for_ticks("a", 1);
    instance_stop(daemon);
    sleep_for(2200 * MILLISECOND_US);
    daemon = instance_start("daemon");
    wait_for_ticks("a", 3);
    instance_stop(daemon);
    struct audit totals = { 0 };
    audit_ticker("a", &totals);
    ck_assert_int_eq(totals.in_downtime, 0);
}
END_TEST

START_TEST(jobs_go_on_on_a_full_disk_and_a_restart_there_repeats_nothing) {
    SKIP_UNLESS(mount_small_disk("2m"), "a mount namespace");
    write_ticker("a", "catch_up = all");
    struct instance *daemon = instance_start("daemon");
    wait_for_ticks("a", 1);
    fill_disk();
    instance_wait(daemon, 1, "event=ledger.failed");
    wait_for_ticks("a", 2);
    (_i == 0 ? instance_kill : instance_stop)(daemon);
    fill_disk();
    ck_assert_uint_ge(json_array_size(history_rows("a", "run_id")), 1);

    daemon = instance_start("daemon");
    instance_wait(daemon, 1, "event=run.finished result=success");
    free_disk();
    instance_wait(daemon, 1, "event=ledger.recovered");
    instance_stop(daemon);
    struct audit totals = { 0 };
    audit_ticker("a", &totals);
    ck_assert_int_ge(totals.unrecorded, 2);
}
END_TEST

START_TEST(a_job_can_clean_the_full_disk_and_no_record_is_lost) {
    SKIP_UNLESS(mount_small_disk("2m"), "a mount namespace");
    run_for_a_tick();
    fill_disk();
    scratch_write("jobs.d/clean.ini", "[clean]\nschedule = @reboot\ncommand = rm state/filler\n");
    struct instance *daemon = instance_start("daemon");
    instance_wait(daemon, 1, "event=ledger.recovered");
    instance_wait(daemon, 1, "event=run.finished job=clean");
    instance_stop(daemon);
    ASSERT_MATCHES(only_row("clean"), "result=success");
    struct audit totals = { 0 };
    audit_ticker("tick", &totals);
    ck_assert_int_eq(totals.unrecorded, 0);
}
END_TEST

START_TEST(a_corrupt_ledger_is_kept_and_jobs_go_on) {
    run_for_a_tick();
    ASSERT_STATUS(shell("echo rubbish | dd of=" LEDGER " bs=4096 seek=%d conv=notrunc,sync", _i),
                  0);
    struct instance *daemon = instance_start("daemon");
    instance_wait(daemon, 1, "event=ledger.corrupt level=error");
    instance_wait(daemon, 1, "event=run.finished result=success");
    instance_stop(daemon);
    ASSERT_STATUS(shell("grep -q rubbish " LEDGER ".corrupt-*Z"), 0);
    ck_assert_str_eq(shell("cut -d' ' -f1 out/tick | uniq -d").out, "");
    ck_assert_uint_ge(json_array_size(history_rows("tick", "result=success")), 1);
}
END_TEST

START_TEST(a_deleted_ledger_gets_the_cursors_and_runs_again) {
    write_ticker("tick", "");
    scratch_write("jobs.d/a.ini", "[a]\nschedule = @reboot\ncommand = echo $$ >> pid; sleep 100\n");
    struct instance *daemon = instance_start("daemon");
    pid_t job = wait_for_pid("pid");
    ASSERT_STATUS(shell("rm " LEDGER "*"), 0);
    instance_wait(daemon, 1, "event=ledger.lost level=error");
    WAIT_UNTIL(json_array_size(history_rows("a", "state=running")) == 1);
    instance_kill(daemon);
    run_for_a_tick();
    ck_assert(pid_is_gone(job));
    ASSERT_MATCHES(only_row("a"), "result=interrupted");
}
END_TEST

START_TEST(a_newer_ledger_stops_the_start) {
    run_for_a_tick();
    run_sql("PRAGMA user_version = 1000");
    struct ran ran = hbcron("daemon");
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(textf("%s%s", ran.out, ran.err), "newer hbcron");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("recovery");
    TCase *tests = tcase_create("recovery");
    tcase_add_test(tests, one_daemon_has_the_folder_and_its_jobs_never_do);
    tcase_add_test(tests, survivors_are_stopped_and_reported);
    tcase_add_loop_test(tests, a_run_resumes_from_the_step_that_was_cut_short, 0, 2);
    tcase_add_test(tests, a_run_resumes_three_times_at_most);
    tcase_add_test(tests, retries_begin_at_the_failed_step_and_run_out);
    tcase_add_test(tests, a_waiting_retry_outlives_a_crash_with_its_output);
    tcase_add_test(tests, reboot_runs_once_and_run_at_start_each_time);
    tcase_add_test(tests, downtime_follows_catch_up);
    tcase_add_test(tests, so_does_time_that_passes_under_sigstop);
    tcase_add_test(tests, a_short_gap_loses_nothing);
    tcase_add_loop_test(tests, jobs_go_on_on_a_full_disk_and_a_restart_there_repeats_nothing, 0, 2);
    tcase_add_test(tests, a_job_can_clean_the_full_disk_and_no_record_is_lost);
    tcase_add_loop_test(tests, a_corrupt_ledger_is_kept_and_jobs_go_on, 0, 2);
    tcase_add_test(tests, a_deleted_ledger_gets_the_cursors_and_runs_again);
    tcase_add_test(tests, a_newer_ledger_stops_the_start);
    suite_add_tcase(suite, tests);
    return suite;
}

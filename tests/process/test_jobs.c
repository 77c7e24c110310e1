/* Children, as the real daemon runs them. */
#include "process/rig.h"
#include "support/instance.h"

#include <stdlib.h>
#include <string.h>

#define ONCE "schedule = @manual\nrun_at_start = yes\n"
#define TICK "[tick]\nschedule = @every 1s\ncommand = true\n"
#define DAEMON "daemon --shutdown-timeout 0s"
#define BY_HAND "\"$HBCRON\" " DAEMON " --config hbcron.conf --jobs jobs.d --state-dir state"

static struct instance *start_with(const char *keys) {
    scratch_write("jobs.d/a.ini", "[a]\n" ONCE "%s\n", keys);
    return instance_start(DAEMON);
}

static json_t *finished(struct instance *daemon) {
    return instance_wait(daemon, 1, "event=run.finished job=a");
}

/* What job `a` printed, once it has succeeded. */
static const char *printed(struct instance *daemon) {
    const json_t *outcome = finished(daemon);
    const json_t *lines = instance_entries(daemon, "event=run.output job=a");
    struct buffer text = { 0 };
    for (size_t i = 0; i < json_array_size(lines); i++)
        buffer_printf(&text, "%s\n", json_get_text(json_array_get(lines, i), "line"));
    ck_assert_msg(object_matches(outcome, "result=success"), "it failed: %s", text_of(&text));
    instance_stop(daemon);
    return keep(buffer_take(&text));
}

START_TEST(a_job_takes_nothing_of_the_daemon_with_it) {
    scratch_write("jobs.d/a.ini",
                  "[a]\n" ONCE "%s\n"
                  "step = ls /proc/$$/fd; readlink /proc/$$/fd/0; ulimit -n; umask\n"
                  "step = test $(cut -d' ' -f6 /proc/$$/stat) = $$\n"
                  "step = exec grep -E 'Sig(Blk|Ign)' /proc/self/status\n",
                  _i == 0 ? "" : "directory = /");
    struct started *process = shell_start(
        "ulimit -Sn 200; umask 077; trap '' HUP USR1; exec " BY_HAND " 7<. <hbcron.conf");
    ck_assert_str_eq(printed(instance_watch(process)),
                     "0\n1\n2\n/dev/null\n200\n0022\n"
                     "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
}
END_TEST

START_TEST(our_users_job_inherits_all_but_secrets_and_systemds_variables) {
    scratch_write("env", "export FROM_FILE='a b'\r\n");
    scratch_write(
        "jobs.d/a.ini",
        "[a]\n" ONCE "shell = none\ncommand = env\nenv = OWN=1\nenv_file = %s\n"
        "[b]\nschedule = @manual\ncommand = true\nheartbeat = http://127.0.0.1:%d/${KEY}\n",
        scratch_path("env"), free_port());
    struct instance *daemon = instance_start("KEPT=1 KEY=hunter2 WATCHDOG_PID=1 " DAEMON);
    const json_t *run = finished(daemon);
    const char *environment = printed(daemon);
    const char *const wanted[] = {
        "KEPT=1\n",
        "OWN=1\n",
        "FROM_FILE=a b\n",
        "HBCRON_JOB=a\n",
        "HBCRON_ATTEMPT=1\n",
        "HBCRON_SCHEDULED_EPOCH=",
        textf("HBCRON_RUN_ID=%s\n", json_get_text(run, "run_id")),
        textf("HBCRON_SCHEDULED_TIME=%s\n", json_get_text(run, "scheduled")),
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        ck_assert_msg(strstr(environment, wanted[i]), "%s is missing", wanted[i]);
    ck_assert(!strstr(environment, "hunter2") && !strstr(environment, "WATCHDOG_PID"));
}
END_TEST

START_TEST(jobs_start_where_the_daemon_is_or_under_systemd_at_home) {
    scratch_write("jobs.d/a.ini", "[a]\n" ONCE "command = test . -ef %s\n",
                  scratch_path(_i == 0 ? "." : "out"));
    printed(instance_start("HOME=%s %s " DAEMON, scratch_path("out"),
                           _i == 0 ? "" : "INVOCATION_ID=1"));
}
END_TEST

START_TEST(another_users_job_gets_only_its_own) {
    SKIP_UNLESS_ROOT();
    ck_assert_str_eq(
        printed(
            start_with("user = daemon\ncommand = id -un > /dev/stdout; test . -ef ~ && "
                       "tr '\\0' '\\n' < /proc/$$/environ | cut -d= -f1 | LC_ALL=C sort | xargs")),
        "daemon\nHBCRON_ATTEMPT HBCRON_JOB HBCRON_RUN_ID HBCRON_SCHEDULED_EPOCH "
        "HBCRON_SCHEDULED_TIME HOME LANG LOGNAME PATH SHELL USER\n");
}
END_TEST

static const struct {
    const char *keys, *outcome;
} outcomes[] = {
    { "command = exit 3", "result=failure exit_code=3" },
    { "command = kill -SEGV $$", "result=failure signal" },
    { "shell = none\ncommand = no-such-tool", "result=failure 'msg~execve no-such-tool: No such'" },
    { "directory = /missing\ncommand = true", "result=failure 'msg~chdir /missing: No such'" },
    { "user = no-such-user\ncommand = true", "result=failure 'msg~no such user'" },
    { "timeout = 200ms\ncommand = trap 'exit 0' TERM; sleep 60 & wait", "result=timeout" },
};

START_TEST(each_end_has_its_true_result) {
    struct instance *daemon = start_with(outcomes[_i].keys);
    ASSERT_MATCHES(finished(daemon), outcomes[_i].outcome);
    instance_stop(daemon);
}
END_TEST

START_TEST(a_hung_env_file_hangs_only_its_attempt) {
    scratch_write("env", "A=1\n");
    SKIP_UNLESS(make_open_hang("env") >= 0, "file leases");
    struct instance *daemon =
        start_with(textf("command = true\ntimeout = 200ms\nenv_file = %s", scratch_path("env")));
    ASSERT_MATCHES(finished(daemon), "result=timeout");
    instance_stop(daemon);
}
END_TEST

START_TEST(an_attempt_ends_with_its_main_process) {
    struct instance *daemon =
        start_with("command = (until [ -e go ]; do sleep 0.01; done; echo later) &");
    ASSERT_MATCHES(finished(daemon), "result=success");
    scratch_write("go", "\n");
    instance_wait(daemon, 1, "event=run.output job=a line=later");
    instance_stop(daemon);
}
END_TEST

START_TEST(a_kill_or_timeout_ends_the_whole_tree) {
    scratch_write("stay",
                  "trap '' TERM; echo $$ >> pids; [ $1 ] && kill -STOP $$; exec sleep 60\n");
    struct instance *daemon = start_with(
        textf("timeout = %s\nkill_timeout = 100ms\n"
              "command = sh stay & sh stay stop & (setsid sh stay &); env -i setsid sh stay",
              _i == 0 ? "1s" : "none"));
    char *pids = wait_for_lines("pids", 4);
    if (_i == 1)
        ASSERT_STATUS(hbcron("kill a"), 0);
    ASSERT_MATCHES(finished(daemon), _i == 0 ? "result=timeout" : "result=killed");
    for (int i = 0; i < 4; i++)
        ck_assert(pid_is_gone((pid_t) strtol(pids, &pids, 10)));
    instance_stop(daemon);
}
END_TEST

START_TEST(a_daemon_that_a_survivor_started_spares_itself) {
    scratch_write("jobs.d/a.ini",
                  "[a]\n" ONCE "command = test -e pid && exit; sleep 60 & echo $! > pid; "
                  "until [ -e go ]; do sleep 0.01; done; echo $$ > heir; exec " BY_HAND
                  " > heir.log 2>&1\n");
    struct instance *daemon = instance_watch(shell_start("export HBCRON; exec " BY_HAND));
    const pid_t survivor = wait_for_pid("pid");
    instance_kill(daemon);
    scratch_write("go", "\n");
    const pid_t heir = wait_for_pid("heir");
    WAIT_UNTIL(scratch_has("heir.log") && strstr(scratch_read("heir.log"), "\"interrupted\""));
    ck_assert(pid_is_gone(survivor) && !pid_is_gone(heir));
    ASSERT_LACKS(scratch_read("heir.log"), "daemon.stopping");
}
END_TEST

START_TEST(a_flood_delays_no_other_job_and_still_times_out) {
    scratch_write("jobs.d/a.ini",
                  TICK "[a]\n" ONCE "command = yes\ntimeout = 1.2s\nlog_output = no\n");
    struct instance *daemon = instance_start(DAEMON);
    ASSERT_MATCHES(finished(daemon), "result=timeout");
    instance_wait(daemon, 1, "event=run.finished job=tick result=success");
    instance_stop(daemon);
}
END_TEST

START_TEST(a_job_at_its_process_limit_harms_no_other) {
    SKIP_UNLESS_ROOT();
    scratch_write("jobs.d/tick.ini", TICK);
    struct instance *daemon = start_with(textf(
        "user = %d\ntimeout = 1s\nkill_timeout = 100ms\ncommand = trap '' TERM; prlimit --nproc=20 "
        "sh -c 'while :; do sleep 60 & done'; sleep 60",
        100000 + getpid()));
    ASSERT_MATCHES(finished(daemon), "result=timeout");
    ck_assert_uint_ge(instance_count(daemon, "event=run.output job=a stream=stderr line~fork"), 1);
    ASSERT_STATUS(shell("ps -u %d", 100000 + getpid()), 1);
    instance_wait(daemon, 1, "event=run.finished job=tick result=success");
    instance_stop(daemon);
}
END_TEST

static struct started *start_logging_to(const char *reader) {
    scratch_write("jobs.d/a.ini",
                  "[a]\n" ONCE "command = echo $$ > loud; seq -f %%0999g 20000; : > printed\n"
                  "[tick]\nschedule = @every 1s\ncommand = echo >> ticks\n");
    return shell_start("mkfifo pipe; (%s) < pipe & exec " BY_HAND " > pipe", reader);
}

START_TEST(a_stalled_log_reader_slows_only_jobs_that_print) {
    struct started *daemon =
        start_logging_to("until [ -e go ]; do sleep 0.02; done; grep -c run.output > count");
    wait_for_lines("ticks", 2);
    ck_assert(scratch_has("loud") && !scratch_has("printed"));
    scratch_write("go", "\n");
    wait_for_file("printed");
    WAIT_UNTIL(strstr(hbcron("history a").out, "success"));
    started_signal(daemon, SIGTERM);
    ASSERT_STATUS(started_finish(daemon), 0);
    ck_assert_str_eq(wait_for_lines("count", 1), "20000\n");
}
END_TEST

START_TEST(a_log_reader_that_goes_away_stops_nothing) {
    struct started *daemon = start_logging_to("head -c 10000 > /dev/null");
    wait_for_file("printed");
    wait_for_lines("ticks", scratch_count_lines("ticks") + 1);
    started_signal(daemon, SIGTERM);
    ASSERT_STATUS(started_finish(daemon), 0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("process/jobs");
    TCase *tests = tcase_create("jobs");
    tcase_add_loop_test(tests, a_job_takes_nothing_of_the_daemon_with_it, 0, 2);
    tcase_add_test(tests, our_users_job_inherits_all_but_secrets_and_systemds_variables);
    tcase_add_loop_test(tests, jobs_start_where_the_daemon_is_or_under_systemd_at_home, 0, 2);
    tcase_add_test(tests, another_users_job_gets_only_its_own);
    ADD_TABLE_TEST(tests, each_end_has_its_true_result, outcomes);
    tcase_add_test(tests, a_hung_env_file_hangs_only_its_attempt);
    tcase_add_test(tests, an_attempt_ends_with_its_main_process);
    tcase_add_loop_test(tests, a_kill_or_timeout_ends_the_whole_tree, 0, 2);
    tcase_add_test(tests, a_daemon_that_a_survivor_started_spares_itself);
    tcase_add_test(tests, a_flood_delays_no_other_job_and_still_times_out);
    tcase_add_test(tests, a_job_at_its_process_limit_harms_no_other);
    tcase_add_test(tests, a_stalled_log_reader_slows_only_jobs_that_print);
    tcase_add_test(tests, a_log_reader_that_goes_away_stops_nothing);
    suite_add_tcase(suite, tests);
    return suite;
}

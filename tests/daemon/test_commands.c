/* Commands that act on a job. Those in a loop run without a daemon, and then with one. */
#include "daemon/peer.h"

#include <string.h>

static struct instance *daemon_if(int wanted) {
    return wanted ? instance_start("daemon") : NULL;
}

static void stop_if(struct instance *daemon) {
    if (daemon)
        instance_stop(daemon);
}

static void wait_for_text(const char *file, const char *text) {
    WAIT_FOR(strstr(scratch_read(file), text), "%s in %s", text, file);
}

START_TEST(run_gives_output_and_status) {
    write_job("loud", "echo out; echo err >&2; exit 7", "");
    write_job("mixed", "test -e go", "");
    write_job("shot", "kill -USR1 $$", "");
    write_job("late", "trap 'exit 0' TERM; while sleep 0.01; do :; done", "timeout = 200ms");
    write_job("odd", "printf 'a\\0\\033b' | tr '\\0' 0; exit 4", "success_codes = 4\nenabled = no");
    struct instance *daemon = daemon_if(_i);
    struct ran ran = hbcron("run loud");
    ASSERT_STATUS(ran, 7);
    ck_assert_str_eq(ran.out, "out\n");
    ASSERT_CONTAINS(ran.err, "err\n");
    ASSERT_CONTAINS(ran.err, "failure: exit code 7");
    ASSERT_MATCHES(hbcron("run loud --json").json, "result=failure exit_code=7 trigger=manual");
    ASSERT_STATUS(hbcron("run shot"), 128 + SIGUSR1);
    ck_assert_int_ne(hbcron("run late").status, 0);
    ran = hbcron("run odd");
    ASSERT_STATUS(ran, 0);
    ck_assert_str_eq(ran.out, "a0\033b");
    ASSERT_CONTAINS(hbcron("run luod").err, "did you mean 'loud'?");

    ASSERT_CONTAINS(hbcron("logs loud").out, "out\n");
    ASSERT_MATCHES(hbcron("logs loud --json").json, "exit_code=7 output~err");
    ASSERT_CONTAINS(hbcron("status").out, "failure: exit code 7");
    ASSERT_CONTAINS(hbcron("status loud").out, "Its output");
    ASSERT_STATUS(hbcron("run mixed"), 1);
    scratch_write("go", "\n");
    ASSERT_STATUS(hbcron("run mixed"), 0);
    ASSERT_MATCHES(job_status("mixed"), "recent=SF");
    ASSERT_CONTAINS(hbcron("status mixed").out, " F✓\n");
    ASSERT_MATCHES(job_status("odd"), "state=disabled last_result=success next=null");
    stop_if(daemon);
}
END_TEST

START_TEST(a_mistake_makes_no_state) {
    write_job("backup", "true", "");
    static const char *const commands[] = { "run", "pause", "resume", "kill", "status", "logs" };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        ASSERT_STATUS(hbcron("%s bakup", commands[i]), 1);
    ck_assert(!scratch_has("state"));
}
END_TEST

START_TEST(run_waits_and_says_so) {
    write_job("first", GATED, "lock = db");
    write_job("second", "test -e go", "lock = db");
    struct instance *daemon = daemon_if(_i);
    struct started *first = hbcron_start("run first");
    wait_for_file("begun");
    ASSERT_MATCHES(job_status("first"), daemon ? "state=running" : "state=unfinished");
    struct started *second = hbcron_start("run second");
    wait_for_text(second->err_file, daemon ? "waiting for the lock 'db'" : "waiting for another");
    if (daemon)
        ASSERT_CONTAINS(hbcron("run first").err, "still running");
    scratch_write("go", "\n");
    ASSERT_STATUS(started_finish(first), 0);
    ASSERT_STATUS(started_finish(second), 0);
    stop_if(daemon);
}
END_TEST

START_TEST(run_says_when_it_waits_for_a_retry) {
    write_job("a", "false", "retries = 1\nretry_delay = 50m\nrun_at_start = yes");
    struct instance *daemon = instance_start("daemon");
    instance_wait(daemon, 1, "event=run.retrying");
    instance_stop(daemon);
    struct started *run = hbcron_start("run a");
    wait_for_text(run->err_file, "which tries again in ");
    started_signal(run, SIGINT);
    ck_assert_int_ne(started_finish(run).status, 0);
    ASSERT_MATCHES(job_status("a"), "state=idle last_result=killed");
}
END_TEST

START_TEST(the_files_speak_for_a_stopped_daemon) {
    write_job("a", "exit 3", "");
    struct instance *daemon = instance_start("daemon");
    ASSERT_STATUS(hbcron("run a"), 3);
    instance_signal(daemon, SIGSTOP);
    struct started *text = hbcron_start("status"), *history = hbcron_start("history");
    json_t *document = hbcron("status --json").json;
    struct ran shown = started_finish(text), listed = started_finish(history);
    instance_signal(daemon, SIGCONT);
    ASSERT_MATCHES(json_object_get(document, "daemon"),
                   textf("running=true silent=true pid=%d", daemon->pid));
    ASSERT_STATUS(shown, 0);
    ASSERT_CONTAINS(shown.out, "does not answer");
    ASSERT_CONTAINS(shown.out, "failure: exit code 3");
    ASSERT_CONTAINS(listed.out, "exit 3");
    ck_assert_str_eq(listed.err, "");
    instance_stop(daemon);
}
END_TEST

START_TEST(output_that_cannot_be_written_is_a_failure) {
    write_job("a", "echo out", "");
    struct instance *daemon = instance_start("daemon");
    struct ran ran = shell("$HBCRON run a --state-dir state > /dev/full");
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.err, "cannot write the output");
    ASSERT_STATUS(shell("$HBCRON logs a --state-dir state > /dev/full"), 1);
    instance_stop(daemon);
    ASSERT_STATUS(
        shell("$HBCRON run a --config hbcron.conf --jobs jobs.d --state-dir state > /dev/full"), 1);
}
END_TEST

static const struct {
    int signal;
    const char *result;
} signals[] = { { SIGINT, "last_result=killed" }, { SIGTERM, "last_result=interrupted" } };

START_TEST(a_signal_ends_a_run_of_its_own) {
    write_job("a", GATED, "");
    struct started *run = hbcron_start("run a");
    pid_t job = wait_for_pid("begun");
    started_signal(run, signals[_i].signal);
    ck_assert_int_ne(started_finish(run).status, 0);
    ck_assert(pid_is_gone(job));
    ASSERT_MATCHES(job_status("a"), signals[_i].result);
}
END_TEST

START_TEST(only_kill_ends_the_daemons_run) {
    write_job("a", GATED, "retries = 5\nretry_delay = 10ms");
    struct instance *daemon = instance_start("daemon");
    struct started *run = hbcron_start("run a");
    pid_t job = wait_for_pid("begun");
    started_signal(run, SIGINT);
    ASSERT_CONTAINS(started_finish(run).err, "goes on in the daemon");
    ck_assert(!pid_is_gone(job));
    ASSERT_STATUS(hbcron("kill a"), 0);
    instance_wait(daemon, 1, "event=run.finished result=killed attempt=1");
    ASSERT_STATUS(hbcron("kill a"), 1);
    instance_stop(daemon);
}
END_TEST

START_TEST(a_pause_outlives_restarts) {
    scratch_write("jobs.d/a.ini", "[a]\nschedule = @every 1s\ncommand = true\ncatch_up = all\n"
                                  "[b]\nschedule = @every 1s\ncommand = true\n");
    struct instance *daemon = daemon_if(_i);
    ASSERT_STATUS(hbcron("pause a"), 0);
    stop_if(daemon);
    ASSERT_MATCHES(job_status("a"), "state=paused next=null");
    daemon = instance_start("daemon");
    instance_wait(daemon, 2, "event=run.finished job=b");
    ck_assert_uint_eq(instance_count(daemon, "job=a"), 0);
    ASSERT_STATUS(hbcron(_i ? "resume a" : "pause a --for 100ms"), 0);
    instance_wait(daemon, 1, "event=run.finished job=a trigger=schedule");
    instance_stop(daemon);
    ck_assert_uint_eq(instance_count(daemon, "job=a event=run.missed"), 0);
    WAIT_UNTIL(object_matches(job_status("a"), "overdue"));
    ASSERT_CONTAINS(hbcron("status").out, "but no daemon has run it");
}
END_TEST

START_TEST(status_knows_the_jitter) {
    scratch_write("jobs.d/a.ini", "[a]\nschedule = 0 0 29 2 *\ncommand = true\njitter = 12h\n");
    const char *next = json_get_text(job_status("a"), "next");
    struct instance *daemon = instance_start("daemon");
    ck_assert_str_eq(json_get_text(job_status("a"), "next"), next);
    instance_stop(daemon);
}
END_TEST

START_TEST(backfill_runs_what_is_left) {
    scratch_write("own/a.ini",
                  "[a]\nschedule = 0 3 * * *\ntimezone = Asia/Tokyo\ncommand = "
                  "echo $HBCRON_SCHEDULED_TIME >> ran; test -e go || test $(wc -l < ran) != 2\n");
    struct instance *daemon = _i ? instance_start("daemon --jobs own") : NULL;
    const char *line =
        textf("backfill a --from 2020-01-02 --to 2020-01-05 %s", _i ? "" : "--jobs own");
    ck_assert_uint_eq(json_array_size(hbcron("%s --dry-run --json", line).json), 3);
    ck_assert(!scratch_has("ran"));
    struct ran ran = hbcron("%s", line);
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.out, "[3/3]");
    ASSERT_STATUS(hbcron("%s", line), 0);
    ASSERT_CONTAINS(hbcron("%s", line).out, "No occurrence");
    ck_assert_str_eq(scratch_read("ran"), "2020-01-01T18:00:00Z\n2020-01-02T18:00:00Z\n"
                                          "2020-01-03T18:00:00Z\n2020-01-02T18:00:00Z\n");
    stop_if(daemon);
}
END_TEST

START_TEST(logs_follows) {
    write_job("a", "echo before; " GATED "; echo after", "");
    struct instance *daemon = instance_start("daemon");
    hbcron_start("run a");
    const char *id = json_get_text(instance_wait(daemon, 1, "line=before"), "run_id");
    ck_assert_str_eq(hbcron("logs a").out, "before\n");
    struct started *of_run = hbcron_start("logs -f %.8s", id), *of_job = hbcron_start("logs -f a");
    wait_for_text(of_run->out_file, "before");
    wait_for_text(of_job->out_file, "before");
    scratch_write("go", "\n");
    ck_assert_str_eq(started_finish(of_run).out, "before\nafter\n");
    ASSERT_STATUS(hbcron("run a"), 0);
    instance_stop(daemon);
    struct ran ran = started_finish(of_job);
    ck_assert_str_eq(ran.out, "before\nafter\nbefore\nafter\n");
    ASSERT_CONTAINS(ran.err, "the daemon has stopped");
}
END_TEST

START_TEST(reload_shows_problems) {
    write_job("a", "true", "");
    struct instance *daemon = instance_start("daemon");
    write_job("a", "false", "timeot = 1s");
    struct ran ran = hbcron("reload");
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.out, "a.ini:4:");
    ASSERT_MATCHES(hbcron("reload --json").json, "jobs=1 errors=1");
    ASSERT_CONTAINS(hbcron("status a").out, "last good definition");
    ASSERT_STATUS(hbcron("run a"), 0);
    instance_stop(daemon);
    ASSERT_MATCHES(job_status("a"), "state=faulty last_result=success");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("commands");
    TCase *tests = tcase_create("commands");
    tcase_add_loop_test(tests, run_gives_output_and_status, 0, 2);
    tcase_add_test(tests, a_mistake_makes_no_state);
    tcase_add_loop_test(tests, run_waits_and_says_so, 0, 2);
    tcase_add_test(tests, run_says_when_it_waits_for_a_retry);
    tcase_add_test(tests, the_files_speak_for_a_stopped_daemon);
    tcase_add_test(tests, output_that_cannot_be_written_is_a_failure);
    ADD_TABLE_TEST(tests, a_signal_ends_a_run_of_its_own, signals);
    tcase_add_test(tests, only_kill_ends_the_daemons_run);
    tcase_add_loop_test(tests, a_pause_outlives_restarts, 0, 2);
    tcase_add_test(tests, status_knows_the_jitter);
    tcase_add_loop_test(tests, backfill_runs_what_is_left, 0, 2);
    tcase_add_test(tests, logs_follows);
    tcase_add_test(tests, reload_shows_problems);
    suite_add_tcase(suite, tests);
    return suite;
}

/* For a cluster job, commands mean the cluster, whichever host they are typed on. */
#include "cluster/fleet.h"

#define JOB "[job]\nscope = cluster\ntimezone = UTC\n"

static json_t *status_on(char name) {
    return json_array_get(json_object_get(host_ask(name, "status job --json").json, "jobs"), 0);
}

static void start_two(const char *job) {
    fleet_prepare();
    scratch_write("jobs.d/job.ini", JOB "%s\n", job);
    host_start('a', (struct host_setup){ 0 });
    host_start('b', (struct host_setup){ 0 });
}

START_TEST(a_run_on_one_host_is_seen_and_killed_from_another) {
    SKIP_UNLESS_POSTGRES();
    start_two("schedule = @manual\ncommand = echo hello; touch began; " HOLD);
    struct started *run = host_ask_later('a', "run job");
    wait_for_file("began");
    ASSERT_MATCHES(status_on('b'), "state=running node=a running=1 scope=cluster");
    ASSERT_CONTAINS(host_ask('b', "status").out, "The cluster has 2 hosts.");
    ASSERT_CONTAINS(host_ask('b', "status").out, "NODE");
    ASSERT_MATCHES(json_array_get(host_ask('b', "history job --json").json, 0),
                   "state=running node=a");
    struct ran second = host_ask('b', "run job");
    ASSERT_STATUS(second, 1);
    ASSERT_CONTAINS(second.err, "running on another host");

    ASSERT_STATUS(host_ask('b', "kill job"), 0);
    ASSERT_STATUS(started_finish(run), 128 + SIGTERM);
    ASSERT_MATCHES(status_on('b'), "state=idle node=a last_result=killed");
    ck_assert_uint_eq(json_array_size(host_ask('a', "history job --json").json), 1);
    ck_assert_str_eq(host_ask('a', "logs job").out, "hello\n");
    ASSERT_CONTAINS(host_ask('b', "logs job").err, "was on a, which has its output");
    ASSERT_STATUS(host_ask('a', "kill job"), 1);
    fleet_audit();
}
END_TEST

START_TEST(a_pause_holds_on_every_host_and_nothing_is_owed_for_it) {
    SKIP_UNLESS_POSTGRES();
    start_two("schedule = @every 1s\noverlap = allow\ncatch_up = all\ncommand = echo >> ran");
    wait_for_lines("ran", 1);
    ASSERT_STATUS(host_ask('a', "pause job"), 0);
    int64_t paused = clock_wall_us() / SECOND_US + 2;
    WAIT_UNTIL(object_matches(status_on('b'), "state=paused") &&
               clock_wall_us() > (paused + 2) * SECOND_US);
    size_t before = scratch_count_lines("ran");
    ASSERT_STATUS(host_ask('b', "resume job"), 0);
    wait_for_lines("ran", before + 2);
    fleet_audit();
    ck_assert_uint_eq(fleet_count("job=job scheduled=%s", time_format(paused, 0).text), 0);
    ck_assert_uint_eq(fleet_count("job=job event=run.missed"), 0);
}
END_TEST

START_TEST(backfill_knows_what_succeeded_elsewhere) {
    SKIP_UNLESS_POSTGRES();
    start_two("schedule = 0 0 1 1 *\ncommand = echo $NODE $HBCRON_SCHEDULED_TIME >> ran");
    ASSERT_STATUS(host_ask('a', "backfill job --from 2020-01-01 --to 2020-06-01"), 0);
    ASSERT_STATUS(host_ask('b', "backfill job --from 2020-01-01 --to 2021-06-01"), 0);
    ck_assert_str_eq(scratch_read("ran"), "a 2020-01-01T00:00:00Z\nb 2021-01-01T00:00:00Z\n");
    fleet_audit();
}
END_TEST

START_TEST(without_a_daemon_they_use_the_files_and_say_if_the_database_is_away) {
    SKIP_UNLESS_POSTGRES();
    start_two("schedule = @manual\ncommand = true");
    ASSERT_STATUS(host_ask('a', "run job"), 0);
    fleet_audit();
    ASSERT_MATCHES(status_on('b'), "last_result=success node=a");
    ASSERT_STATUS(host_ask('b', "pause job --for 1h"), 0);
    ASSERT_MATCHES(status_on('a'), "state=paused");

    host_configure('a', (struct host_setup){ .port = free_port() });
    struct ran history = host_ask('a', "history job --json");
    ASSERT_STATUS(history, 1);
    ASSERT_CONTAINS(history.err, "this host alone");
    ck_assert_uint_eq(json_array_size(history.json), 1);
    ASSERT_CONTAINS(host_ask('a', "status").out, "Cannot reach the cluster's database");
    ASSERT_STATUS(host_ask('a', "resume job"), 1);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("commands");
    tcase_add_test(tests, a_run_on_one_host_is_seen_and_killed_from_another);
    tcase_add_test(tests, a_pause_holds_on_every_host_and_nothing_is_owed_for_it);
    tcase_add_test(tests, backfill_knows_what_succeeded_elsewhere);
    tcase_add_test(tests, without_a_daemon_they_use_the_files_and_say_if_the_database_is_away);
    Suite *suite = suite_create("cluster: commands");
    suite_add_tcase(suite, tests);
    return suite;
}

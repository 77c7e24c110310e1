/* Locks, pings and pruning, across hosts. */
#include "cluster/fleet.h"
#include "support/receiver.h"

#define WORK "[work]\nschedule = @manual\n"

START_TEST(jobs_of_different_hosts_take_turns_at_a_lock) {
    SKIP_UNLESS_POSTGRES();
    for (const char *name = "abc"; *name; name++)
        scratch_write(textf("%c.d/turn.ini", *name),
                      "[turn-%c]\nschedule = @every 1s\nlock = l\n"
                      "command = " ALONE "sleep 0.4; echo >> turns.$NODE\n",
                      *name);
    fleet_prepare();
    fleet_start((struct host_setup){ 0 });
    for (const char *name = "abc"; *name; name++)
        wait_for_lines(textf("turns.%c", *name), 2);
    fleet_audit();
}
END_TEST

START_TEST(a_run_and_a_missed_stretch_are_each_reported_once) {
    SKIP_UNLESS_POSTGRES();
    struct receiver *monitor = receiver_start();
    scratch_write("jobs.d/work.ini",
                  "[quick]\nschedule = @every 1s\noverlap = allow\nheartbeat = %s/quick\n"
                  "command = echo >> quick\n"
                  "[stuck]\nschedule = @every 1s\nheartbeat = %s/stuck\ncommand = " HOLD "\n",
                  receiver_url(monitor), receiver_url(monitor));
    fleet_prepare();
    fleet_start((struct host_setup){ 0 });
    ASSERT_CONTAINS(receiver_wait(monitor, 1, "/stuck/fail")->body, "missed");
    WAIT_UNTIL(sql_number("SELECT max((record->'missed_count')::int) FROM hbcron_runs "
                          "WHERE job = 'stuck'") >= 3);
    ck_assert_uint_eq(receiver_count(monitor, "/stuck/start"), 1);
    ck_assert_uint_eq(receiver_count(monitor, "/stuck/fail"), 1);
    scratch_write("go", "%s", "");
    fleet_audit();
    ck_assert_uint_eq(receiver_count(monitor, "/quick/start"), scratch_count_lines("quick"));
    ck_assert_uint_eq(receiver_count(monitor, "/quick"), 2 * scratch_count_lines("quick"));
}
END_TEST

START_TEST(pruning_keeps_the_newest_runs_and_the_bad_ones) {
    SKIP_UNLESS_POSTGRES();
    scratch_write("jobs.d/work.ini", WORK "keep_runs = 2\ncommand = [ -e go ]\n");
    fleet_prepare();
    for (const char *name = "abc"; *name; name++)
        (void) host_configure(*name, (struct host_setup){ 0 });
    ASSERT_STATUS(host_ask('a', "run work"), 1);
    scratch_write("go", "%s", "");
    for (const char *name = "abcabc"; *name; name++)
        ASSERT_STATUS(host_ask(*name, "run work"), 0);
    ck_assert_str_eq(sql("SELECT record->>'node', result FROM hbcron_runs ORDER BY fence"),
                     "a failure\nb success\nc success");
    ck_assert_str_eq(sql("SELECT result_count, pruned_through > 0 FROM hbcron_jobs "
                         "WHERE name = 'work'"),
                     "7 t");
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("policies");
    tcase_add_test(tests, jobs_of_different_hosts_take_turns_at_a_lock);
    tcase_add_test(tests, a_run_and_a_missed_stretch_are_each_reported_once);
    tcase_add_test(tests, pruning_keeps_the_newest_runs_and_the_bad_ones);
    Suite *suite = suite_create("cluster: policies");
    suite_add_tcase(suite, tests);
    return suite;
}

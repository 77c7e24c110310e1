/* Overlap, locks, pings and pruning, across hosts. */
#include "cluster/fleet.h"
#include "support/receiver.h"

#include <string.h>

/* Fails the audit if another command holds the same file. */
#define ALONE "exec 9> alone.lock; flock -n 9 || touch overlaps; "
#define WORK "[work]\nschedule = @manual\n"

static const struct {
    const char *overlap;
    int statuses[3]; /* of runs asked for on a, b and c in turn */
    const char *starts, *results;
} policies[] = {
    { "skip", { 0, 1, 1 }, "a\n", "a success" },
    { "queue", { 0, 0, 1 }, "a\nb\n", "a success\nb success" },
    { "replace", { 143, 143, 0 }, "a\nb\nc\n", "a killed\nb killed\nc success" },
    { "allow", { 0, 0, 0 }, "a\nb\nc\n", "a success\nb success\nc success" },
};

static bool has_taken_effect(struct started *asker, char name, const char *overlap) {
    if (started_has_ended(asker))
        return true;
    if (name == 'b' && strcmp(overlap, "queue") == 0)
        return sql_number("SELECT count(*) FROM hbcron_unfinished WHERE job = 'work'") == 2;
    return scratch_has("starts") && strchr(scratch_read("starts"), name);
}

START_TEST(overlap_holds_across_hosts) {
    SKIP_UNLESS_POSTGRES();
    const char *overlap = policies[_i].overlap;
    scratch_write("jobs.d/work.ini", WORK "overlap = %s\ncommand = %s echo $NODE >> starts; " HOLD,
                  overlap, strcmp(overlap, "allow") == 0 ? "" : ALONE);
    fleet_prepare();
    fleet_start((struct host_setup){ 0 });
    struct started *askers[3];
    for (int i = 0; i < 3; i++) {
        askers[i] = host_ask_later("abc"[i], "run work");
        WAIT_UNTIL(has_taken_effect(askers[i], "abc"[i], overlap));
    }
    scratch_write("go", "%s", "");
    for (int i = 0; i < 3; i++)
        ASSERT_STATUS(started_finish(askers[i]), policies[_i].statuses[i]);
    fleet_audit();
    ck_assert_str_eq(scratch_read("starts"), policies[_i].starts);
    ck_assert_str_eq(
        sql("SELECT record->>'node', result FROM hbcron_runs WHERE job = 'work' ORDER BY 1"),
        policies[_i].results);
}
END_TEST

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
    ADD_TABLE_TEST(tests, overlap_holds_across_hosts, policies);
    tcase_add_test(tests, jobs_of_different_hosts_take_turns_at_a_lock);
    tcase_add_test(tests, a_run_and_a_missed_stretch_are_each_reported_once);
    tcase_add_test(tests, pruning_keeps_the_newest_runs_and_the_bad_ones);
    Suite *suite = suite_create("cluster: policies");
    suite_add_tcase(suite, tests);
    return suite;
}

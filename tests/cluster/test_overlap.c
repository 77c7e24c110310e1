/* Runs of one job that are asked for on several hosts. */
#include "cluster/fleet.h"

#include <string.h>

#define WORK "[work]\nschedule = @manual\n"

static const struct host_setup usual = { 0 };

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

START_TEST(a_run_by_hand_is_the_clusters_with_or_without_a_daemon) {
    SKIP_UNLESS_POSTGRES();
    scratch_write("jobs.d/work.ini", WORK "command = echo $NODE | tee -a work; " HOLD "; exit 3\n");
    fleet_prepare();
    (void) host_configure('b', usual);
    struct started *alone = host_ask_later('b', "run work");
    wait_for_lines("work", 1);
    host_start('a', usual);
    struct ran refused = host_ask('a', "run work");
    ASSERT_STATUS(refused, 1);
    ASSERT_CONTAINS(refused.err, "running on another host");

    scratch_write("go", "%s", "");
    ASSERT_STATUS(started_finish(alone), 3);
    struct ran ran = host_ask('a', "run work");
    ASSERT_STATUS(ran, 3);
    ck_assert_str_eq(ran.out, "a\n");
    ck_assert_str_eq(sql("SELECT record->>'node', record->'exit_code' FROM hbcron_runs "
                         "WHERE job = 'work' ORDER BY fence"),
                     "b 3\na 3");
    ck_assert_str_eq(sql("SELECT hbcron_status('{}')->'jobs'->'work'->>'last_node'"), "a");
    instance_stop(host('a'));

    postgres_stop(SIGINT);
    refused = host_ask('b', "run work");
    ASSERT_STATUS(refused, 1);
    ASSERT_CONTAINS(refused.err, "cannot be reached");
    ck_assert_str_eq(scratch_read("work"), "b\na\n");
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("overlap");
    ADD_TABLE_TEST(tests, overlap_holds_across_hosts, policies);
    tcase_add_test(tests, a_run_by_hand_is_the_clusters_with_or_without_a_daemon);
    Suite *suite = suite_create("cluster: overlap");
    suite_add_tcase(suite, tests);
    return suite;
}

/* A database that stops and comes back. */
#include "cluster/fleet.h"

static const int stops[] = { SIGINT, SIGQUIT };

START_TEST(a_run_outlives_a_restart_of_the_database) {
    SKIP_UNLESS_POSTGRES();
    scratch_write("jobs.d/work.ini", "[work]\nschedule = @manual\n"
                                     "command = echo >> work; " HOLD "; touch done\n");
    fleet_prepare();
    fleet_start((struct host_setup){ .lease = "2m" });
    struct started *asker = host_ask_later('a', "run work");
    wait_for_file("work");
    fleet_wait_ticks(1);

    postgres_stop(stops[_i]);
    scratch_write("go", "%s", "");
    wait_for_file("done");
    instance_wait(host('a'), 1, "event=cluster.failed");
    wait_for_lines("beat.a", scratch_count_lines("beat.a") + 2);
    ck_assert_uint_eq(fleet_count("event=run.finished job=work"), 0);
    postgres_start();
    ASSERT_STATUS(started_finish(asker), 0);
    fleet_audit();
    ck_assert_uint_eq(scratch_count_lines("work"), 1);
    ck_assert_uint_eq(fleet_count("result=interrupted"), 0);
}
END_TEST

START_TEST(hosts_go_on_in_a_database_that_has_lost_everything) {
    SKIP_UNLESS_POSTGRES();
    fleet_prepare();
    fleet_start((struct host_setup){ 0 });
    fleet_wait_ticks(2);
    postgres_stop(SIGQUIT);
    ASSERT_STATUS(shell("rm -r out/database && cp -a ../database out"), 0);
    postgres_start();
    for (const char *name = "abc"; *name; name++)
        instance_wait(host(*name), 2, "event=cluster.connected");
    fleet_wait_ticks(3);
    for (const char *name = "abc"; *name; name++)
        instance_stop(host(*name));
    ck_assert_str_eq(shell("sort tick.ran | uniq -d").out, "");
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("restarts");
    ADD_TABLE_TEST(tests, a_run_outlives_a_restart_of_the_database, stops);
    tcase_add_test(tests, hosts_go_on_in_a_database_that_has_lost_everything);
    Suite *suite = suite_create("cluster: restarts");
    suite_add_tcase(suite, tests);
    return suite;
}

/* Hosts that shut down or are upgraded. */
#include "cluster/fleet.h"

static const struct host_setup usual = { 0 };

/* The lease is longer than the test's patience. */
START_TEST(a_host_that_shuts_down_leaves_its_waiting_run_to_the_others) {
    SKIP_UNLESS_POSTGRES();
    scratch_write("jobs.d/work.ini",
                  "[first]\nschedule = @manual\nlock = l\ncommand = echo $NODE >> work; " HOLD "\n"
                  "[second]\nschedule = @manual\nlock = l\ncommand = echo $NODE >> work\n");
    fleet_prepare();
    host_start('a', (struct host_setup){ .lease = "5m" });
    host_start('b', (struct host_setup){ .lease = "12s" });
    (void) host_ask_later('b', "run first");
    wait_for_lines("work", 1);
    (void) host_ask_later('a', "run second");
    WAIT_UNTIL(sql_number("SELECT count(*) FROM hbcron_unfinished WHERE lock = 'l'") == 2);
    instance_stop(host('a'));
    scratch_write("go", "%s", "");
    instance_wait(host('b'), 1, "job=second result=success attempt=1");

    instance_wait(host_start('a', usual), 1, "event=run.abandoned job=second");
    fleet_audit();
    ck_assert_str_eq(scratch_read("work"), "b\nb\n");
}
END_TEST

START_TEST(an_upgrade_keeps_the_lease_and_the_run) {
    SKIP_UNLESS_POSTGRES();
    scratch_write("jobs.d/work.ini",
                  "[work]\nschedule = @manual\nstep = echo 1 $NODE >> work; " HOLD "\n"
                  "step = echo 2 $NODE >> work\n");
    fleet_prepare();
    fleet_start((struct host_setup){ 0 });
    (void) host_ask_later('a', "run work");
    wait_for_lines("work", 1);
    for (int round = 0; round < 3; round++) {
        for (const char *name = "abc"; *name; name++)
            ASSERT_STATUS(host_ask(*name, "upgrade"), 0);
        fleet_wait_ticks(1);
    }
    scratch_write("go", "%s", "");
    instance_wait(host('a'), 1, "job=work result=success attempt=1");
    fleet_audit();
    ck_assert_str_eq(scratch_read("work"), "1 a\n2 a\n");
    ck_assert_int_eq(sql_number("SELECT count(*) FROM hbcron_hosts"), 3);
    ck_assert_uint_eq(fleet_count("result=interrupted") + fleet_count("event=run.abandoned"), 0);
}
END_TEST

START_TEST(a_host_starts_upgrades_and_stops_without_its_database) {
    SKIP_UNLESS_POSTGRES();
    fleet_prepare();
    postgres_stop(SIGINT);
    instance_wait(host_launch('a', usual), 1, "event=cluster.failed");
    ASSERT_STATUS(host_ask('a', "upgrade"), 0);
    wait_for_lines("beat.a", 2);
    instance_stop(host('a'));
    ck_assert(!scratch_has("tick.ran"));
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("leaving");
    tcase_add_test(tests, a_host_that_shuts_down_leaves_its_waiting_run_to_the_others);
    tcase_add_test(tests, an_upgrade_keeps_the_lease_and_the_run);
    tcase_add_test(tests, a_host_starts_upgrades_and_stops_without_its_database);
    Suite *suite = suite_create("cluster: leaving");
    suite_add_tcase(suite, tests);
    return suite;
}

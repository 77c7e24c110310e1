/* A link to the database that silently drops traffic. */
#include "cluster/fleet.h"
#include "cluster/relay.h"

/* The run ignores TERM, and would hold the lock for a minute more if kill_timeout had its way. */
START_TEST(a_host_that_is_cut_off_ends_its_run_before_another_resumes_it) {
    SKIP_UNLESS_POSTGRES();
    scratch_write("jobs.d/work.ini",
                  "[work]\nschedule = @manual\non_interrupt = resume\nkill_timeout = 1m\n"
                  "command = exec 9> work.lock; flock -n 9 || touch overlaps; "
                  "trap '' TERM; echo $NODE >> work; " HOLD "\n");
    struct relay *link = relay_start(fleet_prepare());
    host_start('a', (struct host_setup){ .port = relay_port(link), .lease = "10s" });
    host_start('b', (struct host_setup){ 0 });
    host_start('c', (struct host_setup){ 0 });
    (void) host_ask_later('a', "run work");
    wait_for_lines("work", 1);

    relay_set_dropping(link, true);
    instance_wait(host('a'), 1, "event=cluster.lease_lost");
    wait_for_lines("beat.a", scratch_count_lines("beat.a") + 2);
    wait_for_lines("work", 2);
    scratch_write("go", "%s", "");
    relay_set_dropping(link, false);
    instance_wait(host('a'), 1, "event=run.abandoned job=work");
    fleet_audit();
    ck_assert_str_eq(sql("SELECT result, record->'attempt', record->>'node' <> 'a' "
                         "FROM hbcron_runs WHERE job = 'work'"),
                     "success 2 t");
}
END_TEST

/* The silence cuts a run of `latest` short, which the database still has when the hosts return. */
START_TEST(after_a_long_silence_jobs_follow_catch_up) {
    SKIP_UNLESS_POSTGRES();
    struct relay *link = relay_start(fleet_prepare());
    scratch_write("jobs.d/latest.ini",
                  "[latest]\nschedule = @every 1s\n"
                  "command = test -e held || { echo > held; exec sleep 600; }\n");
    fleet_start((struct host_setup){ .port = relay_port(link), .lease = SHORT_LEASE });
    fleet_wait_ticks(2);
    wait_for_lines("held", 1);

    relay_set_dropping(link, true);
    wait_for_lines("beat.a", scratch_count_lines("beat.a") + 2);
    size_t ticks = scratch_count_lines("tick.ran");
    wait_for_lines("beat.a", scratch_count_lines("beat.a") + 11);
    ck_assert_uint_eq(scratch_count_lines("tick.ran"), ticks);
    relay_set_dropping(link, false);

    WAIT_UNTIL(fleet_count("job=latest trigger=catch_up result=success") > 0);
    fleet_audit();
    ck_assert_uint_eq(fleet_count("event=run.missed job=long reason=cluster"), 1);
    ck_assert_uint_eq(fleet_count("event=run.missed job=latest reason=cluster"), 1);
    ck_assert_uint_eq(fleet_count("event=run.missed reason=downtime"), 0);
    ck_assert_uint_gt(fleet_count("job=tick trigger=catch_up result=success"), 0);
}
END_TEST

START_TEST(a_call_that_hangs_holds_up_no_exit) {
    SKIP_UNLESS_POSTGRES();
    struct relay *link = relay_start(fleet_prepare());
    host_start('a', (struct host_setup){ .port = relay_port(link), .lease = "1h" });
    relay_cause(link, LOSE_REPLY, "hbcron_exchange");
    relay_set_dropping(link, true);
    instance_signal(host('a'), SIGTERM);
    instance_wait(host('a'), 1, "event=daemon.stopping");
    instance_stop(host('a'));
    ck_assert_uint_eq(instance_count(host('a'), "event=daemon.stopped"), 1);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("outages");
    tcase_add_test(tests, a_host_that_is_cut_off_ends_its_run_before_another_resumes_it);
    tcase_add_test(tests, after_a_long_silence_jobs_follow_catch_up);
    tcase_add_test(tests, a_call_that_hangs_holds_up_no_exit);
    Suite *suite = suite_create("cluster: outages");
    suite_add_tcase(suite, tests);
    return suite;
}

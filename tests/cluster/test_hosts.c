/* Hosts whose clocks or job files differ. */
#include "cluster/fleet.h"
#include "support/shift.h"

#define RARE "[rare]\nschedule = @yearly\ncatch_up = none\ncommand = true\n"

static const struct host_setup usual = { 0 };

static void start_skewed(char name, int seconds) {
    const char *environment = shift_variables(textf("%c", name), seconds * SECOND_US);
    host_start(name, (struct host_setup){ .environment = environment });
}

START_TEST(clocks_that_differ_by_seconds_double_nothing_and_start_nothing_early) {
    SKIP_UNLESS_POSTGRES();
    scratch_write("jobs.d/time.ini", "%s",
                  "[time]\nschedule = @every 1s\noverlap = allow\ncommand = "
                  "echo $NODE $(($(date +%s%3N) - HBCRON_SCHEDULED_EPOCH * 1000)) "
                  "$HBCRON_SCHEDULED_EPOCH >> late\n"
                  "[own]\nschedule = @every 1s\nscope = host\ncommand = "
                  "[ $HBCRON_SCHEDULED_EPOCH -le $(date +%s) ] || touch ahead.$NODE\n");
    fleet_prepare();
    start_skewed('a', 5);
    wait_for_file("ahead.a");
    instance_wait(host('a'), 2, "job=time result=success");
    start_skewed('b', -3);
    host_start('c', usual);
    fleet_wait_ticks(3);
    instance_stop(host('a'));
    instance_stop(host('c'));
    /* What is later than this, b has claimed by its own slow clock, and not taken over. */
    long long alone = clock_wall_us() / SECOND_US + 1;
    WAIT_UNTIL(*shell("awk '$3 > %lld' late", alone).out != '\0');
    instance_wait(host('b'), 2, "job=tick result=success");
    fleet_audit();
    /* By the database's clock, a claim may come 30 ms early. */
    ck_assert_str_eq(shell("awk '$2 < -30 || $3 > %lld && $2 < 2900' late", alone).out, "");
}
END_TEST

START_TEST(job_files_that_differ_double_nothing) {
    SKIP_UNLESS_POSTGRES();
    const char *const schedules[] = { "@every 1s", "*/2 * * * * *", "* * * * * *" };
    for (int i = 0; i < 3; i++)
        scratch_write(textf("%c.d/mixed.ini", "abc"[i]),
                      "[mixed]\nschedule = %s\noverlap = allow\n"
                      "command = echo $HBCRON_SCHEDULED_EPOCH >> mixed\n",
                      schedules[i]);
    fleet_prepare();
    fleet_start(usual);
    wait_for_lines("mixed", 3);
    for (const char *name = "ac"; *name; name++) {
        ck_assert_int_eq(unlink(textf("%c.d/mixed.ini", *name)), 0);
        ASSERT_STATUS(host_ask(*name, "reload"), 0);
    }
    wait_for_lines("mixed", scratch_count_lines("mixed") + 2);
    fleet_audit();
    ck_assert_str_eq(shell("sort mixed | uniq -d").out, "");
    ck_assert_int_eq(sql_number("SELECT count(*) FROM hbcron_runs WHERE job = 'mixed' "
                                "AND result = 'success'"),
                     scratch_count_lines("mixed"));
}
END_TEST

static void remove_rare(char name) {
    ck_assert_int_eq(unlink(textf("%c.d/rare.ini", name)), 0);
    ASSERT_STATUS(host_ask(name, "reload"), 0);
    WAIT_UNTIL(
        sql_number("SELECT count(*) FROM hbcron_jobs WHERE name = 'rare' AND '%c' = ANY (nodes)",
                   name) == 0);
}

/* As if it had last been decided two years ago. */
static void start_b_after_downtime(void) {
    instance_stop(host('b'));
    sql("UPDATE hbcron_jobs SET cursor = cursor - 2 * 366 * 86400 WHERE name = 'rare'");
    scratch_write("b.d/rare.ini", RARE);
    host_start('b', usual);
}

START_TEST(a_job_is_owed_its_occurrences_until_the_last_host_removes_it) {
    SKIP_UNLESS_POSTGRES();
    scratch_write("a.d/rare.ini", RARE);
    scratch_write("b.d/rare.ini", RARE);
    fleet_prepare();
    fleet_start(usual);
    WAIT_UNTIL(sql_number("SELECT count(*) FROM hbcron_jobs, unnest(nodes) WHERE name = 'rare'") ==
               2);
    remove_rare('a');
    start_b_after_downtime();
    instance_wait(host('b'), 1, "event=run.missed job=rare reason=downtime");

    remove_rare('b');
    start_b_after_downtime();
    fleet_audit();
    ck_assert_uint_eq(instance_count(host('b'), "job=rare"), 0);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("hosts");
    tcase_add_test(tests, clocks_that_differ_by_seconds_double_nothing_and_start_nothing_early);
    tcase_add_test(tests, job_files_that_differ_double_nothing);
    tcase_add_test(tests, a_job_is_owed_its_occurrences_until_the_last_host_removes_it);
    Suite *suite = suite_create("cluster: hosts");
    suite_add_tcase(suite, tests);
    return suite;
}

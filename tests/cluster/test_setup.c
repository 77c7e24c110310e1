/* From one URL to a cluster: the schema, and whatever database or pooler it meets. */
#include "cluster/fleet.h"
#include "cluster/schema.h"

#define WORK "[work]\nschedule = @manual\n"

static const struct host_setup usual = { 0 };

START_TEST(hosts_may_start_together_on_an_empty_database) {
    SKIP_UNLESS_POSTGRES();
    fleet_prepare();
    /* Held up until all have found that there is no schema. */
    struct started *holder =
        sql_later("SELECT pg_advisory_lock(hashtext('hbcron_format')); SELECT pg_sleep(100)");
    WAIT_UNTIL(sql_number("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == 1);
    for (const char *name = "abcde"; *name; name++)
        (void) host_launch(*name, usual);
    WAIT_UNTIL(sql_number("SELECT count(*) FROM pg_locks WHERE NOT granted") >= 5);
    started_signal(holder, SIGINT);
    WAIT_UNTIL(fleet_count("event=cluster.connected") == 5);
    fleet_wait_ticks(2);
    ck_assert_uint_eq(fleet_count("event=cluster.failed"),
                      fleet_count("event=cluster.failed msg~time"));
    fleet_audit();
}
END_TEST

START_TEST(a_newer_format_is_refused_and_left_alone) {
    SKIP_UNLESS_POSTGRES();
    fleet_prepare();
    sql("CREATE TABLE hbcron_format AS SELECT %d AS format", SCHEMA_FORMAT + 1);
    instance_wait(host_launch('a', usual), 1, "event=cluster.failed msg~'a newer hbcron'");
    wait_for_lines("beat.a", 2);
    instance_stop(host('a'));
    ck_assert(!scratch_has("tick.ran"));
    ck_assert_str_eq(sql("SELECT tablename FROM pg_tables WHERE tablename LIKE 'hbcron%%'"),
                     "hbcron_format");
    ck_assert_int_eq(sql_number("TABLE hbcron_format"), SCHEMA_FORMAT + 1);
}
END_TEST

static const char *const habits[] = {
    "ALTER DATABASE postgres SET default_transaction_isolation = serializable;"
    "ALTER DATABASE postgres SET standard_conforming_strings = off;"
    "ALTER DATABASE postgres SET client_encoding = LATIN1",
    "CREATE SCHEMA own; ALTER DATABASE postgres SET search_path = own;"
    "CREATE PUBLICATION everything FOR ALL TABLES",
};

START_TEST(the_databases_own_settings_do_not_matter) {
    SKIP_UNLESS_POSTGRES();
    scratch_write("jobs.d/work.ini", WORK "directory = /no/it's\\\xe2\x82\xac$$\ncommand = true\n");
    fleet_prepare();
    sql("%s", habits[_i]);
    fleet_start((struct host_setup){ .lease = "8s" });
    ASSERT_STATUS(host_ask('a', "run work"), 1);
    WAIT_UNTIL(sql_number("TABLE hbcron_sweep") > 0);
    fleet_audit();
    ASSERT_CONTAINS(sql("SET client_encoding = UTF8; SELECT record->>'detail' FROM hbcron_runs "
                        "WHERE job = 'work'"),
                    "it's\\\xe2\x82\xac$$");
}
END_TEST

START_TEST(it_works_through_pgbouncer_in_transaction_mode) {
    SKIP_UNLESS_POSTGRES();
    SKIP_UNLESS(pgbouncer_is_usable(), "PgBouncer");
    scratch_write("jobs.d/work.ini", "[work]\nschedule = @manual\nlock = l\ncommand = echo hi\n");
    fleet_prepare();
    fleet_start((struct host_setup){ .port = pgbouncer_start() });
    fleet_wait_ticks(3);
    ck_assert_str_eq(host_ask('b', "run work").out, "hi\n");
    ck_assert_uint_eq(fleet_count("event=cluster.failed"), 0);
    fleet_audit();
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("setup");
    tcase_add_test(tests, hosts_may_start_together_on_an_empty_database);
    tcase_add_test(tests, a_newer_format_is_refused_and_left_alone);
    ADD_TABLE_TEST(tests, the_databases_own_settings_do_not_matter, habits);
    tcase_add_test(tests, it_works_through_pgbouncer_in_transaction_mode);
    Suite *suite = suite_create("cluster: setup");
    suite_add_tcase(suite, tests);
    return suite;
}

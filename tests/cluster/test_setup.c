/* From one URL to a cluster: the schema, the password, and running a job by hand. */
#include "cluster/database.h"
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

START_TEST(the_password_reaches_no_log_ledger_job_or_command) {
    SKIP_UNLESS_POSTGRES();
    scratch_write("jobs.d/work.ini", WORK "command = env\non_success = env > hook\n");
    fleet_prepare();
    host_start('a', usual);
    ASSERT_CONTAINS(host_ask('a', "run work").out, "HBCRON_FENCE=");
    wait_for_lines("hook", 1);
    sql("ALTER ROLE hbcron PASSWORD 'changed'; SELECT pg_terminate_backend(pid) "
        "FROM pg_stat_activity WHERE application_name = 'hbcron'");
    instance_wait(host('a'), 1, "event=cluster.failed msg~authentication");
    const char *const commands[] = { "status", "status --json", "check", "check --json",
                                     "history" };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        (void) host_ask('a', commands[i]);
    instance_stop(host('a'));
    ck_assert_str_eq(shell("grep -rl -e " PASSWORD " *.log hook a.state").out, "");
}
END_TEST

/* A refused one would have libpq quote a piece of the password as a host, a port or a database. */
static const struct {
    const char *url;
    bool is_taken;
} urls[] = {
    { "postgresql://u:left@right@127.0.0.1/db", false },
    { "postgresql://u:left/right@127.0.0.1/db", false },
    { "postgresql://u:left%right@127.0.0.1/db", false },
    { "postgresql://127.0.0.1?password=left@right", false },
    { "postgresql://127.0.0.1/db?password=left&right", false },
    { "postgresql://u:left%40%2F%25right@127.0.0.1/db", true },
    { "postgres://u:left@[::1]:5432,127.0.0.1:5433/db?sslmode=require", true },
    { "postgresql:///db?host=/run/postgresql", true },
};

START_TEST(a_url_that_would_spill_its_password_is_refused) {
    SKIP_UNLESS_POSTGRES();
    struct cause cause = { "" };
    ck_assert_int_eq(database_check_url(urls[_i].url, &cause) == 0, urls[_i].is_taken);
    ASSERT_LACKS(cause.text, "left");
    ASSERT_LACKS(cause.text, "right");
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("setup");
    tcase_add_test(tests, hosts_may_start_together_on_an_empty_database);
    tcase_add_test(tests, a_newer_format_is_refused_and_left_alone);
    ADD_TABLE_TEST(tests, the_databases_own_settings_do_not_matter, habits);
    tcase_add_test(tests, a_run_by_hand_is_the_clusters_with_or_without_a_daemon);
    tcase_add_test(tests, the_password_reaches_no_log_ledger_job_or_command);
    ADD_TABLE_TEST(tests, a_url_that_would_spill_its_password_is_refused, urls);
    Suite *suite = suite_create("cluster: setup");
    suite_add_tcase(suite, tests);
    return suite;
}

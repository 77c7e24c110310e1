/* The database's password. */
#include "cluster/database.h"
#include "cluster/fleet.h"

static const struct host_setup usual = { 0 };

START_TEST(the_password_reaches_no_log_ledger_job_or_command) {
    SKIP_UNLESS_POSTGRES();
    scratch_write("jobs.d/work.ini",
                  "[work]\nschedule = @manual\ncommand = env\non_success = env > hook\n");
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
    TCase *tests = tcase_create("secrets");
    tcase_add_test(tests, the_password_reaches_no_log_ledger_job_or_command);
    ADD_TABLE_TEST(tests, a_url_that_would_spill_its_password_is_refused, urls);
    Suite *suite = suite_create("cluster: secrets");
    suite_add_tcase(suite, tests);
    return suite;
}

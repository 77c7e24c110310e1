/* `check` and `import`, as a person runs them. */
#include "config/fixture.h"
#include "support/instance.h"

#include <string.h>

START_TEST(check_lists_jobs_and_problems) {
    scratch_write("jobs.d/a.ini",
                  "[a]\nschedule = 30 2 * * *\ntimezone = Asia/Tokyo\n"
                  "command = true\ndescription = \033[2J%0100d %030d\n",
                  0, 0);
    struct ran ran = hbcron("check");
    ASSERT_STATUS(ran, 0);
    ASSERT_CONTAINS(ran.out, "02:30");
    ASSERT_CONTAINS(ran.out, "(Asia/Tokyo)");
    ASSERT_CONTAINS(ran.out, "1 job, 0 errors, 0 warnings");
    ASSERT_LACKS(ran.out, "\033");

    scratch_write("jobs.d/b.ini", "[b]\nshedule = @daily\n");
    ran = hbcron("check");
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.out, "/b.ini:2: error: unknown key 'shedule'; did you mean 'schedule'?");
    ran = hbcron("check --json");
    ASSERT_STATUS(ran, 1);
    ASSERT_MATCHES(json_array_get(json_object_get(ran.json, "jobs"), 0),
                   "name=a 'schedule=30 2 * * *' timezone=Asia/Tokyo command=true next~T02:30");
    ASSERT_MATCHES(json_array_get(json_object_get(ran.json, "problems"), 0),
                   "file~b.ini line=2 severity=error message~shedule");
}
END_TEST

START_TEST(check_shows_no_secret) {
    scratch_write("hbcron.conf", "[daemon]\nhealthchecks_api_key = SECRET\n");
    const char *rest = "heartbeat = https://u:SECRET@h.example/SECRET?${KEY}\n"
                       "heartbeat_token = SECRET\nenv = A=SECRET\n";
    scratch_write("jobs.d/a.ini", JOB "%s[b]\nschedule = @daily\ncommand = true\n%s", rest, rest);
    struct ran ran = hbcron("KEY=SECRET check --json");
    ASSERT_CONTAINS(ran.out, "\"https://h.example\"");
    ASSERT_CONTAINS(ran.out, "b: it shares a heartbeat URL with 'a'");
    ASSERT_LACKS(ran.out, "SECRET");
    ASSERT_LACKS(hbcron("KEY=SECRET check").out, "SECRET");
}
END_TEST

START_TEST(an_unset_variable_is_a_warning_for_check) {
    scratch_write("hbcron.conf", "[daemon]\nhealthchecks_api_key = ${NOT_SET_HERE}\n"
                                 "[defaults]\nheartbeat = auto\n");
    scratch_write("jobs.d/a.ini", JOB);
    struct ran ran = hbcron("check");
    ASSERT_STATUS(ran, 0);
    ASSERT_CONTAINS(ran.out, "1 job, 0 errors, 1 warning");
}
END_TEST

START_TEST(check_knows_of_a_cluster_whose_password_it_lacks) {
    scratch_write("hbcron.conf", "[daemon]\ncluster = postgresql://a:${NOT_SET_HERE}@b/c\n");
    scratch_write("jobs.d/a.ini", JOB "scope = cluster\ntimezone = UTC\n");
    ASSERT_CONTAINS(hbcron("check").out, "1 job, 0 errors, 1 warning");
    scratch_write("jobs.d/a.ini", JOB);
    ASSERT_CONTAINS(hbcron("check").out, "error: in a cluster, a job or [defaults] must set scope");
}
END_TEST

static const struct {
    const char *lines, *warning; /* NULL for none */
} slips[] = {
    { "command = no-such-program x", "'no-such-program' is not found on PATH" },
    { "command = /no/such x", "/no/such does not exist" },
    { "command = /etc/passwd", "/etc/passwd is not executable" },
    { "command = ls\nenv = PATH=/nowhere", "'ls' is not found on PATH" },
    { "command = \"echo hello\"", "the whole command is in quotes" },
    { "command = ls –l", "a typographic dash" },
    { "command = ls | wc", "pipefail" },
    { "command = ls > x\nshell = none", "is only an argument" },
    { "command = ls\nshell = /no/sh", "/no/sh does not exist" },
    { "command = ls\ndirectory = /no/such", "the directory /no/such does not exist" },
    { "command = ls\nenv_file = /no/such", "the env_file /no/such does not exist" },
    { "command = ls\nuser = no-such", "there is no user 'no-such'" },
    { "command = ls\ngroup = no-such", "there is no group 'no-such'" },
    { "command = ls\non_failure = /no/hook", "/no/hook does not exist" },
    { "command = ls\n[b]\nschedule = * 3 * * *\ncommand = ls", "warning: b: " },
    { "command = ls | wc\nshell = sh -o pipefail", NULL },
    { "command = cd /x && ls 'a|b' \\| || $B # c | d", NULL },
    { "command = A=1 ./x", NULL },
    { "command = ./x\nuser = 54321", NULL },
};

START_TEST(check_warns_of_slips) {
    scratch_write("jobs.d/a.ini", "[a]\nschedule = @daily\n%s\n", slips[_i].lines);
    struct ran ran = hbcron("check");
    ASSERT_STATUS(ran, 0);
    ASSERT_CONTAINS(ran.out, slips[_i].warning ? slips[_i].warning : " 0 warnings");
}
END_TEST

START_TEST(import_keeps_comments_and_the_owner) {
    scratch_write("tab", "# nightly\n@daily x\n# the end\n");
    struct ran ran = hbcron("import --user bob tab");
    ASSERT_STATUS(ran, 0);
    ASSERT_CONTAINS(ran.out, "# nightly\n[tab-x-");
    ASSERT_CONTAINS(ran.out, "# the end\n");
    ASSERT_CONTAINS(ran.err, "cron still runs the original");
    ck_assert_str_eq(shown(load_ini(ran.out), "user"), "'bob'");
    ASSERT_STATUS(hbcron("import --user bob --system tab"), 2);
    ASSERT_STATUS(hbcron("import --user '' tab"), 1);
    ASSERT_STATUS(hbcron("import missing"), 1);
}
END_TEST

START_TEST(import_fails_aloud_and_loses_no_line) {
    struct ran ran = shell("printf '@daily bob x\\n61 * * * * bob y' | $HBCRON import --system -");
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.err, "-:2: schedule: ");
    ASSERT_CONTAINS(ran.out, "# NOT IMPORTED: 61 * * * * bob y\n");
    ck_assert_str_eq(shown(load_ini(ran.out), "command"), "'x'");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("commands");
    TCase *tcase = tcase_create("commands");
    tcase_add_test(tcase, check_lists_jobs_and_problems);
    tcase_add_test(tcase, check_shows_no_secret);
    tcase_add_test(tcase, an_unset_variable_is_a_warning_for_check);
    tcase_add_test(tcase, check_knows_of_a_cluster_whose_password_it_lacks);
    ADD_TABLE_TEST(tcase, check_warns_of_slips, slips);
    tcase_add_test(tcase, import_keeps_comments_and_the_owner);
    tcase_add_test(tcase, import_fails_aloud_and_loses_no_line);
    suite_add_tcase(suite, tcase);
    return suite;
}

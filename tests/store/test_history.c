/* The history command, on ledgers that are written here. */
#include "store/fixture.h"
#include "support/instance.h"

#include <string.h>

static void write_ledger(void) {
    CLEANUP(store_closep) struct store *store = open_store();
    struct run_record runs[] = {
        make_run("backup", T0, RESULT_SUCCESS),
        make_run("backup", T0 + 60, RESULT_FAILURE),
        make_run("billing", T0 + 120, RESULT_MISSED),
        make_run("backup", T0 + 600, RESULT_FAILURE),
    };
    runs[1].attempt = 2;
    runs[2].missed_count = 3;
    runs[2].last_missed = T0 + 240;
    runs[3].phase = PHASE_WAITING;
    runs[3].trigger = TRIGGER_MANUAL;
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        memset(&runs[i].id, (int) (0x11 * (i + 1)), sizeof runs[i].id);
        store_put_run(store, &runs[i], NULL, 0, 0);
    }
    commit(store);
}

START_TEST(the_table) {
    write_ledger();
    ck_assert_str_eq(hbcron("TZ=UTC history").out,
                     "RUN       JOB      SCHEDULED            RESULT   TOOK  NOTE\n"
                     "44444444  backup   2027-01-15 08:10:00  waiting  -     manual\n"
                     "33333333  billing  2027-01-15 08:02:00  missed   -     downtime, 3 times\n"
                     "22222222  backup   2027-01-15 08:01:00  failure  1s    exit 3, attempt 2\n"
                     "11111111  backup   2027-01-15 08:00:00  success  1s\n");
    ck_assert_str_eq(hbcron("TZ=Asia/Tokyo history billing").out,
                     "RUN       SCHEDULED            RESULT  TOOK  NOTE\n"
                     "33333333  2027-01-15 17:02:00  missed  -     downtime, 3 times\n");
}
END_TEST

START_TEST(long_and_hostile_text_fits_the_line) {
    CLEANUP(store_closep) struct store *store = open_store();
    struct run_record run = make_run(textf("%0*d", _i * 12 + 1, 0), T0, RESULT_INTERRUPTED);
    COPY_TEXT(run.detail, textf("\033[2J\né%0150d", 0));
    if (_i % 2 == 0)
        COPY_TEXT(run.node, "web-1.eu-central.example.org");
    store_put_run(store, &run, NULL, 0, 0);
    commit(store);
    struct ran ran = hbcron("history");
    ck_assert_int_eq(strstr(ran.out, "NODE") && strstr(ran.out, "web-1"), _i % 2 == 0);
    ASSERT_CONTAINS(ran.out, "…");
    ASSERT_LACKS(ran.out, "\033");
    size_t width = 0;
    for (const char *c = strchr(ran.out, '\n') + 1; c[1] != '\0'; c++)
        width += (*c & 0xc0) != 0x80;
    ck_assert_uint_eq(width, 80);
}
END_TEST

START_TEST(the_document) {
    write_ledger();
    json_t *runs = hbcron("history --json").json;
    ck_assert_uint_eq(json_array_size(runs), 4);
    ASSERT_MATCHES(json_array_get(runs, 0), "state=waiting trigger=manual");
    ck_assert(!object_matches(json_array_get(runs, 0), "result"));
    ASSERT_MATCHES(json_array_get(runs, 1), "result=missed reason=downtime count=3");
    ASSERT_MATCHES(json_array_get(runs, 2),
                   "job=backup run_id=22222222-2222-2222-2222-222222222222 result=failure "
                   "exit_code=3 attempt=2 duration_ms=1000 scheduled=2027-01-15T08:01:00Z "
                   "started=2027-01-15T08:01:00.000Z finished=2027-01-15T08:01:01.000Z");
}
END_TEST

static const struct {
    const char *flags;
    size_t count;
} selections[] = {
    { "backup", 3 },
    { "-n 2", 2 },
    { "-n 0", 4 },
    { "--failed", 2 },
    { "backup --failed", 1 },
    { "--since 2027-01-15T08:04:00Z", 2 },
    { "--since '2027-01-15 08:05'", 1 },
    { "--since @1800000060 -n 2", 2 },
    { "--since 2027-01-16", 0 },
};

START_TEST(flags_select) {
    write_ledger();
    struct ran ran = hbcron("TZ=UTC history --json %s", selections[_i].flags);
    ASSERT_STATUS(ran, 0);
    ck_assert(json_is_array(ran.json));
    ck_assert_uint_eq(json_array_size(ran.json), selections[_i].count);
}
END_TEST

START_TEST(since_takes_a_duration_and_lifts_the_default_limit) {
    CLEANUP(store_closep) struct store *store = open_store();
    for (int hours = 0; hours < 30; hours++)
        put_run(store, "a", (clock_wall_us() - hours * HOUR_US) / SECOND_US, RESULT_SUCCESS, 0);
    commit(store);
    ck_assert_uint_eq(json_array_size(hbcron("history --json").json), 20);
    ck_assert_uint_eq(json_array_size(hbcron("history --json --since 90m").json), 2);
    ck_assert_uint_eq(json_array_size(hbcron("history --json --since '23.5h ago'").json), 24);
}
END_TEST

static const struct {
    const char *words;
    int status;
    const char *says;
} complaints[] = {
    { "bakcup", 1, "did you mean 'backup'?" }, { "frehs", 1, "did you mean 'fresh'?" },
    { "fresh", 0, "No runs of fresh" },        { "-n many", 2, "number of runs" },
    { "--since 2027", 2, "--since" },          { "--since none", 2, "--since" },
};

START_TEST(it_says_what_is_wrong) {
    write_ledger();
    scratch_write("jobs.d/a.ini", "[fresh]\nschedule = @daily\ncommand = true\n");
    struct ran ran = hbcron("history %s", complaints[_i].words);
    ASSERT_STATUS(ran, complaints[_i].status);
    ASSERT_CONTAINS(ran.status == 0 ? ran.out : ran.err, complaints[_i].says);
}
END_TEST

START_TEST(without_a_ledger_there_are_no_runs) {
    ck_assert_str_eq(hbcron("history --json").out, "[]\n");
    ASSERT_CONTAINS(hbcron("history").out, "No runs are recorded in");
    ck_assert(!scratch_has("state"));
}
END_TEST

START_TEST(without_permission_it_says_what_to_do) {
    write_ledger();
    struct ran ran = shell("chmod 0 state; %s \"$HBCRON\" history --state-dir state; s=$?;"
                           "chmod 700 state; exit $s",
                           geteuid() == 0 ? "setpriv --bounding-set -all" : "");
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.err, "sudo");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("history");
    TCase *tests = tcase_create("history");
    tcase_add_test(tests, the_table);
    tcase_add_loop_test(tests, long_and_hostile_text_fits_the_line, 0, 5);
    tcase_add_test(tests, the_document);
    ADD_TABLE_TEST(tests, flags_select, selections);
    tcase_add_test(tests, since_takes_a_duration_and_lifts_the_default_limit);
    ADD_TABLE_TEST(tests, it_says_what_is_wrong, complaints);
    tcase_add_test(tests, without_a_ledger_there_are_no_runs);
    tcase_add_test(tests, without_permission_it_says_what_to_do);
    suite_add_tcase(suite, tests);
    return suite;
}

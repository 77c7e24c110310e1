/* A cluster's history, which comes in pages, or not at all. */
#include "cluster/fleet.h"

enum {
    RUNS = 4500,
};

/* The run that the host makes itself is the newest, and the others are numbered by `attempt`. */
static void fill_cluster(int count) {
    fleet_prepare();
    scratch_write("jobs.d/job.ini",
                  "[job]\nscope = cluster\ntimezone = UTC\nschedule = @manual\ncommand = true\n");
    host_configure('a', (struct host_setup){ 0 });
    ASSERT_STATUS(host_ask('a', "run job"), 0);
    sql("INSERT INTO hbcron_runs SELECT md5(n::text)::uuid, job, n / 7, 10 + n, result, record || "
        "jsonb_build_object('id', md5(n::text)::uuid, 'scheduled', n / 7, 'due_us', n, 'attempt', "
        "n) "
        "FROM hbcron_runs, generate_series(1, %d) n",
        count - 1);
}

START_TEST(a_long_history_comes_whole_and_once) {
    SKIP_UNLESS_POSTGRES();
    fill_cluster(RUNS);
    static const int limits[] = { 0, 20, 2000, 2001, 9000 };
    for (size_t row = 0; row < COUNT_OF(limits); row++) {
        int count = limits[row] > 0 && limits[row] < RUNS ? limits[row] : RUNS;
        struct ran ran = host_ask('a', textf("history --json -n %d", limits[row]));
        ASSERT_STATUS(ran, 0);
        ck_assert_uint_eq(json_array_size(ran.json), count);
        for (int i = 1; i < count; i++)
            ck_assert_int_eq(json_get_integer(json_array_get(ran.json, i), "attempt"), RUNS - i);
    }
}
END_TEST

static const char *const questions[] = {
    "history",
    "history job",
    "resume job",
    "kill job",
    "backfill job --dry-run --from 2020-01-01 --to 2020-01-02",
};

START_TEST(without_the_url_this_host_does_not_pass_for_the_cluster) {
    scratch_write("hbcron.conf",
                  "[daemon]\ncluster = postgresql://a:${UNSET_WORD}@127.0.0.1:1/a\n");
    scratch_write("jobs.d/job.ini",
                  "[job]\nscope = cluster\ntimezone = UTC\nschedule = @daily\ncommand = true\n"
                  "[own]\nscope = host\nschedule = @daily\ncommand = true\n");
    struct ran ran = hbcron("%s", questions[_i]);
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.err, "no daemon gives its URL");
    ASSERT_CONTAINS(hbcron("status").out, "Cannot reach the cluster's database");
    ASSERT_STATUS(hbcron("history own"), 0);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("history");
    tcase_add_test(tests, a_long_history_comes_whole_and_once);
    ADD_TABLE_TEST(tests, without_the_url_this_host_does_not_pass_for_the_cluster, questions);
    Suite *suite = suite_create("cli: history");
    suite_add_tcase(suite, tests);
    return suite;
}

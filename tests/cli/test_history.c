/* A cluster's history, which comes in pages. */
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

Suite *test_suite(void) {
    TCase *tests = tcase_create("history");
    tcase_add_test(tests, a_long_history_comes_whole_and_once);
    Suite *suite = suite_create("cli: history");
    suite_add_tcase(suite, tests);
    return suite;
}

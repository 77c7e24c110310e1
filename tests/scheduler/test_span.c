#include "scheduler/span.h"
#include "scheduler/world.h"
#include "support/suite.h"

#define YEAR INT64_C(31536000)

/* In seconds from ORIGIN. With `most`, the row is for span_newest. */
static const struct {
    const char *schedule;
    int64_t after, until, most;
    struct span want;
} cases[] = {
    { "@every 10s", 10, 30, -1, { 20, 30, 2, false } },
    { "@every 10s", 9, 29, -1, { 10, 20, 2, false } },
    { "@every 10s", 10, 19, -1, { 0 } },
    { "@every 10s", 30, 10, -1, { 0 } },
    { "@manual", 0, YEAR, -1, { 0 } },
    { "@daily", 0, YEAR, -1, { 86400, YEAR, 365, false } },
    { "* * * * * *", 0, 1000, -1, { 1, 1000, 1000, false } },
    { "* * * * * *", 0, 1001, -1, { 1, 1001, 1001, false } },
    { "* * * * * *", 0, 1002, -1, { 1, 1002, 1001, true } },
    { "* * * * * *", 0, 100 * YEAR, -1, { 1, 100 * YEAR, 1001, true } },
    { "* * 0 * * *", 0, YEAR - 1, -1, { 1, YEAR - 86400 + 3599, 1001, true } },

    { "@every 10s", 0, 35, 0, { 0 } },
    { "@every 10s", 0, 35, 1, { 30, 30, 1, false } },
    { "@every 10s", 10, 30, 5, { 20, 30, 2, false } },
    { "@every 10s", 30, 10, 5, { 0 } },
    { "@reboot", 0, YEAR, 5, { 0 } },
    { "* * * * * *", 0, 100 * YEAR, 1000, { 100 * YEAR - 999, 100 * YEAR, 1000, false } },
};

START_TEST(spans) {
    CLEANUP(job_unrefp)
    struct job *job = job_from_spec("a", &(struct job_spec){ .schedule = cases[_i].schedule });
    int64_t after = ORIGIN + cases[_i].after, until = ORIGIN + cases[_i].until;
    struct span span = cases[_i].most < 0 ? span_between(job, after, until)
                                          : span_newest(job, after, until, cases[_i].most);
    ck_assert_int_eq(span.count, cases[_i].want.count);
    ck_assert_int_eq(span.count_is_lower_bound, cases[_i].want.count_is_lower_bound);
    if (span.count > 0) {
        ck_assert_int_eq(span.first - ORIGIN, cases[_i].want.first);
        ck_assert_int_eq(span.last - ORIGIN, cases[_i].want.last);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("span");
    TCase *tcase = tcase_create("span");
    ADD_TABLE_TEST(tcase, spans, cases);
    suite_add_tcase(suite, tcase);
    return suite;
}

/* Tables of reference cases. The columns of next.tsv are the expression, the zone, a time, the
 * next instants after it, and a category. Its rows are generated: a brute-force evaluator and at
 * least one other scheduler agree on each, but for policy-* rows, which pin a choice of ours. */
#include "schedule/fixtures.h"
#include "support/scratch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define OUTSIDE SOURCE_ROOT "/../shared/schedules"

static void check_instants(char *row) {
    const char *expression = strsep(&row, "\t"), *zone_text = strsep(&row, "\t");
    const struct schedule *schedule = parsed(expression);
    CLEANUP(zone_unrefp) struct zone *zone = NULL;
    struct cause cause;
    ck_assert_msg(zone_load(zone_text, &zone, &cause) == 0, "%s", cause.text);
    int64_t from = strtoll(strsep(&row, "\t"), NULL, 10), last = -1;
    char *instants = strsep(&row, "\t");
    for (const char *item; (item = strsep(&instants, ","));) {
        int64_t after = last < 0 ? from : last, want = strtoll(item, NULL, 10), next = -1,
                previous = -1;
        (void) schedule_next(schedule, zone, after, &next);
        (void) schedule_previous(schedule, zone, from, want, &previous);
        ck_assert_msg(next == want && previous == last,
                      "%s in %s after %" PRId64 ": next %" PRId64 ", not %" PRId64
                      "; previous %" PRId64,
                      expression, zone_text, after, next, want, previous);
        last = want;
    }
}

static void check_refusal(char *row) {
    const char *expression = strsep(&row, "\t");
    struct schedule *schedule = NULL;
    struct cause cause;
    ck_assert_msg(schedule_parse(expression, &schedule, &cause) == -EINVAL, "%s", expression);
    ck_assert_ptr_null(schedule);
    ck_assert_msg((strcmp(row, "never-fires") == 0) == (strstr(cause.text, "never fires") != NULL),
                  "%s: %s", row, cause.text);
}

static size_t check_rows(const char *path, void (*check)(char *row)) {
    size_t count = 0;
    char *text = scratch_read(path);
    for (char *row; (row = strsep(&text, "\n")) && *row != '\0'; count++)
        check(row);
    return count;
}

START_TEST(generated_cases_hold) {
    ck_assert_uint_gt(check_rows(SOURCE_ROOT "/tests/schedule/next.tsv", check_instants), 2900);
}
END_TEST

START_TEST(cases_of_other_schedulers_hold) {
    SKIP_UNLESS(access(OUTSIDE, F_OK) == 0, OUTSIDE);
    ck_assert_uint_gt(check_rows(OUTSIDE "/peer-suite.tsv", check_instants), 200);
}
END_TEST

START_TEST(what_other_schedulers_refuse_is_refused) {
    SKIP_UNLESS(access(OUTSIDE, F_OK) == 0, OUTSIDE);
    ck_assert_uint_gt(check_rows(OUTSIDE "/invalid.tsv", check_refusal), 80);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("reference");
    TCase *tcase = tcase_create("reference");
    tcase_add_test(tcase, generated_cases_hold);
    tcase_add_test(tcase, cases_of_other_schedulers_hold);
    tcase_add_test(tcase, what_other_schedulers_refuse_is_refused);
    suite_add_tcase(suite, tcase);
    return suite;
}

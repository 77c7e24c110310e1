/* The edges of the searches; test_reference and test_brute_force cover the middle. */
#include "schedule/calendar.h"
#include "schedule/fixtures.h"

#include <errno.h>

#define ALWAYS_SKIPPED "*/30 2 * 3 0#2" /* in New York */

static const struct {
    const char *expression, *zone, *after, *want;
} nexts[] = {
    { "@every 90s", "UTC", "1970-01-01T00:01:30Z", "1970-01-01T00:03:00Z" },
    { "@every 90s", "UTC", "1969-12-31T23:59:59Z", "1970-01-01T00:00:00Z" },
    { "@every 1d", "Asia/Tokyo", "2027-01-02T12:00:00Z", "2027-01-03T00:00:00Z" },
    { "0 0 29 2 */7", "Europe/Berlin", "2088-02-29T00:00:00Z", "2128-02-28T23:00:00Z" },
    { "30 2 * 3 0#2", "America/New_York", "2026-01-01T00:00:00Z", "2026-03-08T07:00:00Z" },
    { "0 12 1 7 *", "Europe/Berlin", "9000-01-01T00:00:00Z", "9000-07-01T10:00:00Z" },
    { ALWAYS_SKIPPED, "America/New_York", "2026-01-01T00:00:00Z", NULL },
    { "@yearly", "UTC", "9999-01-01T00:00:00Z", NULL },
    { "@reboot", "UTC", "2026-01-01T00:00:00Z", NULL },
    { "@manual", "UTC", "2026-01-01T00:00:00Z", NULL },
};

START_TEST(next) {
    int64_t found = 1;
    int r = schedule_next(parsed(nexts[_i].expression), loaded(nexts[_i].zone),
                          instant(nexts[_i].after), &found);
    ck_assert_int_eq(r, nexts[_i].want ? 0 : -ENOENT);
    ck_assert_int_eq(found, nexts[_i].want ? instant(nexts[_i].want) : 1);
}
END_TEST

START_TEST(previous_excludes_both_ends) {
    const struct schedule *schedule = parsed("@every 10s");
    const struct zone *utc = loaded("UTC");
    int64_t found;
    ck_assert_int_eq(schedule_previous(schedule, utc, 10, 20, &found), -ENOENT);
    ck_assert_int_eq(schedule_previous(schedule, utc, 50, 20, &found), -ENOENT);
    ck_assert_int_eq(schedule_previous(schedule, utc, 9, 20, &found), 0);
    ck_assert_int_eq(found, 10);
}
END_TEST

START_TEST(extreme_times_do_not_overflow) {
    const struct schedule *schedule = parsed("* * * * * *");
    const struct zone *zone = loaded("America/New_York");
    int64_t found;
    ck_assert_int_eq(schedule_next(schedule, zone, INT64_MAX, &found), -ENOENT);
    ck_assert_int_eq(schedule_previous(schedule, zone, INT64_MIN, INT64_MAX, &found), 0);
    ck_assert_int_eq(found, LATEST_TIME);
    ck_assert_int_eq(zone_offset(zone, INT64_MIN), -17762);
    ck_assert_int_eq(zone_offset(zone, INT64_MAX), -5 * HOUR);
}
END_TEST

static const struct {
    const char *expression, *zone;
    int64_t want;
} gaps[] = {
    { "* * * * * *", "Europe/Berlin", 1 },
    { "*/45 * * * * *", "UTC", 45 },
    { "0-10 0,50 * * * *", "UTC", 50 * MINUTE - 10 },
    { "* 0-59 0-23 * * *", "Europe/Berlin", HOUR + 1 },
    { "@every 90s", "UTC", 90 },
    { "@daily", "UTC", DAY },
    { "@daily", "Europe/Berlin", 25 * HOUR },
    { "0 1,23 * * *", "UTC", 22 * HOUR },
    { "* 2 * * *", "Europe/Berlin", 46 * HOUR + MINUTE },
    { "0 9 * * 1-5", "UTC", 3 * DAY },
    { "@monthly", "UTC", 31 * DAY },
    { "0 0 29 2 *", "UTC", 1461 * DAY },
    { "@reboot", "UTC", -ENOENT },
    { ALWAYS_SKIPPED, "America/New_York", -ENOENT },
};

START_TEST(longest_gap) {
    int64_t gap;
    int r = schedule_longest_gap(parsed(gaps[_i].expression), loaded(gaps[_i].zone),
                                 instant("2027-01-02T00:00:00Z"), &gap);
    ck_assert_int_eq(r < 0 ? r : gap, gaps[_i].want);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("instants");
    TCase *tcase = tcase_create("instants");
    ADD_TABLE_TEST(tcase, next, nexts);
    tcase_add_test(tcase, previous_excludes_both_ends);
    tcase_add_test(tcase, extreme_times_do_not_overflow);
    ADD_TABLE_TEST(tcase, longest_gap, gaps);
    suite_add_tcase(suite, tcase);
    return suite;
}

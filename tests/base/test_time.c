/* base/duration and base/clock. */
#include "base/duration.h"
#include "support/suite.h"

#include <errno.h>

static const struct {
    const char *text;
    int64_t want; /* microseconds, or a negative errno */
} durations[] = {
    { "0", 0 },
    { "90", 90 * SECOND_US },
    { "90s", 90 * SECOND_US },
    { "1h30m", 90 * MINUTE_US },
    { " 1H\t30M ", 90 * MINUTE_US },
    { "1.5h", 90 * MINUTE_US },
    { ".1", 100 * MILLISECOND_US },
    { "5 min", 5 * MINUTE_US },
    { "2 days", 2 * DAY_US },
    { "1w", 7 * DAY_US },
    { "500ms", 500 * MILLISECOND_US },
    { "None", NEVER },
    { "36525d", 36525 * DAY_US },
    { "36526d", -ERANGE },
    { "99999999999999999999999999", -ERANGE },
    { "", -EINVAL },
    { "h", -EINVAL },
    { ".", -EINVAL },
    { "1h30", -EINVAL },
    { "1 2", -EINVAL },
    { "-5s", -EINVAL },
    { "1e3", -EINVAL },
    { "1,5h", -EINVAL },
    { "1 month", -EINVAL },
};

START_TEST(durations_are_read) {
    int64_t span_us;
    int r = duration_parse(durations[_i].text, &span_us);
    ck_assert_int_eq(r < 0 ? r : span_us, durations[_i].want);
}
END_TEST

static const struct {
    int64_t span_us;
    const char *exact, *rough;
} spans[] = {
    { 0, "0s", "0ms" },
    { 3 * MILLISECOND_US, "3ms", "3ms" },
    { SECOND_US, "1s", "1s" },
    { 1230 * MILLISECOND_US, "1s230ms", "1.2s" },
    { 42100 * MILLISECOND_US, "42s100ms", "42s" },
    { 303 * SECOND_US, "5m3s", "5m3s" },
    { HOUR_US + SECOND_US, "1h1s", "1h" },
    { 52 * HOUR_US + MINUTE_US, "2d4h1m", "2d4h" },
    { NEVER, "none", "none" },
};

START_TEST(durations_are_written_and_read_back) {
    struct short_text exact = duration_format(spans[_i].span_us);
    struct short_text rough = duration_format_roughly(spans[_i].span_us);
    ck_assert_str_eq(exact.text, spans[_i].exact);
    ck_assert_str_eq(rough.text, spans[_i].rough);
    int64_t span_us;
    ck_assert_int_eq(duration_parse(exact.text, &span_us), 0);
    ck_assert_int_eq(span_us, spans[_i].span_us);
}
END_TEST

static const struct {
    int64_t time;
    int32_t offset;
    const char *want;
} times[] = {
    { 0, 0, "1970-01-01T00:00:00Z" },
    { 0, 20700, "1970-01-01T05:45:00+05:45" },
    { 0, -1800, "1969-12-31T23:30:00-00:30" },
    { 0, -2670, "1969-12-31T23:16:00-00:44" }, /* still the same instant */
    { 4294967296, 0, "2106-02-07T06:28:16Z" },
};

START_TEST(times_are_rfc_3339) {
    struct short_text written = time_format(times[_i].time, times[_i].offset);
    ck_assert_str_eq(written.text, times[_i].want);
}
END_TEST

START_TEST(milliseconds_are_cut_not_rounded) {
    struct short_text written = time_format_us(59009999);
    ck_assert_str_eq(written.text, "1970-01-01T00:00:59.009Z");
}
END_TEST

START_TEST(sums_stop_at_never) {
    ck_assert_int_eq(time_after(1, 2), 3);
    ck_assert_int_eq(time_after(NEVER, -1), NEVER);
    ck_assert_int_eq(time_after(-1, NEVER), NEVER);
    ck_assert_int_eq(time_after(NEVER - 1, 2), NEVER);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("time");
    TCase *tcase = tcase_create("time");
    ADD_TABLE_TEST(tcase, durations_are_read, durations);
    ADD_TABLE_TEST(tcase, durations_are_written_and_read_back, spans);
    ADD_TABLE_TEST(tcase, times_are_rfc_3339, times);
    tcase_add_test(tcase, milliseconds_are_cut_not_rounded);
    tcase_add_test(tcase, sums_stop_at_never);
    suite_add_tcase(suite, tcase);
    return suite;
}

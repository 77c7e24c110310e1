#include "base/clock.h"
#include "schedule/fixtures.h"
#include "schedule/zone_table.h"
#include "support/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

static void compare_at(const struct zone *zone, int64_t time) {
    struct tm fields;
    localtime_r(&(time_t){ time }, &fields);
    if (fields.tm_gmtoff != zone_offset(zone, time))
        ck_abort_msg("%s at %" PRId64 ": %d, not %ld", getenv("TZ"), time, zone_offset(zone, time),
                     fields.tm_gmtoff);
}

/* Every few weeks, and on both sides of each transition, with the zone that TZ names. */
static void compare_years(const struct zone *zone, int first, int last) {
    int64_t start = day_of_date((struct date){ first, 1, 2 }) * DAY,
            end = day_of_date((struct date){ last, 12, 30 }) * DAY;
    tzset();
    for (int64_t time = start; time < end; time += 20 * DAY + HOUR)
        compare_at(zone, time);
    for (int64_t time = start; (time = zone_span(zone, time).end) < end;) {
        compare_at(zone, time - 1);
        compare_at(zone, time);
    }
}

static int zones_compared;

static int compare_file(const char *path, UNUSED const struct stat *status, int type,
                        UNUSED struct FTW *place) {
    const char *name = path + strlen(zone_folder()) + 1;
    if (type != FTW_F || strchr(name, '.') || text_starts_with(name, "right/") ||
        strcmp(name, "leapseconds") == 0)
        return 0;
    CLEANUP(zone_unrefp) struct zone *zone = NULL;
    struct cause cause;
    ck_assert_msg(zone_load(name, &zone, &cause) == 0, "%s", cause.text);
    ck_assert_str_eq(zone_name(zone), name);
    setenv("TZ", path, 1);
    compare_years(zone, 1900, 2105);
    compare_years(zone, 2420, 2445); /* where the unrolled rule comes round */
    zones_compared++;
    return 0;
}

START_TEST(every_installed_zone_agrees_with_libc) {
    ck_assert_int_eq(nftw(textf("%s/", zone_folder()), compare_file, 8, FTW_PHYS), 0);
    ck_assert_int_gt(zones_compared, 300);
}
END_TEST

static const char *const rules[] = {
    "UTC0",
    "<+0545>-5:45",
    "CET-1CEST,M3.5.0,M10.5.0/3",
    "IST-1GMT0,M10.5.0,M3.5.0/1",
    "<-02>2<-01>,M3.5.0/-1,M10.5.0/0",
    "EET-2EEST,M3.4.4/50,M10.4.4/50",
    "AAA3BBB1:30:15,J60/1:30,300",
};

START_TEST(rules_in_tz_agree_with_libc) {
    CLEANUP(zone_unrefp) struct zone *zone = NULL;
    struct cause cause;
    setenv("TZ", rules[_i], 1);
    ck_assert_int_eq(zone_load_system(&zone, &cause), 0);
    ck_assert_str_eq(zone_name(zone), "localtime");
    compare_years(zone, 1971, 2800);
}
END_TEST

START_TEST(daylight_saving_may_last_all_year) {
    CLEANUP(zone_unrefp) struct zone *zone = NULL;
    ck_assert_int_eq(zone_from_rule("EST5EDT,0/0,J365/25", &zone), 0);
    int64_t new_year = instant("2027-01-01T05:00:00Z");
    ck_assert_int_eq(zone_offset(zone, new_year), -4 * HOUR);
    ck_assert_int_gt(zone_span(zone, new_year - DAY).end, new_year + 100 * 365L * DAY);
}
END_TEST

static const struct {
    const char *tz, *name;
} settings[] = {
    { "", "UTC" },
    { "utc", "UTC" },
    { "Asia/Tokyo", "Asia/Tokyo" },
    { ":Asia/Tokyo", "Asia/Tokyo" },
    { ":/usr/share/zoneinfo/Asia/Tokyo", "Asia/Tokyo" },
    { "Asia/Tokio", NULL },
    { "/no/such/file", NULL },
    { "CET-1CEST,M13.5.0,M10.5.0", NULL },
};

START_TEST(system_zone_follows_tz) {
    CLEANUP(zone_unrefp) struct zone *zone = NULL;
    struct cause cause;
    setenv("TZ", settings[_i].tz, 1);
    if (zone_load_system(&zone, &cause) < 0)
        ASSERT_CONTAINS(cause.text, "the TZ variable");
    ck_assert_pstr_eq(zone ? zone_name(zone) : NULL, settings[_i].name);
}
END_TEST

START_TEST(system_zone_without_tz_agrees_with_libc) {
    CLEANUP(zone_unrefp) struct zone *zone = NULL;
    struct cause cause;
    unsetenv("TZ");
    ck_assert_int_eq(zone_load_system(&zone, &cause), 0);
    compare_years(zone, 2020, 2040);
}
END_TEST

static struct buffer zone_file(const char *name) {
    struct buffer file = { 0 };
    CLEANUP(closep) int fd = open(textf("%s/%s", zone_folder(), name), O_RDONLY | O_CLOEXEC);
    ck_assert_int_eq(buffer_read(&file, fd, 1 << 20), 0);
    keep(file.data);
    return file;
}

START_TEST(a_file_under_another_zones_name_does_not_get_that_name) {
    struct buffer file = zone_file("Pacific/Chatham");
    scratch_write_bytes("zoneinfo/Etc/UTC", file.data, file.size);
    setenv("TZ", scratch_path("zoneinfo/Etc/UTC"), 1);
    CLEANUP(zone_unrefp) struct zone *zone = NULL;
    struct cause cause;
    ck_assert_int_eq(zone_load_system(&zone, &cause), 0);
    ASSERT_LACKS(zone_name(zone), "UTC");
    ck_assert(zone_same_offsets(zone, loaded("Pacific/Chatham")));
    ck_assert(!zone_same_offsets(zone, loaded("Pacific/Auckland")));
}
END_TEST

static const struct {
    const char *name, *message;
} unknowns[] = {
    { "Europe/Berln", "did you mean Europe/Berlin?" },
    { "europe/berlin", "did you mean Europe/Berlin?" },
    { "America/New York", "did you mean America/New_York?" },
    { "Berlin", "did you mean Europe/Berlin?" },
    { "Europe", "unknown time zone" },
    { "PST", "use an IANA name" },
    { "UTC+3", "use an IANA name" },
    { "+03:00", "use an IANA name" },
    { "", "use an IANA name" },
    { "Europe/../UTC", "unknown time zone" },
    { "/usr/share/zoneinfo/UTC", "unknown time zone" },
};

START_TEST(unknown_names_are_refused) {
    struct zone *zone;
    struct cause cause;
    ck_assert_int_eq(zone_load(unknowns[_i].name, &zone, &cause), -ENOENT);
    ASSERT_CONTAINS(cause.text, unknowns[_i].message);
}
END_TEST

START_TEST(leap_seconds_are_refused) {
    SKIP_UNLESS(access(textf("%s/right/UTC", zone_folder()), F_OK) == 0, "the right/ zones");
    struct zone *zone;
    struct cause cause;
    ck_assert_int_eq(zone_load("right/UTC", &zone, &cause), -ENOTSUP);
    ASSERT_CONTAINS(cause.text, "leap seconds");
}
END_TEST

START_TEST(utc_alone_needs_no_tzdata) {
    struct zone *zone;
    struct cause cause;
    setenv("TZDIR", scratch_path("zones"), 1);
    ck_assert_int_eq(zone_offset(loaded("UTC"), 0), 0);
    ck_assert_int_eq(zone_load("Europe/Berlin", &zone, &cause), -ENOENT);
    ASSERT_CONTAINS(cause.text, "install tzdata");
    scratch_write("zones/Europe/Berlin", "TZif2");
    ck_assert_int_eq(zone_load("Europe/Berlin", &zone, &cause), -EINVAL);
    ASSERT_CONTAINS(cause.text, "Europe/Berlin is damaged");
}
END_TEST

START_TEST(a_file_cut_anywhere_is_refused) {
    struct buffer file = zone_file("Europe/Berlin");
    for (size_t size = 1; size < file.size; size++) {
        CLEANUP(freep) uint8_t *cut = xmemdup(file.data, size);
        struct zone *zone;
        ck_assert_int_eq(zone_from_tzif(cut, size, &zone), -EINVAL);
    }
}
END_TEST

START_TEST(a_damaged_file_is_refused_or_still_moves_forward) {
    struct buffer file = zone_file("Europe/Dublin");
    const struct schedule *schedule = parsed("30 1 * * *");
    int refused = 0, size = (int) file.size;
    random_seed(1);
    for (int round = 0; round < 10000; round++) {
        CLEANUP(freep) uint8_t *bytes = xmemdup(file.data, file.size);
        bytes[random_between(round % 2 ? size - 100 : 0, size - 1)] =
            (uint8_t) random_between(0, round % 3 ? 255 : '9');
        CLEANUP(zone_unrefp) struct zone *zone = NULL;
        int64_t after = random_between(0, INT32_MAX - 1), next = 0;
        if (zone_from_tzif(bytes, file.size, &zone) < 0)
            refused++;
        else
            ck_assert(schedule_next(schedule, zone, after, &next) == 0 && next > after);
    }
    ck_assert_int_gt(refused, 1000);
}
END_TEST

static const struct {
    const char *text, *want;
} times[] = {
    { "2027-03-28T14:30:00Z", "2027-03-28T14:30:00Z" },
    { "2027-03-28t14:30:59.999999999999z", "2027-03-28T14:30:59Z" },
    { "2027-03-28T14:30:00-05:30", "2027-03-28T20:00:00Z" },
    { "2027-03-28 14:30 +0100", "2027-03-28T13:30:00Z" },
    { "2027-03-28 14:30 UTC", "2027-03-28T14:30:00Z" },
    { "2027-03-28", "2027-03-27T23:00:00Z" },
    { "2027-7-1 9:05", "2027-07-01T07:05:00Z" },
    { "2027-03-28 02:30", "2027-03-28T01:00:00Z" }, /* skipped */
    { "2027-10-31 02:30", "2027-10-31T00:30:00Z" }, /* repeated */
    { "2028-02-29", "2028-02-28T23:00:00Z" },
    { "@1806244200", "2027-03-28T14:30:00Z" },
    { "@1806244200000", NULL }, /* milliseconds */
    { "2027-02-29", NULL },
    { "2027-13-01", NULL },
    { "2027-01-01T24:00", NULL },
    { "2027-01-01T12:00+25:00", NULL },
    { "2027-01-01T12:00 pm", NULL },
    { "2027-01-01T", NULL },
    { "27-01-01", NULL },
    { "tomorrow", NULL },
    { "@", NULL },
    { "", NULL },
};

START_TEST(times_are_read_in_the_zone) {
    int64_t time;
    struct cause cause;
    int r = zone_parse_time(loaded("Europe/Berlin"), times[_i].text, &time, &cause);
    ck_assert_pstr_eq(r == 0 ? textf("%s", time_format(time, 0).text) : NULL, times[_i].want);
    if (r < 0)
        ASSERT_CONTAINS(cause.text, textf("\"%s\"", times[_i].text));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("zone");
    TCase *tcase = tcase_create("zone");
    tcase_add_test(tcase, every_installed_zone_agrees_with_libc);
    ADD_TABLE_TEST(tcase, rules_in_tz_agree_with_libc, rules);
    tcase_add_test(tcase, daylight_saving_may_last_all_year);
    ADD_TABLE_TEST(tcase, system_zone_follows_tz, settings);
    tcase_add_test(tcase, system_zone_without_tz_agrees_with_libc);
    tcase_add_test(tcase, a_file_under_another_zones_name_does_not_get_that_name);
    ADD_TABLE_TEST(tcase, unknown_names_are_refused, unknowns);
    tcase_add_test(tcase, leap_seconds_are_refused);
    tcase_add_test(tcase, utc_alone_needs_no_tzdata);
    tcase_add_test(tcase, a_file_cut_anywhere_is_refused);
    tcase_add_test(tcase, a_damaged_file_is_refused_or_still_moves_forward);
    ADD_TABLE_TEST(tcase, times_are_read_in_the_zone, times);
    suite_add_tcase(suite, tcase);
    return suite;
}

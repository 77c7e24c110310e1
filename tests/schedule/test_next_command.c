#include "support/command.h"

#define JOBS                                                                                       \
    "[backup]\nschedule = 30 2 * * *\ntimezone = Europe/Berlin\ncommand = true\n"                  \
    "[idle]\nschedule = @daily\nenabled = no\njitter = 5m\ncommand = true\n"                       \
    "[broken]\nschedule = 61 * * * *\ncommand = true\n"

static const struct {
    const char *line;
    int status;
    const char *parts[4]; /* of the output, or on failure of the error */
} cases[] = {
    { "TZ=UTC next '30 2 * * 1-5' --from 2027-01-01T02:30:00Z -n 1",
      0,
      { "At 02:30, Monday to Friday (UTC)\nMon 2027-01-04 02:30:00 +00:00 " } },
    { "TZ=Asia/Kolkata next @daily --from @0",
      0,
      { "(Asia/Kolkata)\nFri 1970-01-02 00:00:00 +05:30 ", " ago\n" } },
    { "next '0 * * * *' --timezone America/New_York --from '2026-11-01 00:30'",
      0,
      { "Sun 2026-11-01 01:00:00 -04:00", "Sun 2026-11-01 01:00:00 -05:00" } },
    { "TZ=UTC next backup --from 2027-03-27",
      0,
      { "(Europe/Berlin)\nSat 2027-03-27 02:30:00 +01:00", "Sun 2027-03-28 03:00:00 +02:00" } },
    { "next backup --from 2027-01-01 --timezone UTC",
      0,
      { "(Europe/Berlin), shown in UTC\nFri 2027-01-01 01:30:00 +00:00" } },
    { "TZ=UTC next 'TZ=Asia/Tokyo @daily' --from 2027-01-01",
      0,
      { "Sat 2027-01-02 00:00:00 +09:00" } },
    { "next idle", 0, { "  in ", "disabled", "less than 5m" } },
    { "next '* 3 * * *'", 0, { "warning: * in the minute field" } },
    { "next @reboot", 0, { "Once after each boot\n" } },
    { "next '0 24 * * *'", 1, { "hour field \"24\"" } },
    { "next 'TZ=America/New_York */30 2 * 3 0#2' --from 2027-01-01",
      1,
      { "never fires in America/New_York" } },
    { "next bakcup", 1, { "did you mean 'backup'?" } },
    { "next broken", 1, { "faulty" } },
    { "next @daily --timezone Europe/Berln", 1, { "did you mean Europe/Berlin?" } },
    { "next 30 2 a b c", 2, { "in quotes" } },
    { "next @daily -n 0", 2, { "from 1 to 100000" } },
    { "next @daily --from yesterday", 2, { "--from: \"yesterday\" is not a time" } },
    { "next", 2, { "JOB|EXPR" } },
};

START_TEST(says_what_it_should) {
    scratch_write("jobs.d/jobs.ini", JOBS);
    struct ran ran = hbcron("%s", cases[_i].line);
    ASSERT_STATUS(ran, cases[_i].status);
    ck_assert_str_eq(ran.status == 0 ? ran.err : ran.out, "");
    for (const char *const *part = cases[_i].parts; *part; part++)
        ASSERT_CONTAINS(ran.status == 0 ? ran.out : ran.err, *part);
}
END_TEST

START_TEST(json_has_description_and_times) {
    struct ran ran =
        hbcron("next '30 2 * * *' --timezone Europe/Berlin --from 2027-03-27 -n 2 --json");
    ASSERT_STATUS(ran, 0);
    ck_assert_str_eq(json_get_text(ran.json, "description"), "At 02:30 every day");
    const json_t *times = json_object_get(ran.json, "times");
    ck_assert_uint_eq(json_array_size(times), 2);
    ck_assert_str_eq(json_get_text(json_array_get(times, 1), "time"), "2027-03-28T03:00:00+02:00");
    ck_assert_int_eq(json_get_integer(json_array_get(times, 1), "epoch"), 1806195600);
}
END_TEST

START_TEST(lists_five_from_now_by_default) {
    int64_t before = clock_wall_us() / SECOND_US;
    const json_t *times = json_object_get(hbcron("next '@every 1s' --json").json, "times");
    ck_assert_uint_eq(json_array_size(times), 5);
    int64_t first = json_get_integer(json_array_get(times, 0), "epoch");
    ck_assert(first > before && first <= clock_wall_us() / SECOND_US + 1);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("next_command");
    TCase *tcase = tcase_create("next_command");
    ADD_TABLE_TEST(tcase, says_what_it_should, cases);
    tcase_add_test(tcase, json_has_description_and_times);
    tcase_add_test(tcase, lists_five_from_now_by_default);
    suite_add_tcase(suite, tcase);
    return suite;
}

/* A schedule said in other words: English, warnings, and the monitors' dialect. */
#include "schedule/fixtures.h"

static const struct {
    const char *expression, *want;
} descriptions[] = {
    { "30 2 * * *", "At 02:30 every day" },
    { "30 2 * * 1-5", "At 02:30, Monday to Friday" },
    { "0 8 * * 0-4", "At 08:00, Sunday to Thursday" },
    { "0 8 * * SAT,SUN", "At 08:00 on Saturday and Sunday" },
    { "15 30 2,14 * * *", "At 02:30:15 and 14:30:15 every day" },
    { "0 */6 * * *", "At 00:00, 06:00, 12:00 and 18:00 every day" },
    { "* * * * * *", "Every second" },
    { "*/10 * * * * *", "Every 10 seconds" },
    { "* * * * *", "Every minute" },
    { "*/15 * * * *", "Every 15 minutes" },
    { "@hourly", "Every hour" },
    { "0 */2 * * *", "Every 2 hours" },
    { "0 */5 * * *", "Every 5 hours from 00:00 to 20:00" },
    { "30 9-17 * * *", "Every hour from 09:30 to 17:30" },
    { "* 3 * * *", "Every minute from 03:00 to 03:59" },
    { "* 0 3 * * *", "Every second from 03:00:00 to 03:00:59" },
    { "*/15 9-17 * * 1-5", "Every 15 minutes from 09:00 to 17:45, Monday to Friday" },
    { "*/30 22-2 * * *", "Every 30 minutes from 00:00 to 02:30 and from 22:00 to 23:30" },
    { "17 * * * *", "At minute 17 of every hour" },
    { "*/45 * * * *", "At minutes 0 and 45 of every hour" },
    { "*/7 * * * *", "At minutes 0, 7, 14 and so on to 56 of every hour" },
    { "5,10,20-25 9-17 * * *", "At minutes 5, 10 and 20 to 25 of hours 9 to 17" },
    { "30 * * * * *", "At second 30 of every minute" },
    { "* 5 * * * *", "Every second of minute 5 of every hour" },
    { "@monthly", "At 00:00 on the 1st of the month" },
    { "@yearly", "At 00:00 on the 1st of January" },
    { "0 0 2,11,23,L */3 *",
      "At 00:00 on the 2nd, 11th, 23rd and the last day of January, April, July and October" },
    { "0 0 */2 * *", "At 00:00 on the 1st, 3rd, 5th and so on to the 31st of the month" },
    { "0 0 15W,LW * *",
      "At 00:00 on the weekday nearest the 15th and the last weekday of the month" },
    { "0 0 * * 1#2,5L", "At 00:00 on the second Monday and the last Friday of the month" },
    { "0 0 * 11 THU#4", "At 00:00 on the fourth Thursday of November" },
    { "0 0 * 6-8 *", "At 00:00 every day in June to August" },
    { "0 0 * 6 1", "At 00:00 on Monday, only in June" },
    { "0 0 13 * 5", "At 00:00 on the 13th of the month and also on Friday" },
    { "0 0 */100,1-7 * 1,3",
      "At 00:00 on the 1st to 7th of the month, if that day is Monday or Wednesday" },
    { "0 0 1-31 * 1", "At 00:00 every day" },
    { "@every 90s", "Every 90 seconds" },
    { "@every 60m", "Every hour" },
    { "@every 24h", "Every day, counted from midnight UTC" },
    { "@every 7h", "Every 7 hours, counted from the start of 1970 UTC" },
    { "@reboot", "Once after each boot" },
    { "@manual", "Only when run by hand" },
};

START_TEST(english) {
    ck_assert_str_eq(keep(schedule_describe(parsed(descriptions[_i].expression))),
                     descriptions[_i].want);
}
END_TEST

static const struct {
    const char *expression, *part;
} slips[] = {
    { "* 3 * * *", "* in the minute field" },
    { "* */2 * * *", "* in the minute field" },
    { "* 0 3 * * *", "* in the second field" },
    { "* */5 * * * *", "* in the second field" },
    { "*/45 * * * *", "the last gap is 15 minutes; for an even pace, write @every 45m" },
    { "*/90 * * * *", "selects only minute 0; for an even pace, write @every 90m" },
    { "0 0/23 * * *", "the last gap is 1 hour;" },
    { "0 0 */45 * *", "selects only day 1" },
    { "0 0 1 */5 *", "afresh each year" },
    { "0 0 1-7 * MON", "matches either" },
    { "0 0 */2 * MON", "match both" },
    { "0 0 12 ? * 2-6", "weekday 2 is Tuesday here, but Monday in Quartz" },
    { "0 0 12 ? * 7#1", "weekday 7 is Sunday here, but Saturday in Quartz" },
    { "* * * * *", NULL },
    { "* * * * * *", NULL },
    { "* 9-17 * * 1-5", NULL },
    { "0-59 3 * * *", NULL },
    { "*/15 */6 */2 */3 *", NULL },
    { "0 0 12 ? * MON#2", NULL },
    { "0 0 12 * * 2", NULL },
    { "@hourly", NULL },
    { "@every 45m", NULL },
};

START_TEST(likely_slips) {
    CLEANUP(strings_free) struct strings found = { 0 };
    schedule_find_slips(parsed(slips[_i].expression), &found);
    ck_assert_uint_eq(found.count, slips[_i].part ? 1 : 0);
    if (slips[_i].part)
        ASSERT_CONTAINS(found.items[0], slips[_i].part);
}
END_TEST

START_TEST(every_is_not_advised_where_it_would_lose_a_restriction) {
    CLEANUP(strings_free) struct strings found = { 0 };
    schedule_find_slips(parsed("*/45 9-17 * * *"), &found);
    ck_assert_uint_eq(found.count, 1);
    ASSERT_LACKS(found.items[0], "@every");
}
END_TEST

static const struct {
    const char *expression, *want;
} plains[] = {
    { "30 2 * * *", "30 2 * * *" },
    { "@hourly", "0 * * * *" },
    { "@weekly", "0 0 * * 0" },
    { "0 */5 9-17 ? * monday-friday", "*/5 9-17 * * 1-5" },
    { "0 22-2 * * fri-sun", "0 0-2,22-23 * * 0,5-6" },
    { "5/15 0-23 * * *", "5-50/15 0-23 * * *" },
    { "*/60 3 * * *", "*/60 3 * * *" },
    { "0 0 1-31/2 * 1", "0 0 1-31/2 * 1" },
    { "0 0 */2 * 1", "0 0 */2 * 1" },
    { "0 0 L,LW,1 * *", "0 0 1,L,LW * *" },
    { "0 0 * * FRIL,MON#2", "0 0 * * 1#2,5L" },
    { "30 0 0 * * *", NULL },
    { "0 0 15W * *", NULL },
    { "0 0 30 2 MON", NULL },
    { "0-58/2,1 1-23/2,0 1-31/2,2 * *", NULL }, /* over 100 characters */
    { "@every 5m", NULL },
    { "@reboot", NULL },
};

START_TEST(plain_cron) {
    CLEANUP(freep) char *plain = schedule_as_plain_cron(parsed(plains[_i].expression));
    ck_assert_pstr_eq(plain, plains[_i].want);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("wording");
    TCase *tcase = tcase_create("wording");
    ADD_TABLE_TEST(tcase, english, descriptions);
    ADD_TABLE_TEST(tcase, likely_slips, slips);
    ADD_TABLE_TEST(tcase, plain_cron, plains);
    tcase_add_test(tcase, every_is_not_advised_where_it_would_lose_a_restriction);
    suite_add_tcase(suite, tcase);
    return suite;
}

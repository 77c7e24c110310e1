#include "schedule/fixtures.h"

#include <errno.h>
#include <string.h>

static const struct {
    const char *expression, *message;
} refusals[] = {
    { "", "the schedule is empty" },
    { "TZ=UTC ", "the schedule is empty" },
    { "TZ= UTC 0 0 * * *", "a time zone must follow TZ=" },
    { "60 * * * *", "minute field \"60\": 60 is outside 0-59; counting begins at 0" },
    { "0 24 * * *", "hour field \"24\": 24 is outside 0-23; midnight is 0" },
    { "0 0 32 * *", "day-of-month field \"32\": 32 is outside 1-31; the last day is L" },
    { "0 0 * 0 *", "month field \"0\": 0 is outside 1-12" },
    { "18446744073709551621 * * * *", "18446744073709551621 is outside 0-59" },
    { "0 0 * * * 2030", "no field for the year (of six fields, the first is seconds)" },
    { "0 0 * * Wendesday", "\"Wendesday\" is not a weekday; did you mean Wednesday?" },
    { "0 0 * * THURS", "did you mean Thursday?" },
    { "0 0 * MON *", "\"MON\" is not a month; use 1-12 or Jan-Dec" },
    { "*/0 * * * *", "a step of 1 or more" },
    { "*\\5 * * * *", "forward slash" },
    { "1- * * * *", "a value must follow \"-\"" },
    { "1, 2 * * * *", "a value must follow \",\", with no space between" },
    { "1, 2, 3 * * * *", "a list takes no spaces" },
    { "0 0 * * L", "as in FRIL" },
    { "0 0 L-3 * *", "unexpected \"-\"" },
    { "0 0 1-15W * *", "W follows a single day" },
    { "0 0 * * 1-5#2", "# follows a single weekday" },
    { "0 0 * * 5#6", "a number from 1 to 5" },
    { "H * * * *", "set jitter" },
    { "02:30 * * * *", "minute and hour are separate fields" },
    { "'0 0 * * *'", "leave the quotes out" },
    { "0 0 * *", "has 4 fields" },
    { "0 0 ***", "put spaces between them" },
    { "0 0 0 * * * 2030", "neither a year nor a command" },
    { "0 0 30 2 *", "never fires" },
    { "0 0 31W 4 *", "never fires" },
    { "0 0 */40 * 1#2", "never fires" },
    { "daily", "did you mean @daily?" },
    { "every 5m", "did you mean @every?" },
    { "@dialy", "did you mean @daily?" },
    { "@sometimes", "use @hourly" },
    { "@daily 5", "nothing may follow @daily" },
    { "@every", "needs a period" },
    { "@every none", "needs a period" },
    { "@every 0", "at least 1s" },
    { "@every 1.5s", "whole seconds" },
    { "@every 99999 days", "over a hundred years" },
    { "0\u00a00 * * *", "character 2 of the schedule is a no-break space" },
    { "\u201c0 0 * * *\u201d", "a smart quote" },
    { "0 0 * * 1\u20135", "a typographic dash" },
    { "\ufeff@daily", "an invisible character" },
    { "0 0 1 M\u00c4R *", "a non-ASCII character" },
    { "0 0 * * *\x1b", "a control character" },
};

START_TEST(refusals_name_the_cause) {
    struct schedule *schedule = NULL;
    struct cause cause;
    ck_assert_int_eq(schedule_parse(refusals[_i].expression, &schedule, &cause), -EINVAL);
    ck_assert_ptr_null(schedule);
    ASSERT_CONTAINS(cause.text, refusals[_i].message);
}
END_TEST

START_TEST(length_is_limited) {
    struct schedule *schedule;
    struct cause cause;
    ck_assert_str_eq(schedule_text(parsed(textf("%1024s", "@daily"))), "@daily");
    ck_assert_int_eq(schedule_parse(textf("%1025s", "@daily"), &schedule, &cause), -EINVAL);
    ASSERT_CONTAINS(cause.text, "longer than 1024 bytes");
}
END_TEST

static const struct {
    const char *a, *b;
    bool same;
} spellings[] = {
    { "@daily", "0 0 0 * * ?", true },
    { "@MIDNIGHT", " 00\t00  * * *\r\n", true },
    { "@weekly", "0 0 * * 7", true },
    { "CRON_TZ=Asia/Tokyo @yearly", "0 0 1 january *", true },
    { "0 0 * * SAT-SUN", "0 0 * * 0,6", true },
    { "0 0 * * 7-2", "0 0 * * 0,1,2", true },
    { "0 0 * * fri-mon/2", "0 0 * * 5,0", true },
    { "0 0 * * 1/2", "0 0 * * 1,3,5,0", true },
    { "0 22-3/2 * NOV-feb *", "0 0,2,22 * 1,2,11,12 *", true },
    { "5/15 * * jul *", "5,20,35,50 * * 7 *", true },
    { "0 0 * * fridayL", "0 0 * * 5l", true },
    { "0 0 * * 1,1#2,1L", "0 0 * * 1", true },
    { "0 0 1-31 * MON", "0 0 * * *", true },
    { "@every 90", "@every 1 min 30 s", true },
    { "0 * * * *", "0 0-23 * * *", false },     /* when the clocks go back */
    { "0 0 */2 * 1", "0 0 1-31/2 * 1", false }, /* both days, or either */
    { "0 0 L * *", "0 0 LW * *", false },
    { "0 0 1W * *", "0 0 2W * *", false },
    { "0 0 * * 1#1", "0 0 * * 1#2", false },
    { "0 0 * * 1L", "0 0 * * 2L", false },
    { "@every 60s", "@every 61s", false },
    { "@reboot", "@manual", false },
};

START_TEST(hash_follows_meaning) {
    bool same = schedule_hash(parsed(spellings[_i].a)) == schedule_hash(parsed(spellings[_i].b));
    ck_assert_int_eq(same, spellings[_i].same);
}
END_TEST

/* Ledgers hold these: a new value would make every job look edited. */
START_TEST(hash_never_changes) {
    ck_assert_uint_eq(schedule_hash(parsed("30 2 L,15W * 1#2,5L")), UINT64_C(0x2b96f9b31980838c));
    ck_assert_uint_eq(schedule_hash(parsed("@every 90s")), UINT64_C(0x1d4c031f260a5bbe));
}
END_TEST

START_TEST(prefix_and_kind_are_kept) {
    const struct schedule *schedule = parsed(" TZ=Europe/Berlin  30 2  * * * ");
    ck_assert_str_eq(schedule_text(schedule), "30 2  * * *");
    ck_assert_str_eq(schedule_zone_name(schedule), "Europe/Berlin");
    ck_assert_ptr_null(schedule_zone_name(parsed("@daily")));
    ck_assert_int_eq(schedule_kind(schedule), SCHEDULE_CRON);
    ck_assert_int_eq(schedule_kind(parsed("@every 1s")), SCHEDULE_EVERY);
    ck_assert_int_eq(schedule_kind(parsed("@reboot")), SCHEDULE_REBOOT);
    ck_assert_int_eq(schedule_kind(parsed("@manual")), SCHEDULE_MANUAL);
}
END_TEST

START_TEST(a_mistyped_expression_is_explained_or_usable) {
    static const char keys[] = "0123456789*?/,-#LW@= \tmonTZ";
    const struct zone *zone = loaded("Europe/Berlin");
    random_seed(1);
    for (int round = 0; round < 20000; round++) {
        struct sample sample;
        schedule_unref(sample_draw(&sample));
        for (int slips = random_between(1, 3); slips > 0; slips--)
            sample.text[random_between(0, (int) strlen(sample.text) - 1)] =
                keys[random_between(0, sizeof keys - 2)];
        CLEANUP(schedule_unrefp) struct schedule *schedule = NULL;
        struct cause cause = { "" };
        if (schedule_parse(sample.text, &schedule, &cause) < 0) {
            ck_assert_str_ne(cause.text, "");
            continue;
        }
        CLEANUP(strings_free) struct strings slips = { 0 };
        schedule_find_slips(schedule, &slips);
        CLEANUP(freep) char *description = schedule_describe(schedule);
        int64_t next;
        ck_assert_msg(*description && schedule_next(schedule, zone, 0, &next) == 0, "%s",
                      sample.text);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("parse");
    TCase *tcase = tcase_create("parse");
    ADD_TABLE_TEST(tcase, refusals_name_the_cause, refusals);
    tcase_add_test(tcase, length_is_limited);
    ADD_TABLE_TEST(tcase, hash_follows_meaning, spellings);
    tcase_add_test(tcase, hash_never_changes);
    tcase_add_test(tcase, prefix_and_kind_are_kept);
    tcase_add_test(tcase, a_mistyped_expression_is_explained_or_usable);
    suite_add_tcase(suite, tcase);
    return suite;
}

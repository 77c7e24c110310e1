/* What services are told of a job, and how a check is named. */
#include "base/clock.h"
#include "heartbeat/checks_api.h"
#include "heartbeat/samples.h"
#include "support/instance.h"

#include <stdlib.h>
#include <string.h>

enum {
    NOW = 1798857000,
    YEAR = EXPECTATION_MAX_SECONDS,
};

static const struct {
    const char *schedule, *cron;
    int64_t gap;
} schedules[] = {
    { "30 2 * * *", "30 2 * * *", 0 }, { "@daily", "0 0 * * *", 0 }, { "*/10 * * * * *", "", 60 },
    { "@every 7h", "", 7 * 3600 },     { "@reboot", "", YEAR },      { "@manual", "", YEAR },
};

START_TEST(tells_the_schedule) {
    CLEANUP(job_unrefp) struct job *job = sample_job(schedules[_i].schedule, "Asia/Tokyo", NULL);
    struct expectation expectation = expectation_of(job, NOW);
    ck_assert_str_eq(expectation.cron, schedules[_i].cron);
    ck_assert_str_eq(expectation.zone, *schedules[_i].cron ? "Asia/Tokyo" : "");
    ck_assert_int_eq(expectation.gap, schedules[_i].gap);
}
END_TEST

START_TEST(tells_a_zone_by_its_usual_name) {
    ASSERT_STATUS(shell("mkdir posix; cp %s/Asia/Tokyo posix/Japan", zone_folder()), 0);
    ck_assert_int_eq(setenv("TZDIR", ".", 1), 0);
    CLEANUP(job_unrefp) struct job *job = sample_job("@daily", "posix/Japan", NULL);
    struct expectation expectation = expectation_of(job, NOW);
    ck_assert_str_eq(expectation.zone, "Japan");
}
END_TEST

static const struct {
    int64_t jitter_us, timeout_us, grace_us;
    uint32_t retries;
    int64_t grace;
} graces[] = {
    { .grace = 3600 },
    { .timeout_us = NEVER, .jitter_us = 90 * SECOND_US, .retries = 2, .grace = 3690 },
    { .timeout_us = 45 * MINUTE_US, .grace = 2700 + 10 },
    { .timeout_us = MINUTE_US, .retries = 2, .jitter_us = 1, .grace = 3 * 70 + 10 + 20 + 1 },
    { .timeout_us = SECOND_US, .grace = 60 },
    { .timeout_us = 36500 * DAY_US, .retries = UINT32_MAX, .grace = YEAR },
    { .timeout_us = HOUR_US, .grace_us = 5 * MINUTE_US, .grace = 300 },
    { .grace_us = NEVER, .grace = YEAR },
};

START_TEST(derives_the_grace) {
    struct job_options *options = job_options_new();
    options->jitter_us = graces[_i].jitter_us;
    options->timeout_us = graces[_i].timeout_us;
    options->timeout_is_set = graces[_i].timeout_us != 0;
    options->retries = graces[_i].retries;
    options->heartbeat_grace_us = graces[_i].grace_us;
    CLEANUP(job_unrefp) struct job *job = sample_job("@daily", "UTC", options);
    ck_assert_int_eq(expectation_of(job, NOW).grace, graces[_i].grace);
}
END_TEST

START_TEST(names_checks_apart) {
    static const char *const names[][2] = {
        { "a", "b-c" }, { "a-b", "c" }, { "a", "b.c" }, { "a", "B-c" }, { "\xc3\xa9", "b" },
    };
    CLEANUP(strings_free) struct strings slugs = { 0 };
    struct check check;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        check_name(&check, names[i][0], names[i][1]);
        ck_assert_uint_eq(strspn(check.slug, "abcdefghijklmnopqrstuvwxyz0123456789-_"),
                          strlen(check.slug));
        ck_assert(!strings_contain(&slugs, check.slug));
        strings_add(&slugs, xstrdup(check.slug));
    }
    /* A changed slug would abandon every check that exists. */
    check_name(&check, "web", "backup");
    ck_assert_str_eq(check.name, "web/backup");
    ck_assert_str_eq(check.slug, "web-backup-3950891e");
    check_name(&check, NULL, "backup");
    ck_assert_str_eq(check.name, "backup");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("expectation");
    TCase *tcase = tcase_create("expectation");
    ADD_TABLE_TEST(tcase, tells_the_schedule, schedules);
    tcase_add_test(tcase, tells_a_zone_by_its_usual_name);
    ADD_TABLE_TEST(tcase, derives_the_grace, graces);
    tcase_add_test(tcase, names_checks_apart);
    suite_add_tcase(suite, tcase);
    return suite;
}

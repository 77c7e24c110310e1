/* The sharing of requests in flight, and of the log, on a simulated clock. */
#include "heartbeat/admission.h"
#include "heartbeat/health.h"
#include "support/suite.h"

static struct admission admission;
static struct ticket hung[1000], healthy;
static int64_t now_us;

static void set_up(void) {
    admission_init(&admission);
}

/* Starts all that can start, however long that takes; nothing ends. */
static void start_all(void) {
    for (int64_t next_us = now_us; next_us != NEVER;) {
        now_us = next_us;
        while (admission_next(&admission, now_us, &next_us))
            ck_assert_uint_le(admission.in_flight, REQUESTS_MAX);
    }
}

static const struct {
    size_t urls, servers;
    bool are_suspect;
    const char *healthy_server;
} crowds[] = {
    { 100, 100, false, "other" },  { 100, 10, false, "other" }, { 1000, 1, false, "other" },
    { 1000, 1000, true, "other" }, { 100, 1, false, "0" },      { 1000, 1, true, "0" },
};

START_TEST(hung_requests_leave_room) {
    for (size_t i = 0; i < crowds[_i].urls; i++)
        admission_enter(&admission, &hung[i], textf("%zu", i % crowds[_i].servers),
                        crowds[_i].are_suspect);
    start_all();
    ck_assert_int_le(now_us, 2 * SECOND_US);
    admission_enter(&admission, &healthy, crowds[_i].healthy_server, false);
    int64_t next_us;
    ck_assert_ptr_eq(admission_next(&admission, now_us + STALL_US, &next_us), &healthy);

    admission_leave(&admission, &healthy);
    for (size_t i = 0; i < COUNT_OF(hung); i++)
        admission_leave(&admission, &hung[i]);
    ck_assert_uint_eq(admission.in_flight + admission.servers.count, 0);
}
END_TEST

START_TEST(a_burst_goes_a_few_at_a_time) {
    for (size_t i = 0; i < COUNT_OF(hung); i++)
        admission_enter(&admission, &hung[i], "one", false);
    int64_t next_us;
    for (size_t i = 0; i < COUNT_OF(hung); i++) {
        ck_assert_ptr_eq(admission_next(&admission, 0, &next_us), &hung[i]);
        if (i + 1 < SERVER_WINDOW)
            continue;
        ck_assert_ptr_null(admission_next(&admission, 0, &next_us));
        admission_leave(&admission, &hung[i + 1 - SERVER_WINDOW]);
    }
}
END_TEST

START_TEST(servers_take_turns) {
    for (size_t i = 0; i < 100; i++)
        admission_enter(&admission, &hung[i], "busy", false);
    admission_enter(&admission, &healthy, "other", false);
    int64_t next_us;
    ck_assert_ptr_eq(admission_next(&admission, 0, &next_us), &hung[0]);
    ck_assert_ptr_eq(admission_next(&admission, 0, &next_us), &healthy);
}
END_TEST

static struct health healths[1000];
static struct complaints complaints;

static size_t count_logged(size_t monitors, bool is_loss) {
    size_t logged = 0;
    for (size_t i = 0; i < monitors; i++)
        logged += health_fail(&healths[i], &complaints, MONITOR_RETRYING, "down", is_loss, now_us);
    return logged;
}

START_TEST(an_outage_does_not_flood_the_log) {
    ck_assert_uint_eq(count_logged(1000, false), COMPLAINTS_PER_MINUTE);
    ck_assert_uint_eq(count_logged(1000, false), 0);
    ck_assert_str_eq(healths[999].error, "down");
    now_us += MINUTE_US;
    ck_assert_uint_eq(count_logged(COMPLAINTS_PER_MINUTE + 3, false), 3);
    ck_assert(health_recover(&healths[0]));
    ck_assert(!health_recover(&healths[999]));
    /* A lost ping is told in any case, once. */
    ck_assert_uint_eq(count_logged(1000, true), 1000);
    ck_assert_uint_eq(count_logged(1000, true), 0);
}
END_TEST

START_TEST(a_flapping_monitor_does_not_either) {
    size_t logged = 0;
    for (; now_us < HOUR_US; now_us += SECOND_US)
        logged += count_logged(1, false) + health_recover(&healths[0]);
    ck_assert_uint_eq(logged, 2 * HOUR_US / COMPLAINT_REPEAT_US);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("admission");
    TCase *tcase = tcase_create("admission");
    tcase_add_checked_fixture(tcase, set_up, NULL);
    ADD_TABLE_TEST(tcase, hung_requests_leave_room, crowds);
    tcase_add_test(tcase, a_burst_goes_a_few_at_a_time);
    tcase_add_test(tcase, servers_take_turns);
    tcase_add_test(tcase, an_outage_does_not_flood_the_log);
    tcase_add_test(tcase, a_flapping_monitor_does_not_either);
    suite_add_tcase(suite, tcase);
    return suite;
}

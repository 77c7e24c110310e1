/* The wall clock steps under a running daemon. Jobs are hourly, so that it sleeps until a step
 * wakes it, and times are counted from a whole hour. */
#include "daemon/peer.h"
#include "support/shift.h"

#include <inttypes.h>
#include <stdlib.h>

static struct instance *hbcrond;
static int64_t zero_us;

static int64_t shift_for(int64_t time_us) {
    return zero_us + time_us - clock_wall_us();
}

/* It notes the hour of each run in a file of its name. */
static void write_hourly(const char *name, const char *catch_up) {
    scratch_write(textf("jobs.d/%s.ini", name),
                  "[%s]\nschedule = @every 1h\ncatch_up = %s\ncommand = "
                  "echo $(((HBCRON_SCHEDULED_EPOCH - %" PRId64 ") / 3600)) >> $HBCRON_JOB\n",
                  name, catch_up, zero_us / SECOND_US);
}

static void set_up(void) {
    zero_us = (clock_wall_us() / HOUR_US + 24) * HOUR_US;
}

static void start_at(int64_t time_us) {
    write_job("tell", "echo $HBCRON_SCHEDULED_EPOCH", "");
    hbcrond = instance_start("%s daemon", shift_variables("daemon", shift_for(time_us)));
}

static void step_to(int64_t time_us) {
    shift_set("daemon", shift_for(time_us));
}

static void await_time(int64_t time_us) {
    const int64_t wanted = (zero_us + time_us) / SECOND_US;
    WAIT_UNTIL(llabs(strtoll(hbcron("run tell").out, NULL, 10) - wanted) < 60);
}

/* Steps to just before the hour, and waits for the job's run at it. */
static void pass_hour(int hour, const char *job) {
    step_to(hour * HOUR_US - 100 * MILLISECOND_US);
    instance_wait(hbcrond, 1, "event=run.finished job=%s result=success scheduled=%s", job,
                  time_format((zero_us + hour * HOUR_US) / SECOND_US, 0).text);
}

START_TEST(what_a_step_forward_passes_follows_catch_up) {
    write_hourly("none", "none");
    write_hourly("latest", "latest");
    write_hourly("all", "all");
    start_at(30 * MINUTE_US);
    step_to(3 * HOUR_US + 30 * MINUTE_US);
    instance_wait(hbcrond, 4, "event=run.finished trigger=catch_up result=success");
    instance_wait(hbcrond, 1, "event=run.missed job=none reason=downtime count=3");
    instance_wait(hbcrond, 1, "event=run.missed job=latest reason=downtime count=2");
    pass_hour(4, "none");
    instance_wait(hbcrond, 7, "event=run.finished");
    instance_stop(hbcrond);
    ck_assert_str_eq(scratch_read("none"), "4\n");
    ck_assert_str_eq(scratch_read("latest"), "3\n4\n");
    ck_assert_str_eq(scratch_read("all"), "1\n2\n3\n4\n");
    ck_assert_uint_eq(instance_count(hbcrond, "event=run.missed"), 2);
}
END_TEST

static const int64_t steps_us[] = { 5 * HOUR_US, -HOUR_US, -5 * HOUR_US };

START_TEST(a_step_neither_times_a_run_out_nor_changes_its_duration) {
    write_job("a", GATED, "run_at_start = yes\ntimeout = 30m");
    start_at(0);
    wait_for_file("begun");
    step_to(steps_us[_i]);
    await_time(steps_us[_i]);
    scratch_write("go", "%s", "");
    const json_t *finished = instance_wait(hbcrond, 1, "event=run.finished job=a");
    ASSERT_MATCHES(finished, "result=success");
    ck_assert_int_gt(json_get_integer(finished, "duration_ms"), 0);
    ck_assert_int_lt(json_get_integer(finished, "duration_ms"), 30 * 60 * 1000);
    instance_stop(hbcrond);
}
END_TEST

static const int64_t small_steps_us[] = { -2 * MINUTE_US, -3 * HOUR_US + 2 * MINUTE_US };

START_TEST(after_a_small_step_back_nothing_repeats) {
    write_hourly("a", "all");
    start_at(-30 * MINUTE_US);
    pass_hour(0, "a");
    step_to(small_steps_us[_i]);
    await_time(small_steps_us[_i]);
    /* A new job starts from now, and so shows that the hour has come again. */
    write_hourly("witness", "all");
    ASSERT_STATUS(hbcron("reload"), 0);
    pass_hour(0, "witness");
    pass_hour(1, "a");
    instance_stop(hbcrond);
    ck_assert_str_eq(scratch_read("a"), "0\n1\n");
    ck_assert_uint_eq(instance_count(hbcrond, "event=run.missed job=a"), 0);
    ck_assert_uint_eq(instance_count(hbcrond, "event=clock.changed"), 0);
}
END_TEST

START_TEST(a_large_step_back_is_a_correction_which_a_restart_remembers) {
    write_hourly("a", "all");
    start_at(-30 * MINUTE_US);
    pass_hour(0, "a");
    step_to(-3 * HOUR_US - 2 * MINUTE_US);
    instance_wait(hbcrond, 1, "event=clock.changed 'msg~more than three hours'");
    pass_hour(-3, "a");
    instance_stop(hbcrond);
    ck_assert_uint_eq(instance_count(hbcrond, "event=run.missed"), 0);
    start_at(-2 * HOUR_US - 30 * MINUTE_US);
    pass_hour(-2, "a");
    instance_stop(hbcrond);
    ck_assert_str_eq(scratch_read("a"), "0\n-3\n-2\n");
}
END_TEST

START_TEST(a_clock_that_falls_to_1970_moves_no_cursor) {
    write_hourly("a", "all");
    start_at(30 * MINUTE_US);
    step_to(DAY_US - zero_us);
    instance_wait(hbcrond, 1, "event=clock.changed 'msg~earlier than this program was built'");
    pass_hour(2, "a");
    instance_stop(hbcrond);
    ck_assert_str_eq(scratch_read("a"), "1\n2\n");
    ck_assert_uint_eq(instance_count(hbcrond, "event=run.missed"), 0);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("clock");
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, what_a_step_forward_passes_follows_catch_up);
    ADD_TABLE_TEST(tests, a_step_neither_times_a_run_out_nor_changes_its_duration, steps_us);
    ADD_TABLE_TEST(tests, after_a_small_step_back_nothing_repeats, small_steps_us);
    tcase_add_test(tests, a_large_step_back_is_a_correction_which_a_restart_remembers);
    tcase_add_test(tests, a_clock_that_falls_to_1970_moves_no_cursor);
    Suite *suite = suite_create("engine: clock");
    suite_add_tcase(suite, tests);
    return suite;
}

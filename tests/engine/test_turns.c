/* Overlap, locks, max_running, jitter and run_at_start, in the real daemon. Jobs hold on until the
 * test lets them go, so nothing here depends on speed. */
#include "support/instance.h"

#define HOLD "until [ -e go ]; do sleep 0.02; done"
/* Fails, and leaves a trace, if two are inside at once. */
#define ALONE(work) "mkdir inside || touch clash; " work "; rmdir inside"

static struct instance *start_holding(const char *overlap) {
    scratch_write("jobs.d/a.ini",
                  "[a]\nschedule = @every 1s\noverlap = %s\ncommand = echo >> starts; " HOLD "\n",
                  overlap);
    return instance_start("daemon");
}

static void let_go_and_stop(struct instance *daemon) {
    scratch_write("go", "%s", "");
    instance_stop(daemon);
}

static json_t *newest_bad_run(void) {
    return json_array_get(hbcron("history a --failed --json").json, 0);
}

START_TEST(skip_reports_one_stretch_that_grows) {
    struct instance *daemon = start_holding("skip");
    instance_wait(daemon, 1, "event=run.missed job=a result=missed reason=overlap count=1");
    WAIT_UNTIL(json_get_integer(newest_bad_run(), "count") >= 3);
    ck_assert_uint_eq(scratch_count_lines("starts"), 1);
    ck_assert_uint_eq(instance_count(daemon, "event=run.missed"), 1);
    let_go_and_stop(daemon);
}
END_TEST

START_TEST(queue_lets_one_wait) {
    struct instance *daemon = start_holding("queue");
    json_t *missed = instance_wait(daemon, 1, "event=run.missed reason=overlap");
    ck_assert_uint_eq(scratch_count_lines("starts"), 1);
    scratch_write("go", "%s", "");
    json_t *second = instance_wait(daemon, 2, "event=run.started");
    ck_assert_str_lt(json_get_text(second, "scheduled"), json_get_text(missed, "scheduled"));
    instance_stop(daemon);
}
END_TEST

START_TEST(allow_runs_side_by_side) {
    struct instance *daemon = start_holding("allow");
    wait_for_lines("starts", 3);
    ck_assert_uint_eq(instance_count(daemon, "result"), 0);
    let_go_and_stop(daemon);
}
END_TEST

START_TEST(replace_starts_once_the_old_tree_is_gone) {
    scratch_write("jobs.d/a.ini",
                  "[a]\nschedule = @every 2s\noverlap = replace\nkill_timeout = 300ms\n"
                  "command = trap '' TERM; kill -0 $(cat pid) && touch clash; echo $$ > pid; " HOLD
                  "\n");
    struct instance *daemon = instance_start("daemon");
    instance_wait(daemon, 1, "event=run.finished result=killed detail~replaced");
    instance_wait(daemon, 2, "event=run.started");
    let_go_and_stop(daemon);
    ck_assert(!scratch_has("clash"));
}
END_TEST

static const struct {
    const char *key, *flags;
} limits[] = {
    { "lock = disk", "" },
    { "", "--max-running 1" },
};

START_TEST(limited_jobs_take_turns_and_none_is_lost) {
    for (int i = 0; i < 5; i++)
        scratch_write(textf("jobs.d/%d.ini", i),
                      "[j%d]\nschedule = @manual\nrun_at_start = yes\n%s\n"
                      "command = " ALONE("sleep 0.05") "\n",
                      i, limits[_i].key);
    struct instance *daemon = instance_start("daemon %s", limits[_i].flags);
    instance_wait(daemon, 5, "event=run.finished result=success trigger=start");
    instance_stop(daemon);
    ck_assert(!scratch_has("clash"));
}
END_TEST

START_TEST(run_at_start_is_not_for_reloads) {
    const char *job = "schedule = @yearly\nrun_at_start = yes\ncommand = echo $HBCRON_JOB >> ran";
    scratch_write("jobs.d/a.ini", "[a]\n%s\n", job);
    struct instance *daemon = instance_start("daemon");
    instance_wait(daemon, 1, "event=run.finished");
    scratch_write("jobs.d/b.ini", "[b]\n%s\n[tick]\nschedule = @every 1s\ncommand = true\n", job);
    instance_signal(daemon, SIGHUP);
    instance_wait(daemon, 1, "event=run.finished job=tick");
    instance_stop(daemon);
    ck_assert_str_eq(scratch_read("ran"), "a\n");
}
END_TEST

static const char *next_of(const char *node) {
    struct instance *daemon = instance_start("TZ=UTC daemon --node-name %s", node);
    json_t *job = json_array_get(json_object_get(hbcron("status --json").json, "jobs"), 0);
    instance_stop(daemon);
    return json_get_text(job, "next");
}

START_TEST(jitter_is_fixed_for_a_node_and_below_its_bound) {
    scratch_write("jobs.d/a.ini", "[a]\nschedule = 0 0 29 2 *\njitter = 1d\ncommand = true\n");
    const char *first = next_of("one");
    ASSERT_CONTAINS(first, "-02-29T");
    ck_assert_str_eq(next_of("one"), first);
    ck_assert_str_ne(next_of("two"), first);
}
END_TEST

START_TEST(a_child_never_starts_before_its_instant) {
    scratch_write("jobs.d/a.ini", "[a]\nschedule = * * * * * *\n"
                                  "command = test $(date +%%s) -ge $HBCRON_SCHEDULED_EPOCH\n");
    struct instance *daemon = instance_start("daemon");
    instance_wait(daemon, 3, "event=run.finished");
    instance_stop(daemon);
    ck_assert_uint_eq(instance_count(daemon, "result=failure"), 0);
    size_t i;
    json_t *start, *starts = instance_entries(daemon, "event=run.started");
    json_array_foreach(starts, i, start)
        ck_assert_int_ge(strncmp(json_get_text(start, "time"), json_get_text(start, "scheduled"),
                                 strlen("2027-01-01T00:00:00")),
                         0);
}
END_TEST

START_TEST(each_start_of_a_batch_is_logged_with_its_own_time) {
    enum {
        JOBS = 40
    };
    for (int i = 0; i < JOBS; i++)
        scratch_write(
            textf("jobs.d/%d.ini", i),
            "[j%d]\nschedule = @every 1s\ndirectory = /\ncommand = date -u +%%FT%%T.%%3NZ\n", i);
    struct instance *daemon = instance_start("daemon");
    for (int i = 0; i < JOBS; i++) {
        const json_t *start = instance_wait(daemon, 1, "event=run.started job=j%d", i);
        const json_t *own = instance_wait(daemon, 1, "event=run.output job=j%d", i);
        ck_assert_str_le(json_get_text(start, "time"), json_get_text(own, "line"));
    }
    instance_stop(daemon);
}
END_TEST

START_TEST(a_faulty_job_stops_no_other) {
    scratch_write("jobs.d/a.ini",
                  "[bad]\nschedule = @every 1s\ncomand = true\n"
                  "[good]\nschedule = @every 1s\ncommand = true\n"
                  "[mute]\nschedule = @manual\ncommand = true\nheartbeat_type = gatus\nheartbeat = "
                  "http://127.0.0.1:1/api/v1/endpoints/a/external\n");
    struct instance *daemon = instance_start("daemon");
    instance_wait(daemon, 1, "event=config.error line=3 msg~a.ini:3 msg~command");
    instance_wait(daemon, 1, "event=config.error msg~mute msg~heartbeat_token");
    instance_wait(daemon, 1, "event=run.finished job=good result=success");
    instance_stop(daemon);
    ck_assert_uint_eq(instance_count(daemon, "job=bad"), 0);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("turns");
    tcase_add_test(tests, skip_reports_one_stretch_that_grows);
    tcase_add_test(tests, queue_lets_one_wait);
    tcase_add_test(tests, allow_runs_side_by_side);
    tcase_add_test(tests, replace_starts_once_the_old_tree_is_gone);
    ADD_TABLE_TEST(tests, limited_jobs_take_turns_and_none_is_lost, limits);
    tcase_add_test(tests, run_at_start_is_not_for_reloads);
    tcase_add_test(tests, jitter_is_fixed_for_a_node_and_below_its_bound);
    tcase_add_test(tests, a_child_never_starts_before_its_instant);
    tcase_add_test(tests, each_start_of_a_batch_is_logged_with_its_own_time);
    tcase_add_test(tests, a_faulty_job_stops_no_other);
    Suite *suite = suite_create("engine: turns");
    suite_add_tcase(suite, tests);
    return suite;
}

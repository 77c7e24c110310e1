/* The real daemon, and a monitor that is down, rude or mistyped. */
#include "base/text.h"
#include "heartbeat/watch.h"

#include <sqlite3.h>
#include <string.h>

#define HEALTHCHECKS "\nheartbeat_type = healthchecks"

static struct receiver *monitor;
static const char *url;

static void set_up(void) {
    monitor = receiver_start();
    url = receiver_url(monitor);
}

static size_t count_pings(const char *condition) {
    sqlite3 *ledger;
    sqlite3_stmt *count;
    ck_assert_int_eq(sqlite3_open_v2("state/ledger.db", &ledger, SQLITE_OPEN_READONLY, NULL),
                     SQLITE_OK);
    sqlite3_busy_timeout(ledger, 10000);
    ck_assert_int_eq(sqlite3_prepare_v2(ledger,
                                        textf("SELECT count(*) FROM outbox WHERE %s", condition),
                                        -1, &count, NULL),
                     SQLITE_OK);
    ck_assert_int_eq(sqlite3_step(count), SQLITE_ROW);
    size_t pings = (size_t) sqlite3_column_int(count, 0);
    sqlite3_finalize(count);
    sqlite3_close(ledger);
    return pings;
}

static size_t saved_pings(void) {
    return count_pings("true");
}

/* Leaves a failure of "a" in the outbox, and no daemon. */
static void strand_a_failure(void) {
    receiver_down(monitor);
    write_watched_job("%s/a" HEALTHCHECKS, url);
    struct instance *daemon = instance_start("daemon");
    run_job(3);
    instance_kill(daemon);
    receiver_up(monitor);
}

START_TEST(a_failure_outlives_an_outage_and_a_kill) {
    receiver_down(monitor);
    write_watched_job("%s/a" HEALTHCHECKS, url);
    struct instance *daemon = instance_start("daemon");
    static const int codes[] = { 2, 0, 3, 0, 0 };
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        run_job(codes[i]);
    wait_for_monitor("state=retrying pending=2 error~refused");
    ck_assert_uint_eq(instance_count(daemon, "event=heartbeat.failed job=a"), 1);
    instance_kill(daemon);

    receiver_up(monitor);
    daemon = instance_start("daemon");
    wait_for_monitor("state=ok pending=0 monitor=http://127.0.0.1 type=healthchecks");
    ck_assert_str_eq(paths_heard(monitor, ""), "/a/3 /a");
    ASSERT_CONTAINS(receiver_find(monitor, 1, "")->body, "2 earlier results folded in, 1 bad");
    WAIT_UNTIL(saved_pings() == 0);
    instance_stop(daemon);
}
END_TEST

START_TEST(a_ping_in_flight_outlives_a_kill) {
    receiver_script(monitor, (struct scripted){ .target = "/3", .times = 1, .stall = true });
    write_watched_job("%s/a" HEALTHCHECKS, url);
    struct instance *daemon = instance_start("daemon");
    run_job(3);
    const struct received *first = receiver_wait(monitor, 1, "/3");
    instance_kill(daemon);
    daemon = instance_start("daemon");
    ck_assert_str_eq(receiver_wait(monitor, 2, "/3")->target, first->target);
    instance_stop(daemon);
}
END_TEST

/* The job is faulty at the restart, and its cut-short run is told once it is mended. */
START_TEST(an_interruption_waits_for_its_job) {
    static const char job[] = "[a]\nschedule = @manual\ncommand = echo $$ > pid; exec sleep 60\n";
    receiver_down(monitor);
    scratch_write("jobs.d/a.ini", "%sheartbeat = %s/a\nrun_at_start = yes\n", job, url);
    struct instance *daemon = instance_start("daemon");
    (void) wait_for_pid("pid");
    instance_kill(daemon);
    receiver_up(monitor);

    scratch_write("jobs.d/a.ini", "%stimeout = soon\n", job);
    daemon = instance_start("daemon");
    instance_wait(daemon, 1, "result=interrupted");
    if (_i == 1)
        instance_stop(daemon);
    scratch_write("jobs.d/a.ini", "%sheartbeat = %s/a\n", job, url);
    if (_i == 1)
        daemon = instance_start("daemon");
    reload(daemon);
    ck_assert(text_starts_with(receiver_wait(monitor, 1, "/fail")->body, "interrupted: "));
    instance_stop(daemon);
    ck_assert_str_eq(paths_heard(monitor, ""), "/a/fail");
    ck_assert_uint_eq(saved_pings(), 0);
}
END_TEST

static const struct scripted passing_troubles[] = {
    { .reset = true },
    { .status = 503 },
    { .body = "OK (rate limited)" },
    { .body = "<html>Back soon" },
    { .status = 429, .header = "Retry-After: 2" },
    { .stall = true }, /* until the request times out */
};

START_TEST(tries_again) {
    struct scripted trouble = passing_troubles[_i];
    trouble.times = 1;
    receiver_script(monitor, trouble);
    write_watched_job("%s/a\nheartbeat_events = failure" HEALTHCHECKS, url);
    struct instance *daemon = instance_start("daemon");
    run_job(3);
    instance_wait(daemon, 1, "event=heartbeat.recovered job=a");
    instance_stop(daemon);
    ck_assert_str_eq(paths_heard(monitor, ""), "/a/3 /a/3");
    ck_assert_uint_eq(instance_count(daemon, "msg~'no answer in'"), trouble.stall);
    ck_assert_int_ge(receiver_find(monitor, 2, "")->steady_us -
                         receiver_find(monitor, 1, "")->steady_us,
                     trouble.header ? 2 * SECOND_US : SECOND_US / 2);
}
END_TEST

static const struct scripted refusals[] = {
    { .status = 404 },
    { .body = "OK (not found)" },
    { .status = 302, .header = "Location: /elsewhere" },
};

START_TEST(shows_a_refusal) {
    receiver_script(monitor, refusals[_i]);
    write_watched_job("%s/a" HEALTHCHECKS, url);
    struct instance *daemon = instance_start("daemon");
    wait_for_monitor("state=unused");
    run_job(3);
    wait_for_monitor("state=refused pending=0 error~HTTP");
    instance_stop(daemon);
    ck_assert_str_eq(paths_heard(monitor, ""), "/a/start /a/3");
    ck_assert_uint_eq(instance_count(daemon, "event=heartbeat.failed level=error"), 2);
    ck_assert_uint_eq(instance_count(daemon, "msg~'a failure is dropped'"), 1);
}
END_TEST

START_TEST(output_never_costs_the_result) {
    receiver_script(monitor, (struct scripted){ .target = "/fail", .times = 1, .status = 413 });
    write_watched_job("%s/a\nheartbeat_output = failure", url);
    struct instance *daemon = instance_start("daemon");
    run_job(3);
    ASSERT_CONTAINS(receiver_wait(monitor, 1, "/fail")->body, "49\n50\n");
    ASSERT_LACKS(receiver_wait(monitor, 2, "/fail")->body, "\n");
    instance_stop(daemon);
}
END_TEST

START_TEST(nor_does_output_that_crashes_the_server) {
    receiver_script(monitor, (struct scripted){ .times = 3, .status = 500 });
    write_watched_job("%s/a\nheartbeat_output = failure\nheartbeat_events = failure", url);
    run_job(3);
    ASSERT_CONTAINS(receiver_find(monitor, 3, "")->body, "49\n50\n");
    ASSERT_LACKS(receiver_wait(monitor, 4, "")->body, "\n");
}
END_TEST

START_TEST(a_huge_reply_is_cut_short) {
    char *huge = keep(xcalloc(32 << 20, 1));
    receiver_script(monitor, (struct scripted){ .body = memset(huge, 'x', (32 << 20) - 1) });
    write_watched_job("%s/a", url);
    struct instance *daemon = instance_start("daemon");
    run_job(3);
    wait_for_monitor("state=ok pending=0");
    instance_stop(daemon);
    ck_assert_str_eq(paths_heard(monitor, ""), "/a/start /a/fail");
}
END_TEST

START_TEST(a_reload_corrects_the_url) {
    receiver_script(monitor, (struct scripted){ .target = "/typo", .stall = true });
    write_watched_job("%s/typo\nheartbeat = %s/other", url, url);
    struct instance *daemon = instance_start("daemon");
    run_job(3);
    receiver_wait(monitor, 1, "/typo");
    receiver_wait(monitor, 1, "/other/fail");
    write_watched_job("%s/other\nheartbeat = %s/a", url, url);
    reload(daemon);
    instance_stop(daemon);
    ck_assert_str_eq(paths_heard(monitor, "/a"), "/a/fail");
    ck_assert_str_eq(paths_heard(monitor, "/other"), "/other/start /other/fail");
}
END_TEST

/* Each edit is plain, but from the first list to the last, /b would seem to have replaced /a. */
START_TEST(a_restart_follows_a_row_of_edits) {
    strand_a_failure();
    receiver_down(monitor);
    if (_i == 1)
        write_watched_job("%s/a\nheartbeat = %s/b", url, url);
    struct instance *daemon = instance_start("daemon");
    write_watched_job("%s/a\nheartbeat = %s/b", url, url);
    reload(daemon);
    WAIT_UNTIL(count_pings("json_array_length(ping, '$.tags') = 1") == 0);
    instance_kill(daemon);
    receiver_up(monitor);
    write_watched_job("%s/b\nheartbeat = %s/c", url, url);
    instance_stop(instance_start("daemon"));
    ck_assert_str_eq(paths_heard(monitor, ""), "/c/fail");
}
END_TEST

START_TEST(a_lost_monitors_success_never_hides_a_later_failure) {
    receiver_script(monitor, (struct scripted){ .target = "/old", .status = 503 });
    write_watched_job("%s/old\nheartbeat = %s/b\nheartbeat_events = success failure", url, url);
    struct instance *daemon = instance_start("daemon");
    run_job(0);
    receiver_wait(monitor, 1, "/b");
    write_watched_job("%s/b", url);
    reload(daemon);
    write_watched_job("%s/b\nheartbeat = %s/new", url, url);
    reload(daemon);
    run_job(3);
    receiver_wait(monitor, 1, "/new/fail");
    WAIT_UNTIL(saved_pings() == 1);
    instance_kill(daemon);
    instance_stop(instance_start("daemon"));
    ck_assert_str_eq(paths_heard(monitor, "/new"), "/new/start /new/fail");
}
END_TEST

START_TEST(a_restart_corrects_the_url_and_type) {
    strand_a_failure();
    write_watched_job("%s/b\nheartbeat_type = deadmanssnitch", url);
    instance_stop(instance_start("daemon"));
    ck_assert_uint_eq(receiver_count(monitor, ""), 1);
    ck_assert_uint_eq(receiver_count(monitor, "/b?s=3"), 1);
}
END_TEST

START_TEST(a_removed_monitors_pings_are_dropped_aloud) {
    strand_a_failure();
    write_watched_job("none");
    struct instance *daemon = instance_start("daemon");
    instance_stop(daemon);
    ck_assert_uint_gt(instance_count(daemon, "event=heartbeat.failed job=a msg~dropped"), 0);
    ck_assert_uint_eq(saved_pings() + receiver_count(monitor, ""), 0);
}
END_TEST

START_TEST(a_run_without_a_daemon_leaves_other_pings) {
    strand_a_failure();
    scratch_write("b.ini", "[b]\nschedule = @manual\ncommand = true\nheartbeat = %s/b\n", url);
    ASSERT_STATUS(hbcron("run b --jobs b.ini"), 0);
    ck_assert_str_eq(paths_heard(monitor, ""), "/b/start /b");
    run_job(0);
    ck_assert(text_starts_with(paths_heard(monitor, "/a"), "/a/3 "));
    ck_assert_uint_eq(saved_pings(), 0);
}
END_TEST

static void write_slow_job(const char *name, const char *path) {
    scratch_write("jobs.d/a.ini",
                  "[%s]\nschedule = @manual\nrun_at_start = yes\nheartbeat = %s%s\n"
                  "command = until test -e go; do sleep 0.02; done; exit 3\n",
                  name, url, path);
}

START_TEST(a_run_is_reported_where_it_began) {
    bool job_stays = _i == 1;
    write_slow_job("a", "/a");
    struct instance *daemon = instance_start("daemon");
    receiver_wait(monitor, 1, "/a/start");
    write_slow_job(job_stays ? "a" : "b", "/b");
    reload(daemon);
    scratch_write("go", "\n");
    receiver_wait(monitor, 1, "/a/fail");
    instance_stop(daemon);
    /* A start whose reply the reload overtook follows the job too. */
    const char *heard = paths_heard(monitor, "/b");
    if (job_stays && text_starts_with(heard, "/b/start "))
        heard += strlen("/b/start ");
    ck_assert_str_eq(heard, job_stays ? "/b/fail" : "");
}
END_TEST

START_TEST(a_webhook_hears_the_whole_backlog) {
    receiver_down(monitor);
    write_watched_job("%s/a\nheartbeat_type = webhook", url);
    struct instance *daemon = instance_start("daemon");
    for (int code = 0; code < 3; code++)
        run_job(code);
    instance_kill(daemon);
    receiver_up(monitor);
    instance_stop(instance_start("daemon"));
    ck_assert_uint_eq(receiver_count(monitor, ""), 6);
    for (size_t i = 0; i < 6; i++) {
        CLEANUP(json_decrefp)
        json_t *event = json_loads(receiver_find(monitor, i + 1, "")->body, 0, NULL);
        ASSERT_MATCHES(event, i % 2 ? textf("job=a exit_code=%zu", i / 2) : "event=run.started");
    }
}
END_TEST

START_TEST(secrets_stay_secret) {
    receiver_script(monitor, (struct scripted){ .times = 1, .status = 404, .body = "no s3cret" });
    receiver_script(monitor, (struct scripted){ .status = 500, .body = "s3cret broke" });
    write_watched_job("http://me:s3cret@%s/${KEY}?k=s3cret\nheartbeat_token = ${KEY}",
                      url + strlen("http://"));
    struct instance *daemon = instance_start("KEY=s3cret daemon --log-level debug");
    scratch_write("code", "3");
    ASSERT_STATUS(hbcron("KEY=s3cret run a"), 3);
    wait_for_monitor("state=retrying pending=1");
    ASSERT_LACKS(hbcron("status a").out, "s3cret");
    ASSERT_LACKS(hbcron("status --json").out, "s3cret");
    instance_kill(daemon);
    ck_assert_uint_gt(receiver_count(monitor, "/s3cret/fail?k=s3cret"), 0);
    ck_assert_uint_eq(instance_count(daemon, "event=heartbeat.failed"), 2);
    ck_assert_uint_gt(saved_pings(), 0);
    ASSERT_STATUS(shell("grep -r s3cret state env %s %s", daemon->process->out_file,
                        daemon->process->err_file),
                  1);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("outages");
    TCase *tcase = tcase_create("outages");
    tcase_add_checked_fixture(tcase, set_up, NULL);
    tcase_add_test(tcase, a_failure_outlives_an_outage_and_a_kill);
    tcase_add_test(tcase, a_ping_in_flight_outlives_a_kill);
    tcase_add_loop_test(tcase, an_interruption_waits_for_its_job, 0, 2);
    ADD_TABLE_TEST(tcase, tries_again, passing_troubles);
    ADD_TABLE_TEST(tcase, shows_a_refusal, refusals);
    tcase_add_test(tcase, output_never_costs_the_result);
    tcase_add_test(tcase, nor_does_output_that_crashes_the_server);
    tcase_add_test(tcase, a_huge_reply_is_cut_short);
    tcase_add_test(tcase, a_reload_corrects_the_url);
    tcase_add_test(tcase, a_restart_corrects_the_url_and_type);
    tcase_add_test(tcase, a_removed_monitors_pings_are_dropped_aloud);
    tcase_add_test(tcase, a_run_without_a_daemon_leaves_other_pings);
    tcase_add_loop_test(tcase, a_run_is_reported_where_it_began, 0, 2);
    tcase_add_loop_test(tcase, a_restart_follows_a_row_of_edits, 0, 2);
    tcase_add_test(tcase, a_lost_monitors_success_never_hides_a_later_failure);
    tcase_add_test(tcase, a_webhook_hears_the_whole_backlog);
    tcase_add_test(tcase, secrets_stay_secret);
    suite_add_tcase(suite, tcase);
    return suite;
}

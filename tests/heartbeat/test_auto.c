/* `heartbeat = auto`: the real daemon, and a stand-in for the Healthchecks API. */
#include "heartbeat/checks_api.h"
#include "heartbeat/samples.h"
#include "heartbeat/watch.h"

#include <errno.h>

#define API "/api/v3/checks/"
#define AS_WANTED "\"timeout\": 31536000, \"grace\": 3600"
#define IN_USE "\"channels\": \"\", \"n_pings\": 7"

static struct receiver *site, *pings;

static void set_up(void) {
    site = receiver_start();
    pings = receiver_start();
    scratch_write(
        "hbcron.conf",
        "[daemon]\nnode_name = web\nhealthchecks_url = %s/\nhealthchecks_api_key = s3cret\n",
        receiver_url(site));
    write_watched_job("auto");
}

/* The check of "a", as the API shows it. */
static char *entry(const char *ping_path, const char *fields) {
    struct check check;
    check_name(&check, "web", "a");
    return textf("{\"slug\": \"%s\", \"ping_url\": \"%s%s\", %s}", check.slug, receiver_url(pings),
                 ping_path, fields);
}

static void lists(const char *entries) {
    receiver_script(site, (struct scripted){ "GET", .body = textf("{\"checks\": [%s]}", entries) });
}

static void upserts(unsigned times, unsigned status, const char *body) {
    receiver_script(site, (struct scripted){ "POST", NULL, times, status, .body = body });
}

static void starts_empty(void) {
    lists("");
    upserts(1, 201, entry("/s3cret", IN_USE));
    upserts(0, 200, entry("/s3cret", IN_USE));
}

/* The nth request to the API, which must be an upsert. Valid until the next call. */
static json_t *upsert(size_t nth) {
    const struct received *request = receiver_wait(site, nth, "");
    ck_assert_str_eq(request->method, "POST");
    ck_assert_str_eq(request->target, API);
    ck_assert_pstr_eq(json_get_text(request->headers, "x-api-key"), "s3cret");
    ASSERT_CONTAINS(request->body, "\"unique\":[\"slug\"]");
    static json_t *body;
    json_decref(body);
    return body = json_loads(request->body, 0, NULL);
}

static void write_nightly_job(const char *schedule, const char *command) {
    scratch_write("jobs.d/a.ini",
                  "[a]\nschedule = %s\ntimezone = Asia/Tokyo\ntimeout = 45m\ncommand = %s\n"
                  "heartbeat = auto\n",
                  schedule, command);
}

START_TEST(creates_a_check_and_keeps_it_in_step) {
    set_up();
    starts_empty();
    write_nightly_job("30 2 29 2 *", "true");
    struct instance *daemon = instance_start("daemon");
    ASSERT_MATCHES(upsert(2),
                   "name=web/a schedule='30 2 29 2 *' tz=Asia/Tokyo grace=2710 channels=*");
    run_job(0);
    receiver_wait(pings, 2, "/s3cret");

    write_nightly_job("30 2 29 2 *", ":");
    reload(daemon);
    write_nightly_job("15 30 2 29 2 *", ":");
    reload(daemon);
    ASSERT_MATCHES(upsert(3), "timeout=31536000");
    ck_assert(!object_matches(upsert(3), "schedule") && !object_matches(upsert(3), "channels"));
    instance_stop(daemon);
    ck_assert_uint_eq(receiver_count(site, ""), 3);
}
END_TEST

static const struct {
    const char *fields;
    bool is_updated, gets_channels;
} listings[] = {
    { AS_WANTED ", " IN_USE, false, false },
    { "\"timeout\": 60, \"grace\": 3600, " IN_USE, true, false },
    { AS_WANTED ", \"channels\": \"\", \"n_pings\": 0", true, true },
    { AS_WANTED ", \"channels\": \"one\", \"n_pings\": 0", false, false },
};

START_TEST(changes_only_what_differs) {
    set_up();
    lists(entry("/a", listings[_i].fields));
    upserts(0, 200, entry("/a", IN_USE));
    struct instance *daemon = instance_start("daemon");
    run_job(3);
    receiver_wait(pings, 1, "/a/3");
    if (listings[_i].is_updated)
        ck_assert_int_eq(object_matches(upsert(2), "channels=*"), listings[_i].gets_channels);
    instance_stop(daemon);
    ck_assert_uint_eq(receiver_count(site, ""), 1 + listings[_i].is_updated);
}
END_TEST

START_TEST(does_without_the_list) {
    set_up();
    receiver_script(site, (struct scripted){ "GET", .status = 405 });
    starts_empty();
    run_job(3);
    ck_assert(!object_matches(upsert(2), "channels"));
    ASSERT_MATCHES(upsert(3), "channels=*");
    ck_assert_str_eq(paths_heard(pings, ""), "/s3cret/start /s3cret/3");
}
END_TEST

static void write_second_job(void) {
    scratch_write("jobs.d/b.ini", "[b]\nschedule = @manual\ncommand = true\nheartbeat = auto\n");
}

START_TEST(a_list_too_long_to_serve_holds_up_no_ping) {
    set_up();
    write_second_job();
    receiver_script(site, (struct scripted){ "GET", "?slug=", .body = "{\"checks\": []}" });
    receiver_script(site, (struct scripted){ "GET", .status = 504 });
    starts_empty();
    struct instance *daemon = instance_start("daemon");
    run_job(3);
    receiver_wait(pings, 1, "/3");
    instance_kill(daemon);
}
END_TEST

START_TEST(a_check_that_the_api_fails_on_holds_up_no_other) {
    set_up();
    write_second_job();
    lists("");
    upserts(0, 500, "");
    struct instance *daemon = instance_start("daemon");
    ASSERT_MATCHES(upsert(2), "name=web/a");
    ASSERT_MATCHES(upsert(3), "name=web/b");
    instance_kill(daemon);
}
END_TEST

START_TEST(loses_no_ping_while_the_api_is_down) {
    set_up();
    receiver_down(site);
    struct instance *daemon = instance_start("daemon");
    run_job(3);
    run_job(0);
    wait_for_monitor("state=retrying pending=2 error~check");
    instance_kill(daemon);

    receiver_script(site,
                    (struct scripted){ .times = 1, .status = 429, .header = "Retry-After: 2" });
    starts_empty();
    receiver_up(site);
    daemon = instance_start("daemon");
    wait_for_monitor("state=ok pending=0");
    instance_stop(daemon);
    ck_assert_str_eq(paths_heard(pings, ""), "/s3cret/3 /s3cret");
    ck_assert_int_ge(receiver_find(site, 2, "")->steady_us - receiver_find(site, 1, "")->steady_us,
                     2 * SECOND_US);
    ASSERT_STATUS(shell("grep -r s3cret state env daemon-*.log"), 1);
}
END_TEST

START_TEST(a_mended_key_gets_the_pings) {
    set_up();
    receiver_script(site, (struct scripted){ .status = 401, .header = "Retry-After: 3600" });
    struct instance *daemon = instance_start("daemon");
    run_job(3);
    wait_for_monitor("state=refused pending=1 error~healthchecks_api_key");
    receiver_forget_script(site);
    starts_empty();
    scratch_write("hbcron.conf", "[daemon]\nhealthchecks_url = %s\nhealthchecks_api_key = new\n",
                  receiver_url(site));
    reload(daemon);
    instance_stop(daemon);
    ck_assert_str_eq(paths_heard(pings, ""), "/s3cret/3");
}
END_TEST

START_TEST(falls_back_on_the_longest_gap) {
    set_up();
    upserts(1, 400, "{\"error\": \"json validation error: tz is not a valid timezone\"}");
    starts_empty();
    write_nightly_job("0 0 1 1 *", "true");
    struct instance *daemon = instance_start("daemon");
    ASSERT_MATCHES(upsert(2), "tz=Asia/Tokyo");
    ASSERT_MATCHES(upsert(3), "timeout=31536000 channels=*");
    instance_stop(daemon);
}
END_TEST

START_TEST(a_full_account_is_shown) {
    set_up();
    lists("");
    upserts(0, 403, "");
    struct instance *daemon = instance_start("daemon");
    run_job(3);
    wait_for_monitor("state=refused pending=1 error~403");
    instance_kill(daemon);
    ck_assert_uint_eq(receiver_count(site, ""), 2);
}
END_TEST

START_TEST(replaces_a_deleted_check) {
    set_up();
    const char *list = textf("{\"checks\": [%s]}", entry("/gone", AS_WANTED ", " IN_USE));
    receiver_script(site, (struct scripted){ "GET", .times = 1, .body = list });
    receiver_script(pings, (struct scripted){ .target = "/gone", .body = "OK (not found)" });
    starts_empty();
    write_watched_job("auto\nheartbeat_events = failure");
    run_job(3);
    ck_assert_str_eq(paths_heard(pings, ""), "/gone/3 /s3cret/3");
}
END_TEST

START_TEST(keeps_to_the_rate_limit) {
    set_up();
    CLEANUP(buffer_free) struct buffer jobs = { 0 };
    for (int i = 0; i < 200; i++)
        buffer_printf(&jobs, "[j%d]\nschedule = @manual\ncommand = true\nheartbeat = auto\n", i);
    scratch_write("jobs.d/many.ini", "%s", jobs.data);
    starts_empty();
    struct instance *daemon = instance_start("daemon");
    receiver_wait(site, 90, "");
    run_job(0);
    receiver_wait(pings, 2, "");
    instance_stop(daemon);
    ck_assert_uint_eq(receiver_count(site, ""), 90);
}
END_TEST

START_TEST(sets_up_the_daemons_own_check) {
    set_up();
    starts_empty();
    write_watched_job("none");
    struct instance *daemon = instance_start("daemon --heartbeat auto --heartbeat-interval 5m");
    ASSERT_MATCHES(upsert(2), "name='web/(daemon)' timeout=300 grace=300");
    ck_assert_str_eq(receiver_wait(pings, 1, "")->target, "/s3cret");
    instance_stop(daemon);
}
END_TEST

START_TEST(a_shared_jobs_hosts_settle_on_one_check) {
    set_up();
    struct job_options *options = job_options_new();
    options->scope = SCOPE_CLUSTER;
    CLEANUP(job_unrefp) struct job *job = sample_job("@daily", "UTC", options);
    struct check check = { .job = job, .needs_channels = true };
    struct reply reply = { .status = 201, .body = entry("/twin", IN_USE) };
    ck_assert_int_eq(check_take_upserted(&check, &reply), -EAGAIN);
    reply = (struct reply){ .status = 200, .body = entry("/oldest", IN_USE) };
    ck_assert_int_eq(check_take_upserted(&check, &reply), 0);
    ASSERT_CONTAINS(check.ping_url, "/oldest");
    check_forget(&check);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("auto");
    TCase *tcase = tcase_create("auto");
    tcase_add_test(tcase, creates_a_check_and_keeps_it_in_step);
    ADD_TABLE_TEST(tcase, changes_only_what_differs, listings);
    tcase_add_test(tcase, does_without_the_list);
    tcase_add_test(tcase, a_list_too_long_to_serve_holds_up_no_ping);
    tcase_add_test(tcase, a_check_that_the_api_fails_on_holds_up_no_other);
    tcase_add_test(tcase, loses_no_ping_while_the_api_is_down);
    tcase_add_test(tcase, a_mended_key_gets_the_pings);
    tcase_add_test(tcase, falls_back_on_the_longest_gap);
    tcase_add_test(tcase, a_full_account_is_shown);
    tcase_add_test(tcase, replaces_a_deleted_check);
    tcase_add_test(tcase, keeps_to_the_rate_limit);
    tcase_add_test(tcase, sets_up_the_daemons_own_check);
    tcase_add_test(tcase, a_shared_jobs_hosts_settle_on_one_check);
    suite_add_tcase(suite, tcase);
    return suite;
}

/* What the real daemon sends to a monitor that is well. */
#include "base/text.h"
#include "support/instance.h"
#include "support/receiver.h"

#include <string.h>

static struct receiver *monitor;

static void set_up(void) {
    monitor = receiver_start();
}

/* The job "a" runs once, and reports to /a. */
static struct instance *run_once(const char *settings) {
    scratch_write("jobs.d/a.ini",
                  "[a]\nschedule = @manual\nrun_at_start = yes\n"
                  "heartbeat = %s/{job}\n%s\n",
                  receiver_url(monitor), settings);
    return instance_start("daemon");
}

/* "POST /a/start; POST /a", once the daemon has sent all that it had. */
static char *heard_after(struct instance *daemon) {
    instance_wait(daemon, 1, "event=run.finished");
    WAIT_UNTIL(receiver_count(monitor, "") > 0);
    instance_stop(daemon);
    struct buffer heard = { 0 };
    const struct received *ping;
    for (size_t nth = 1; (ping = receiver_find(monitor, nth, "")); nth++)
        buffer_printf(&heard, "%s%s %.*s", nth > 1 ? "; " : "", ping->method,
                      (int) strcspn(ping->target, "?"), ping->target);
    return keep(buffer_take(&heard));
}

static const struct received *last_ping(void) {
    return receiver_find(monitor, receiver_count(monitor, ""), "");
}

static const struct {
    const char *settings, *heard, *text;
} runs[] = {
    { "command = true", "POST /a/start; POST /a", "success: " },
    { "command = exit 3", "POST /a/start; POST /a/3", "failure: exit code 3" },
    { "command = exit 3\nsuccess_codes = 3", "POST /a/start; POST /a", "success: " },
    { "command = true\nsuccess_codes = 3", "POST /a/start; POST /a/fail", "failure: " },
    { "command = kill -9 $$", "POST /a/start; POST /a/137", "failure: signal SIGKILL" },
    { "command = true\ndirectory = /none", "POST /a/start; POST /a/fail", "failure: " },
    { "step = true\nstep = true\nstep = true", "POST /a/start; POST /a", "success: " },
    { "command = exit 3\nretries = 2\nretry_delay = 10ms", "POST /a/start; POST /a/3",
      "failure: exit code 3, on attempt 3" },
    { "command = test $HBCRON_ATTEMPT = 2\nretries = 2\nretry_delay = 10ms",
      "POST /a/start; POST /a", "success: " },
    { "command = exit 3\nheartbeat_events = failure", "POST /a/3", "failure: " },
    { "command = exit 3\nheartbeat_events = start success", "POST /a/start", "started" },
};

START_TEST(sends_one_start_and_one_outcome) {
    struct instance *daemon =
        run_once(textf("heartbeat_type = healthchecks\n%s", runs[_i].settings));
    ck_assert_str_eq(heard_after(daemon), runs[_i].heard);
    ck_assert_msg(text_starts_with(last_ping()->body, runs[_i].text), "%s", last_ping()->body);
    const char *id = json_get_text(instance_wait(daemon, 1, "event=run.finished"), "run_id");
    ck_assert_uint_eq(receiver_count(monitor, textf("?rid=%s", id)), receiver_count(monitor, ""));
}
END_TEST

START_TEST(a_timeout_is_a_failure_whatever_the_exit_code) {
    struct instance *daemon =
        run_once("command = trap 'exit 0' TERM; sleep 60 & wait\ntimeout = 300ms");
    ck_assert_str_eq(heard_after(daemon), "POST /a/start; POST /a/fail");
    ck_assert(text_starts_with(last_ping()->body, "timeout: "));
}
END_TEST

START_TEST(reports_a_miss_and_an_interruption) {
    scratch_write("jobs.d/a.ini",
                  "[a]\nschedule = @every 1s\ncommand = sleep 60\nheartbeat = %s/a\n",
                  receiver_url(monitor));
    struct instance *daemon = instance_start("daemon --shutdown-timeout 1ms");
    ck_assert(text_starts_with(receiver_wait(monitor, 1, "/a/fail")->body, "missed: "));
    instance_stop(daemon);
    ck_assert_str_eq(last_ping()->target, "/a/fail");
    ck_assert(text_starts_with(last_ping()->body, "interrupted: "));
}
END_TEST

static const char *check_in_id(size_t nth, const char *slug) {
    CLEANUP(json_decrefp)
    json_t *body = json_loads(receiver_wait(monitor, nth, slug)->body, 0, NULL);
    return textf("%s", json_get_text(body, "check_in_id"));
}

START_TEST(two_sentry_monitors_get_an_id_each) {
    const char *url = receiver_url(monitor);
    struct instance *daemon = run_once(textf("command = true\nheartbeat = %s/api/1/cron/one/key/\n"
                                             "heartbeat = %s/api/2/cron/two/key/",
                                             url, url));
    const char *id = json_get_text(instance_wait(daemon, 1, "event=run.finished"), "run_id");
    ck_assert_str_eq(check_in_id(1, "/one/"), id);
    ck_assert_str_eq(check_in_id(2, "/one/"), id);
    ck_assert_str_ne(check_in_id(1, "/two/"), id);
    ck_assert_str_eq(check_in_id(2, "/two/"), check_in_id(1, "/two/"));
    instance_stop(daemon);
}
END_TEST

static const struct {
    const char *type;
    unsigned status;
    const char *reply, *heard, *mark;
} services[] = {
    { "uptime-kuma", 200, "{\"ok\":true}", "GET /a", "status=down&msg=failure" },
    { "cronitor", 200, "", "GET /a; GET /a", "state=fail" },
    { "sentry", 202, "", "POST /a; POST /a", "\"status\":\"error\"" },
    { "betterstack", 200, "", "POST /a/3", "failure: " },
    { "deadmanssnitch", 202, "Got it, thanks!", "GET /a", "s=3" },
    { "gatus", 200, "", "POST /a", "success=false" },
    { "generic", 204, "", "POST /a/start; POST /a/fail", "failure: " },
    { "webhook", 200, "", "POST /a; POST /a", "\"exit_code\":3" },
};

START_TEST(speaks_to_each_service) {
    receiver_script(monitor,
                    (struct scripted){ .status = services[_i].status, .body = services[_i].reply });
    struct instance *daemon = run_once(
        textf("command = exit 3\nheartbeat_type = %s\nheartbeat_token = t0k", services[_i].type));
    ck_assert_str_eq(heard_after(daemon), services[_i].heard);
    ASSERT_CONTAINS(textf("%s %s", last_ping()->target, last_ping()->body), services[_i].mark);
    ck_assert_pstr_eq(json_get_text(last_ping()->headers, "authorization"), "Bearer t0k");
    ck_assert_uint_eq(instance_count(daemon, "event=heartbeat.failed"), 0);
}
END_TEST

static const struct {
    const char *settings;
    int exit_code;
    bool is_sent;
} outputs[] = {
    { "", 1, false },
    { "heartbeat_output = failure", 0, false },
    { "heartbeat_output = failure", 1, true },
    { "heartbeat_output = always", 0, true },
};

START_TEST(sends_output_only_on_request) {
    (void) heard_after(run_once(textf("command = seq 20000; printf '\\377end'; exit %d\n%s",
                                      outputs[_i].exit_code, outputs[_i].settings)));
    ck_assert_int_eq(text_ends_with(last_ping()->body, "20000\n\xef\xbf\xbd"
                                                       "end"),
                     outputs[_i].is_sent);
    ck_assert_uint_le(last_ping()->body_size, outputs[_i].is_sent ? 10000 : 100);
}
END_TEST

START_TEST(keeps_to_the_servers_body_limit) {
    receiver_script(monitor, (struct scripted){ .header = "Ping-Body-Limit: 200" });
    (void) heard_after(run_once("command = seq 1000\nheartbeat_output = always"));
    ck_assert_uint_eq(last_ping()->body_size, 200);
    ck_assert(text_ends_with(last_ping()->body, "1000\n"));
}
END_TEST

START_TEST(tells_every_monitor) {
    (void) heard_after(
        run_once(textf("command = false\nheartbeat = %s/b?k=%%2F", receiver_url(monitor))));
    ck_assert_uint_eq(receiver_count(monitor, "/a/fail"), 1);
    ck_assert_uint_eq(receiver_count(monitor, "/b/fail?k=%2F"), 1);
}
END_TEST

START_TEST(a_run_without_a_daemon_reports) {
    scratch_write("hbcron.conf", "[daemon]\nheartbeat = %s/own\n", receiver_url(monitor));
    scratch_write("jobs.d/a.ini", "[a]\nschedule = @manual\ncommand = exit 4\nheartbeat = %s/a\n",
                  receiver_url(monitor));
    ASSERT_STATUS(hbcron("run a"), 4);
    ck_assert_uint_eq(receiver_count(monitor, ""), 2);
    ck_assert_str_eq(last_ping()->target, "/a/fail");
}
END_TEST

START_TEST(the_daemon_has_its_own_heartbeat) {
    struct instance *daemon =
        instance_start("daemon --node-name n1 --heartbeat %s/{node} --heartbeat-interval 1s",
                       receiver_url(monitor));
    ck_assert_str_eq(receiver_wait(monitor, 2, "")->target, "/n1");
    scratch_write("jobs.d/a.ini", "[a]\nschedule = never ever\ncommand = true\n");
    instance_signal(daemon, SIGHUP);
    ck_assert(text_starts_with(receiver_wait(monitor, 2, "/n1/fail")->body, "failure: "));
    ck_assert_str_eq(last_ping()->target, "/n1/fail");
    scratch_write("jobs.d/a.ini", "[a]\nschedule = @manual\ncommand = true\n");
    instance_signal(daemon, SIGHUP);
    WAIT_UNTIL(strcmp(last_ping()->target, "/n1") == 0);
    instance_stop(daemon);
}
END_TEST

START_TEST(a_faulty_start_is_never_called_well) {
    scratch_write("jobs.d/a.ini", "[a]\nschedule = never ever\ncommand = true\n");
    struct instance *daemon = instance_start("daemon --heartbeat %s/own", receiver_url(monitor));
    ck_assert_str_eq(receiver_wait(monitor, 1, "")->target, "/own/fail");
    instance_stop(daemon);
}
END_TEST

static const struct {
    const char *job, *path, *problem;
} misfits[] = {
    { "db_1-a", "/ping/fqOOd6-F4MMNuCEnzTU01w/{job}?create=1", NULL },
    { "Db", "/ping/fqOOd6-F4MMNuCEnzTU01w/{job}?create=1", "slug" },
    { "db.a", "/ping/fqOOd6-F4MMNuCEnzTU01w/{job}", "slug" },
    { "Db", "/{job}", NULL },
    { "db", "/api/v1/endpoints/_db/external", "heartbeat_token" },
};

START_TEST(check_finds_what_a_service_would_refuse) {
    scratch_write("jobs.d/a.ini", "[%s]\nschedule = @manual\ncommand = true\nheartbeat = %s%s\n",
                  misfits[_i].job, receiver_url(monitor), misfits[_i].path);
    struct ran ran = hbcron("check --json");
    ASSERT_STATUS(ran, misfits[_i].problem != NULL);
    if (misfits[_i].problem)
        ASSERT_MATCHES(json_array_get(json_object_get(ran.json, "problems"), 0),
                       textf("message~%s", misfits[_i].problem));
}
END_TEST

START_TEST(a_burst_loses_nothing) {
    enum {
        JOBS = 1000,
    };
    CLEANUP(buffer_free) struct buffer jobs = { 0 };
    for (int i = 0; i < JOBS; i++)
        buffer_printf(&jobs, "[j%d]\nschedule = @manual\ncommand = false\n", i);
    scratch_write("jobs.d/burst.ini", "%s", jobs.data);
    scratch_write("hbcron.conf",
                  "[defaults]\nrun_at_start = yes\nshell = none\nheartbeat = %s/{job}\n",
                  receiver_url(monitor));
    struct instance *daemon = instance_start("daemon");
    instance_wait(daemon, JOBS, "event=run.finished");
    receiver_wait(monitor, JOBS, "/fail");
    instance_stop(daemon);
    ck_assert_uint_eq(receiver_count(monitor, ""), 2 * JOBS);
    for (int i = 0; i < JOBS; i++)
        ASSERT_CONTAINS(receiver_find(monitor, 2, textf("/j%d/", i))->target, "/fail");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("pings");
    TCase *tcase = tcase_create("pings");
    tcase_add_checked_fixture(tcase, set_up, NULL);
    ADD_TABLE_TEST(tcase, sends_one_start_and_one_outcome, runs);
    tcase_add_test(tcase, a_timeout_is_a_failure_whatever_the_exit_code);
    tcase_add_test(tcase, reports_a_miss_and_an_interruption);
    tcase_add_test(tcase, two_sentry_monitors_get_an_id_each);
    ADD_TABLE_TEST(tcase, speaks_to_each_service, services);
    ADD_TABLE_TEST(tcase, sends_output_only_on_request, outputs);
    tcase_add_test(tcase, keeps_to_the_servers_body_limit);
    tcase_add_test(tcase, tells_every_monitor);
    tcase_add_test(tcase, a_run_without_a_daemon_reports);
    tcase_add_test(tcase, the_daemon_has_its_own_heartbeat);
    tcase_add_test(tcase, a_faulty_start_is_never_called_well);
    ADD_TABLE_TEST(tcase, check_finds_what_a_service_would_refuse, misfits);
    tcase_add_test(tcase, a_burst_loses_nothing);
    suite_add_tcase(suite, tcase);
    return suite;
}

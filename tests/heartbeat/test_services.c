/* Each service's requests and verdicts. Nothing here opens a socket. */
#include "heartbeat/samples.h"
#include "heartbeat/service.h"

#include <errno.h>
#include <string.h>

#define CHECK "0b1c7c2e-5d52-4c8e-9d55-3f1e6a1b9a10"
#define HC "https://hc-ping.com/" CHECK
#define KUMA "https://kuma.test/api/push/Tok3n"
#define CRONITOR "https://cronitor.link/p/key/backup"
#define SENTRY "https://o1.sentry.test/api/42/cron/backup/key/"
#define BETTER "https://uptime.betterstack.com/api/v1/heartbeat/Tok3n"
#define SNITCH "https://nosnch.in/c2354d53d2"
#define GATUS "https://gatus.test/api/v1/endpoints/core_backup/external"
#define OTHER "http://monitor.test:8080/a"

#define SAID_SUCCESS "success%3A%20exit%20code%200%2C%20after%201.5s"
#define SAID_EXIT_3 "failure%3A%20exit%20code%203%2C%20after%201.5s"

static const struct service *service_of(const char *text, enum heartbeat_type type) {
    CLEANUP(url_free) struct url url = { 0 };
    ck_assert_int_eq(url_parse(text, &url, &(struct cause){ 0 }), 0);
    return service_find(&url, type);
}

static const struct {
    const char *url, *type;
    enum heartbeat_type asked;
} recognitions[] = {
    { HC, "healthchecks", 0 },
    { "HTTPS://HC-Ping.com/key/slug?create=1", "healthchecks", 0 },
    { "https://hc.test/ping/" CHECK "/", "healthchecks", 0 },
    { "https://hc.test/sub/ping/fqOOd6-F4MMNuCEnzTU01w/backup", "healthchecks", 0 },
    { KUMA "?status=up&msg=OK&ping=", "uptime-kuma", 0 },
    { "http://[::1]:3001/kuma/api/push/x", "uptime-kuma", 0 },
    { CRONITOR, "cronitor", 0 },
    { "https://eu.cronitor.link/ping/fqOOd6-F4MMNuCEnzTU01w/backup", "cronitor", 0 },
    { SENTRY, "sentry", 0 },
    { BETTER, "betterstack", 0 },
    { "https://betteruptime.com/api/v1/heartbeat/x", "betterstack", 0 },
    { SNITCH, "deadmanssnitch", 0 },
    { GATUS "?success=true", "gatus", 0 },
    { OTHER, "generic", 0 },
    { "https://hc-ping.com.test/a", "generic", 0 },
    { "https://hc-ping.com@monitor.test/a", "generic", 0 },
    { "https://monitor.test/ping/team/backup", "generic", 0 },
    { "https://monitor.test/?to=/api/push/x", "generic", 0 },
    { OTHER, "healthchecks", HEARTBEAT_HEALTHCHECKS },
    { KUMA, "generic", HEARTBEAT_GENERIC },
    { "https://monitor.test/api/v1/heartbeat/a", "webhook", HEARTBEAT_WEBHOOK },
    /* These would take a failure in the other protocol for a success. */
    { HC, "healthchecks", HEARTBEAT_WEBHOOK },
    { KUMA "?status=up", "uptime-kuma", HEARTBEAT_WEBHOOK },
    { "https://hc.test/ping/" CHECK, "healthchecks", HEARTBEAT_UPTIME_KUMA },
};

START_TEST(recognises) {
    const struct service *service = service_of(recognitions[_i].url, recognitions[_i].asked);
    ck_assert_str_eq(heartbeat_type_names[service->type], recognitions[_i].type);
}
END_TEST

static const char *const bad_urls[] = {
    "file:///s3cret",
    "ftp://s3cret.test/",
    "monitor.test/s3cret",
    "https://",
    "https://monitor.test/s3cret b",
    "https://monitor.test:s3cret/",
    "http://a.test/\r\ns3cret",
};

START_TEST(refuses_bad_url) {
    struct cause cause;
    ck_assert_int_eq(url_parse(bad_urls[_i], &(struct url){ 0 }, &cause), -EINVAL);
    ASSERT_LACKS(cause.text, "s3cret");
}
END_TEST

START_TEST(origin_is_scheme_and_host) {
    CLEANUP(url_free) struct url url = { 0 };
    ck_assert_int_eq(url_parse("https://me:pw@A.test:8443/k?t=1", &url, &(struct cause){ 0 }), 0);
    ck_assert_str_eq(url.origin, "https://a.test");
    ck_assert_str_eq(url.server, "a.test:8443");
}
END_TEST

/* "GET url" or "POST url body". */
static char *request_for(const char *url, const struct service *service, const json_t *row) {
    struct message message = message_of_row(row);
    struct expectation expectation = { "30 2 * * *", "Europe/Berlin", 0, 2710 };
    CLEANUP(request_free) struct request request = { .url = xstrdup(url) };
    struct parcel parcel = { message, keep(message_text(&message, service->text_limit)),
                             &expectation, 0 };
    service->build(&parcel, &request);
    return request.body ? textf("POST %s %s", request.url, request.body)
                        : textf("GET %s", request.url);
}

#define SENTRY_CONFIG                                                                              \
    "\"monitor_config\":{\"schedule\":{\"type\":\"crontab\",\"value\":\"30 2 * * *\"},"            \
    "\"timezone\":\"Europe/Berlin\",\"checkin_margin\":46,\"max_runtime\":46}}"

static const struct {
    const char *url;
    enum sample sample;
    const char *request;
} requests[] = {
    { HC, START, "POST " HC "/start?rid=" RUN_ID " started" },
    { HC, SUCCESS, "POST " HC "?rid=" RUN_ID " success: exit code 0, after 1.5s" },
    { HC, SUCCESS_CODE_3, "POST " HC "?rid=" RUN_ID " success: exit code 3, after 1.5s" },
    { HC, EXIT_3, "POST " HC "/3?rid=" RUN_ID " failure: exit code 3, after 1.5s" },
    { HC, SIGNAL_9, "POST " HC "/137?rid=" RUN_ID " failure: signal SIGKILL, after 1.5s" },
    { HC, TIMEOUT_EXIT_0, "POST " HC "/fail?rid=" RUN_ID " timeout: exit code 0, after 1.5s" },
    { HC "/?rid=x&create=1#top", START, "POST " HC "/start?create=1&rid=" RUN_ID " started" },

    { KUMA, SUCCESS, "GET " KUMA "?status=up&msg=" SAID_SUCCESS "&ping=1500" },
    { KUMA "?status=up&msg=OK&ping=", EXIT_3,
      "GET " KUMA "?status=down&msg=" SAID_EXIT_3 "&ping=1500" },
    { KUMA "/?status=up&status=up&statuses=%2F", EXIT_3,
      "GET " KUMA "?statuses=%2F&status=down&msg=" SAID_EXIT_3 "&ping=1500" },

    { CRONITOR "?state=complete&env=live", START,
      "GET " CRONITOR "?env=live&state=run&series=" RUN_ID },
    { CRONITOR, SUCCESS,
      "GET " CRONITOR "?state=complete&series=" RUN_ID
      "&status_code=0&metric=duration%3A1.500&message=" SAID_SUCCESS },
    { "https://cronitor.link/d3x0c1/complete", EXIT_3,
      "GET https://cronitor.link/d3x0c1/fail?state=fail&series=" RUN_ID
      "&status_code=3&metric=duration%3A1.500&message=" SAID_EXIT_3 },
    { "https://cronitor.link/d3x0c1", START,
      "GET https://cronitor.link/d3x0c1/run?state=run&series=" RUN_ID },
    { "https://cronitor.link/ping/key/backup/complete/#top", START,
      "GET https://cronitor.link/ping/key/backup/run?state=run&series=" RUN_ID },
    { "https://cronitor.link/p/key/run", START,
      "GET https://cronitor.link/p/key/run?state=run&series=" RUN_ID },

    { SENTRY "?status=ok", START,
      "POST " SENTRY " {\"status\":\"in_progress\",\"check_in_id\":\"" RUN_ID "\"," SENTRY_CONFIG },
    { SENTRY "?environment=eu%201", EXIT_3,
      "POST " SENTRY "?environment=eu%201 {\"status\":\"error\",\"check_in_id\":\"" RUN_ID
      "\",\"duration\":1.5,\"environment\":\"eu 1\"," SENTRY_CONFIG },

    { BETTER, SUCCESS, "POST " BETTER " success: exit code 0, after 1.5s" },
    { BETTER, EXIT_3, "POST " BETTER "/3 failure: exit code 3, after 1.5s" },

    { SNITCH, SUCCESS, "GET " SNITCH "?s=0&m=" SAID_SUCCESS },
    { SNITCH "?s=0", EXIT_3, "GET " SNITCH "?s=3&m=" SAID_EXIT_3 },

    { GATUS "?success={success}&error={error}&duration={duration}", SUCCESS,
      "POST " GATUS "?success=true&duration=1500ms " },
    { GATUS, EXIT_3, "POST " GATUS "?success=false&error=" SAID_EXIT_3 "&duration=1500ms " },

    { OTHER "/?k=%2F+b", START, "POST " OTHER "/start?k=%2F+b started" },
    { OTHER "/?k=%2F+b", SUCCESS, "POST " OTHER "/?k=%2F+b success: exit code 0, after 1.5s" },
    { OTHER, EXIT_3, "POST " OTHER "/fail failure: exit code 3, after 1.5s" },
    { "http://monitor.test", START, "POST http://monitor.test/start started" },
};

START_TEST(builds_request) {
    CLEANUP(json_decrefp) json_t *row = sample_row(requests[_i].sample, 1);
    const char *url = requests[_i].url;
    ck_assert_str_eq(request_for(url, service_of(url, 0), row), requests[_i].request);
}
END_TEST

static const struct {
    enum heartbeat_type type;
    const char *success, *failure;
} marks[] = {
    { HEARTBEAT_HEALTHCHECKS, "/a?", "/a/fail?" },
    { HEARTBEAT_UPTIME_KUMA, "status=up", "status=down" },
    { HEARTBEAT_CRONITOR, "state=complete", "state=fail" },
    { HEARTBEAT_SENTRY, "\"status\":\"ok\"", "\"status\":\"error\"" },
    { HEARTBEAT_BETTERSTACK, "/a ", "/a/fail " },
    { HEARTBEAT_DEADMANSSNITCH, "s=0", "s=1" },
    { HEARTBEAT_GATUS, "success=true", "success=false" },
    { HEARTBEAT_GENERIC, "/a ", "/a/fail " },
    { HEARTBEAT_WEBHOOK, "\"result\":\"success\"", "\"event\":\"run." },
};

START_TEST(only_success_is_success) {
    const struct service *service = service_of(OTHER, marks[_i].type);
    const enum sample bad[] = { EXIT_0_UNWANTED, TIMEOUT_EXIT_0, KILLED_EXIT_0, INTERRUPTED,
                                MISSED };
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        CLEANUP(json_decrefp) json_t *row = sample_row(bad[i], 1);
        ASSERT_CONTAINS(request_for(OTHER, service, row), marks[_i].failure);
        ASSERT_LACKS(request_for(OTHER, service, row), marks[_i].success);
        ASSERT_LACKS(request_for(OTHER, service, row), "status_code=0");
    }
    CLEANUP(json_decrefp) json_t *row = sample_row(SUCCESS_CODE_3, 1);
    ASSERT_CONTAINS(request_for(OTHER, service, row), marks[_i].success);
}
END_TEST

START_TEST(ends_a_run_whose_outcome_was_folded) {
    CLEANUP(json_decrefp) json_t *row = sample_row(SUCCESS, 2);
    CLEANUP(json_decrefp) json_t *bad = sample_row(EXIT_3, 2);
    json_put_text(row, "open_run", RUN_ID);
    json_put_text(bad, "open_run", RUN_ID);
    ASSERT_LACKS(request_for(HC, &service_healthchecks, row), "rid");
    /* Without an id, it could end a run that is yet to fail. */
    ASSERT_CONTAINS(request_for(SENTRY, &service_sentry, row), "\"check_in_id\":\"" RUN_ID);
    ASSERT_LACKS(request_for(SENTRY, &service_sentry, bad), "check_in_id");
}
END_TEST

START_TEST(a_very_long_run_fits_sentry) {
    CLEANUP(json_decrefp) json_t *row = sample_row(EXIT_3, 1);
    json_put_integer(json_object_get(row, "event"), "duration_ms", 30 * DAY_US / MILLISECOND_US);
    ASSERT_CONTAINS(request_for(SENTRY, &service_sentry, row), "\"duration\":2147483.647,");
}
END_TEST

START_TEST(output_stays_text) {
    CLEANUP(json_decrefp) json_t *row = sample_row(EXIT_3, 1);
    row_put_output(row, "&status=up#\r\n", 13, 100);
    ASSERT_CONTAINS(request_for(KUMA, &service_uptime_kuma, row), "%0A%26status%3Dup%23%0D%0A&");
    ASSERT_CONTAINS(request_for(OTHER, &service_webhook, row), "\"output\":\"&status=up#\\r\\n\"");
}
END_TEST

static const struct {
    const struct service *service;
    int status;
    enum verdict_kind verdict;
    const char *body;
} verdicts[] = {
    { &service_generic, 200, VERDICT_DELIVERED, "" },
    { &service_generic, 204, VERDICT_DELIVERED, "" },
    { &service_generic, 0, VERDICT_RETRY, "" },
    { &service_generic, 301, VERDICT_REFUSED, "" },
    { &service_generic, 401, VERDICT_REFUSED, "" },
    { &service_generic, 404, VERDICT_REFUSED, "" },
    { &service_generic, 407, VERDICT_RETRY, "" },
    { &service_generic, 408, VERDICT_RETRY, "" },
    { &service_generic, 429, VERDICT_RETRY, "" },
    { &service_generic, 500, VERDICT_RETRY, "" },
    { &service_generic, 522, VERDICT_RETRY, "" },
    { &service_healthchecks, 200, VERDICT_DELIVERED, "OK" },
    { &service_healthchecks, 200, VERDICT_DELIVERED, "OK\n" },
    { &service_healthchecks, 201, VERDICT_DELIVERED, "Created" },
    { &service_healthchecks, 200, VERDICT_REFUSED, "OK (not found)" },
    { &service_healthchecks, 200, VERDICT_RETRY, "OK (rate-limited)" },
    { &service_healthchecks, 200, VERDICT_RETRY, "OK (rate limited)" },
    { &service_healthchecks, 200, VERDICT_RETRY, "<html>Sign in to the Wi-Fi" },
    { &service_healthchecks, 200, VERDICT_RETRY, "" },
    { &service_healthchecks, 400, VERDICT_REFUSED, "invalid url format" },
    { &service_healthchecks, 404, VERDICT_REFUSED, "not found" },
    { &service_healthchecks, 404, VERDICT_RETRY, "404 page not found\n" },
    { &service_healthchecks, 409, VERDICT_REFUSED, "ambiguous slug" },
    { &service_uptime_kuma, 200, VERDICT_DELIVERED, "{\"ok\":true}" },
    { &service_uptime_kuma, 200, VERDICT_DOUBTFUL, "{\"ok\":false}" },
    { &service_uptime_kuma, 200, VERDICT_REFUSED, "<!DOCTYPE html>" },
    { &service_uptime_kuma, 404, VERDICT_REFUSED,
      "{\"ok\":false,\"msg\":\"Monitor not found or not active.\"}" },
    { &service_uptime_kuma, 404, VERDICT_DOUBTFUL, "{\"ok\":false,\"msg\":\"SQLITE_BUSY\"}" },
    { &service_uptime_kuma, 404, VERDICT_RETRY, "404 page not found\n" },
    { &service_uptime_kuma, 502, VERDICT_RETRY, "<html>" },
    { &service_cronitor, 200, VERDICT_DELIVERED, "" },
    { &service_cronitor, 429, VERDICT_RETRY, "" },
    { &service_sentry, 202, VERDICT_DELIVERED, "" },
    { &service_betterstack, 200, VERDICT_DELIVERED, "" },
    { &service_deadmanssnitch, 202, VERDICT_DELIVERED, "Got it, thanks!" },
    { &service_gatus, 200, VERDICT_DELIVERED, "" },
    { &service_gatus, 200, VERDICT_RETRY, "<!doctype html>" },
    { &service_gatus, 401, VERDICT_REFUSED, "invalid token" },
    { &service_gatus, 404, VERDICT_REFUSED, "not found" },
    { &service_gatus, 404, VERDICT_RETRY, "404 page not found\n" },
    { &service_gatus, 500, VERDICT_RETRY, "" },
    { &service_webhook, 202, VERDICT_DELIVERED, "" },
};

START_TEST(judges_reply) {
    struct reply reply = { .status = verdicts[_i].status, .body = verdicts[_i].body };
    ck_assert_int_eq(verdicts[_i].service->judge(&reply).kind, verdicts[_i].verdict);
}
END_TEST

static const struct {
    const char *url;
    uint32_t count;
} rates[] = {
    { HC, 5 }, { "https://hc.test/ping/" CHECK, 0 }, { SENTRY, 6 }, { KUMA, 0 }, { OTHER, 0 },
};

START_TEST(knows_rate_limit) {
    CLEANUP(url_free) struct url url = { 0 };
    ck_assert_int_eq(url_parse(rates[_i].url, &url, &(struct cause){ 0 }), 0);
    ck_assert_uint_eq(service_rate(service_find(&url, 0), &url).count, rates[_i].count);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("services");
    TCase *tcase = tcase_create("services");
    ADD_TABLE_TEST(tcase, recognises, recognitions);
    ADD_TABLE_TEST(tcase, refuses_bad_url, bad_urls);
    tcase_add_test(tcase, origin_is_scheme_and_host);
    ADD_TABLE_TEST(tcase, builds_request, requests);
    ADD_TABLE_TEST(tcase, only_success_is_success, marks);
    tcase_add_test(tcase, ends_a_run_whose_outcome_was_folded);
    tcase_add_test(tcase, a_very_long_run_fits_sentry);
    tcase_add_test(tcase, output_stays_text);
    ADD_TABLE_TEST(tcase, judges_reply, verdicts);
    ADD_TABLE_TEST(tcase, knows_rate_limit, rates);
    suite_add_tcase(suite, tcase);
    return suite;
}

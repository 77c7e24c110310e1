/* The real daemon over TLS and through proxies. */
#include "heartbeat/watch.h"

static void make_certificate(const char *name, const char *address) {
    ASSERT_STATUS(shell("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                        "-subj /CN=%s -addext subjectAltName=IP:%s -keyout %s.key -out %s.pem",
                        name, address, name, name),
                  0);
}

static struct receiver *start_tls_monitor(const char *address) {
    make_certificate("own", address);
    make_certificate("other", address);
    struct receiver *monitor = receiver_start_tls(scratch_read("own.key"), scratch_read("own.pem"));
    write_watched_job("%s/a", receiver_url(monitor));
    return monitor;
}

static const struct {
    const char *address, *ca_file;
} impostors[] = {
    { "127.0.0.1", NULL },
    { "127.0.0.1", "other.pem" },
    { "127.0.0.2", "own.pem" },
};

START_TEST(tells_an_impostor_nothing) {
    struct receiver *monitor = start_tls_monitor(impostors[_i].address);
    if (impostors[_i].ca_file)
        scratch_write("hbcron.conf", "[daemon]\nca_file = %s\n",
                      scratch_path(impostors[_i].ca_file));
    struct instance *daemon = instance_start("daemon");
    run_job(3);
    wait_for_monitor("state=retrying pending=1 error~certificate monitor=https://127.0.0.1");
    instance_kill(daemon);
    ck_assert_uint_eq(receiver_count(monitor, ""), 0);
}
END_TEST

START_TEST(a_reload_reads_the_ca_file_anew) {
    struct receiver *monitor = start_tls_monitor("127.0.0.1");
    scratch_write("ca.pem", "%s", scratch_read("other.pem"));
    struct instance *daemon = instance_start("daemon --ca-file %s", scratch_path("ca.pem"));
    run_job(3);
    wait_for_monitor("state=retrying");
    scratch_write("ca.pem", "%s", scratch_read("own.pem"));
    reload(daemon);
    wait_for_monitor("state=ok");
    instance_stop(daemon);
    ck_assert_str_eq(paths_heard(monitor, ""), "/a/fail");
}
END_TEST

START_TEST(obeys_the_proxy_variables) {
    struct receiver *monitor = receiver_start(), *proxy = receiver_start();
    bool is_exempt = _i == 1;
    write_watched_job("%s/a", receiver_url(monitor));
    struct instance *daemon =
        instance_start("http_proxy=%s no_proxy=%s daemon", receiver_url(proxy),
                       is_exempt ? "127.0.0.1" : "127.0.0.2");
    run_job(3);
    instance_stop(daemon);
    ck_assert_uint_eq(receiver_count(monitor, "/a/fail"), is_exempt);
    ck_assert_uint_eq(receiver_count(proxy, textf("%s/a/fail", receiver_url(monitor))), !is_exempt);
}
END_TEST

START_TEST(a_token_goes_to_no_hosted_service) {
    struct receiver *proxy = receiver_start();
    write_watched_job("http://nosnch.in/a\nheartbeat = http://own.test/a\nheartbeat_token = t0k");
    struct instance *daemon = instance_start("http_proxy=%s daemon", receiver_url(proxy));
    run_job(3);
    instance_stop(daemon);
    ck_assert_pstr_eq(json_get_text(receiver_wait(proxy, 1, "own.test")->headers, "authorization"),
                      "Bearer t0k");
    ck_assert_ptr_null(
        json_get_text(receiver_wait(proxy, 1, "nosnch.in")->headers, "authorization"));
}
END_TEST

START_TEST(keeps_a_ping_that_the_proxy_turns_away) {
    struct receiver *monitor = start_tls_monitor("127.0.0.1"), *proxy = receiver_start();
    receiver_script(proxy, (struct scripted){ .method = "CONNECT", .status = 403 });
    struct instance *daemon = instance_start("https_proxy=%s daemon", receiver_url(proxy));
    run_job(3);
    wait_for_monitor("state=retrying pending=1 error~proxy");
    instance_kill(daemon);
    ck_assert_uint_eq(receiver_count(monitor, "") + receiver_count(proxy, "/a"), 0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("transport");
    TCase *tcase = tcase_create("transport");
    ADD_TABLE_TEST(tcase, tells_an_impostor_nothing, impostors);
    tcase_add_test(tcase, a_reload_reads_the_ca_file_anew);
    tcase_add_loop_test(tcase, obeys_the_proxy_variables, 0, 2);
    tcase_add_test(tcase, a_token_goes_to_no_hosted_service);
    tcase_add_test(tcase, keeps_a_ping_that_the_proxy_turns_away);
    suite_add_tcase(suite, tcase);
    return suite;
}

/* The harness itself, where a fault in it would let other tests pass for nothing. */
#include "support/instance.h"
#include "support/receiver.h"

#include <curl/curl.h>

static const struct {
    const char *pattern;
    bool matches;
} patterns[] = {
    { "job=a exit_code=3", true }, { "job=a exit_code=0", false },
    { "'msg~b c'", true },         { "msg=a", false },
    { "exit_code", true },         { "signal", false },
};

START_TEST(patterns_match_fields) {
    json_t *entry = keep(json_pack("{ss ss si}", "job", "a", "msg", "a b c", "exit_code", 3));
    ck_assert_int_eq(object_matches(entry, patterns[_i].pattern), patterns[_i].matches);
}
END_TEST

START_TEST(commands_are_captured) {
    scratch_write("a/b", "{\"n\": %d}\n", 7);
    struct ran ran = shell("cat a/b; echo oh >&2; exit 3");
    ASSERT_STATUS(ran, 3);
    ck_assert_str_eq(ran.err, "oh\n");
    ASSERT_MATCHES(ran.json, "n=7");
}
END_TEST

START_TEST(a_log_is_followed) {
    struct instance *writer = instance_watch(shell_start(
        "for n in 1 2 3; do printf '{\"n\":'; sleep 0.02; echo $n'}'; done; exec sleep 60"));
    ASSERT_MATCHES(instance_wait(writer, 3, "n"), "n=3");
    ck_assert_uint_eq(instance_count(writer, "n=2"), 1);
    instance_kill(writer);
    ck_assert(pid_is_gone(writer->pid));
    ck_assert(!pid_is_gone(getpid()));
}
END_TEST

/* Yields the HTTP status, or the negative of curl's error. */
static long post(struct receiver *receiver, const char *target, long timeout_ms) {
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, textf("%s%s", receiver_url(receiver), target));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, "hello");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "test");
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, timeout_ms);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, keep(fopen("/dev/null", "we")));
    long status = -(long) curl_easy_perform(curl);
    if (status == 0)
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    return status;
}

START_TEST(the_receiver_follows_its_script) {
    struct receiver *receiver = receiver_start();
    receiver_script(receiver, (struct scripted){ .target = "/a", .times = 1, .status = 503 });
    receiver_script(receiver, (struct scripted){ .target = "/reset", .reset = true });
    receiver_script(receiver, (struct scripted){ .target = "/stall", .stall = true });
    ck_assert_int_eq(post(receiver, "/a?x=%20", 0), 503);
    ck_assert_int_eq(post(receiver, "/a", 0), 200);
    ck_assert_int_eq(post(receiver, "/reset", 0), -CURLE_RECV_ERROR);
    ck_assert_int_eq(post(receiver, "/stall", 200), -CURLE_OPERATION_TIMEDOUT);
    receiver_down(receiver);
    ck_assert_int_eq(post(receiver, "/a", 0), -CURLE_COULDNT_CONNECT);
    receiver_up(receiver);
    ck_assert_int_eq(post(receiver, "/a", 0), 200);

    const struct received *first = receiver_wait(receiver, 1, "");
    ck_assert_str_eq(first->method, "POST");
    ck_assert_str_eq(first->target, "/a?x=%20");
    ck_assert_str_eq(first->body, "hello");
    ASSERT_MATCHES(first->headers, "user-agent=test");
    ck_assert_uint_eq(receiver_count(receiver, "/a"), 3);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("harness");
    TCase *tcase = tcase_create("harness");
    ADD_TABLE_TEST(tcase, patterns_match_fields, patterns);
    tcase_add_test(tcase, commands_are_captured);
    tcase_add_test(tcase, a_log_is_followed);
    tcase_add_test(tcase, the_receiver_follows_its_script);
    suite_add_tcase(suite, tcase);
    return suite;
}

/* Monitors whose replies never end, or are small only until they are parsed. */
#include "limits/flood.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static int listener;

/* Yields its URL. */
static const char *open_monitor(void) {
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    address.sin_port = htons((uint16_t) free_port());
    listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)), 0);
    ck_assert_int_eq(bind(listener, (struct sockaddr *) &address, sizeof address), 0);
    ck_assert_int_eq(listen(listener, 8), 0);
    return textf("http://127.0.0.1:%d", ntohs(address.sin_port));
}

static void await_input(int fd) {
    ck_assert_int_eq(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, PATIENCE_US / MILLISECOND_US), 1);
}

static int take_request(void) {
    await_input(listener);
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    await_input(fd);
    char request[4096] = "";
    ck_assert_int_gt(read(fd, request, sizeof request - 1), 0);
    ASSERT_LACKS(request, "Accept-Encoding"); /* so no reply is unpacked */
    return fd;
}

static struct instance *start_with_one_ping(void) {
    write_job(
        "a", "true",
        textf("run_at_start = yes\nheartbeat = %s/a\nheartbeat_events = success", open_monitor()));
    return start_by_shell(CAPPED_DAEMON(32));
}

#define OK "HTTP/1.1 200 OK\r\n"
#define CHUNKED OK "Transfer-Encoding: chunked\r\n\r\n"

/* With short lines of some kinds, libcurl takes seconds under ASan to reach its limit. */
#define TEN(text) text text text text text text text text text text
#define LONG_VALUE TEN(TEN(TEN("b"))) "\r\n"

static const struct {
    const char *opening, *filler;
    bool proves_arrival;
} replies[] = {
    { OK "\r\n", "x", true },
    { OK "Content-Length: 1000000000000\r\n\r\n", "x", true },
    { CHUNKED, "1\r\nx\r\n", true },
    { "HTTP/1.1 503 Busy\r\n\r\n", "x", false },
    { OK "A: ", "x", false },
    { OK, "A: b\r\n", false },
    { OK "A: b\r\n", " " LONG_VALUE, false },
    { "HTTP/1.1 100 Continue\r\n\r\n", "HTTP/1.1 103 Early Hints\r\nA: b\r\n\r\n", false },
    { CHUNKED "0\r\n", "A: " LONG_VALUE, false },
};

static long peak_kib(const struct instance *daemon) {
#ifdef __SANITIZE_ADDRESS__ /* which holds on to what is freed */
    (void) daemon;
    return 0;
#else
    return strtol(shell("awk '/^VmHWM/ { print $2 }' /proc/%d/status", daemon->pid).out, NULL, 10);
#endif
}

START_TEST(an_endless_reply_is_cut_off) {
    struct instance *daemon = start_with_one_ping();
    const int fd = take_request();
    const long before_kib = peak_kib(daemon);
    ck_assert(flood_is_cut_off(fd, replies[_i].opening, replies[_i].filler));
    /* libcurl would also hang up on reaching the cap. */
    ck_assert_int_lt(peak_kib(daemon) - before_kib, 8 * 1024);
    if (!replies[_i].proves_arrival)
        instance_wait(daemon, 1, "event=heartbeat.failed 'msg~will try again'");
    WAIT_UNTIL(outbox_depth() == !replies[_i].proves_arrival);
    assert_it_goes_on(daemon);
}
END_TEST

static struct instance *start_with_one_check(void) {
    scratch_write("hbcron.conf", "[daemon]\nhealthchecks_url = %s\nhealthchecks_api_key = k\n",
                  open_monitor());
    scratch_write("jobs.d/a.ini", "[a]\nschedule = 0 0 29 2 *\ncommand = true\nheartbeat = auto\n");
    return start_by_shell(CAPPED_DAEMON(64));
}

START_TEST(an_endless_list_of_checks_is_cut_off) {
    struct instance *daemon = start_with_one_check();
    ck_assert(flood_is_cut_off(take_request(), OK "\r\n{\"checks\": [", "{\"slug\": \"b\"}, "));
    (void) take_request();
    assert_it_goes_on(daemon);
}
END_TEST

/* Parsed, each of these is seventy times its size. */
START_TEST(a_list_of_a_million_empty_checks_is_no_list) {
    struct instance *daemon = start_with_one_check();
    CLEANUP(buffer_free) struct buffer reply = { 0 };
    buffer_add_text(&reply, OK "\r\n{\"checks\": [");
    for (int i = 0; i < 1000000; i++)
        buffer_add_text(&reply, "{},");
    buffer_add_text(&reply, "{}]}");
    int fd = take_request();
    send_text(fd, reply.data);
    close(fd);
    (void) take_request();
    assert_it_goes_on(daemon);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("replies");
    ADD_TABLE_TEST(tests, an_endless_reply_is_cut_off, replies);
    tcase_add_test(tests, an_endless_list_of_checks_is_cut_off);
    tcase_add_test(tests, a_list_of_a_million_empty_checks_is_no_list);
    Suite *suite = suite_create("limits: replies");
    suite_add_tcase(suite, tests);
    return suite;
}

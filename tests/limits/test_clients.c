/* Clients of the control socket and of `listen` that send without end, or take nothing. */
#include "limits/flood.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

static const struct {
    const char *opening, *filler;
} requests[] = {
    { "{\"command\": \"status\", \"job\": \"", "x" },
    { "[", "[" },
    { " ", " " },
};

START_TEST(an_endless_control_request_is_refused) {
    struct instance *daemon = start_by_shell(CAPPED_DAEMON(32));
    int fd = connect_control();
    ck_assert(flood_is_cut_off(fd, requests[_i].opening, requests[_i].filler));
    ASSERT_CONTAINS(read_to_end(fd), "a request may have 4096 bytes at most");
    assert_it_goes_on(daemon);
}
END_TEST

static int follow(const char *job) {
    int fd = connect_control();
    send_text(fd, textf("{\"command\": \"logs\", \"job\": \"%s\", \"follow\": true}\n", job));
    ck_assert_int_eq(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, PATIENCE_US / MILLISECOND_US), 1);
    return fd;
}

START_TEST(a_control_client_too_many_is_refused) {
    write_job("a", "true", "");
    struct instance *daemon = start_by_shell(CAPPED_DAEMON(32));
    int followers[64];
    for (size_t i = 0; i < COUNT_OF(followers); i++)
        followers[i] = follow("a");
    ASSERT_CONTAINS(read_to_end(connect_control()), "the daemon has 64 clients already");
    for (size_t i = 0; i < COUNT_OF(followers); i++)
        close(followers[i]);
    WAIT_UNTIL(hbcron("reload").status == 0);
    assert_it_goes_on(daemon);
}
END_TEST

START_TEST(a_follower_that_takes_nothing_misses_output_and_is_told) {
    write_job("a", textf("head -c %d /dev/zero | tr '\\0' x", FLOOD_BYTES), "log_output = no");
    struct instance *daemon = start_by_shell(CAPPED_DAEMON(48));
    int follower = follow("a"), runner = connect_control();
    send_text(runner, "{\"command\": \"run\", \"job\": \"a\"}\n");
    instance_wait(daemon, 1, "event=run.started job=a");
    close(runner);
    instance_wait(daemon, 1, "event=run.finished job=a result=success");
    CLEANUP(buffer_free) struct buffer heard = { 0 };
    ck_assert_int_eq(fcntl(follower, F_SETFL, O_NONBLOCK), 0);
    WAIT_UNTIL((buffer_read(&heard, follower, FLOOD_BYTES), strstr(heard.data, "\"skipped\":")));
    ck_assert_uint_lt(heard.size, 10 * 1024 * 1024);
    assert_it_goes_on(daemon);
}
END_TEST

#define GET "GET /healthz HTTP/1.1\r\nHost: a\r\n"

static const struct {
    const char *opening, *filler, *status;
} visits[] = {
    { "GET /", "x", " 414 " },
    { "GET /healthz?", "a=1&", " 414 " },
    { GET "Cookie: ", "x", " 431 " },
    { GET, "A: b\r\n", " 431 " },
    { GET "Content-Length: 1000000000000\r\n\r\n", "x", " 200 " },
    { GET "Transfer-Encoding: chunked\r\n\r\n", "1\r\nx\r\n", " 200 " },
    { "POST /healthz HTTP/1.1\r\nHost: a\r\nContent-Length: 1000000000000\r\n\r\n", "x", " 405 " },
};

static struct instance *start_listening(int port) {
    scratch_write("hbcron.conf", "[daemon]\nlisten = %d\n", port);
    return start_by_shell(CAPPED_DAEMON(32));
}

START_TEST(an_endless_http_request_is_answered_and_cut_off) {
    const int port = free_port();
    struct instance *daemon = start_listening(port);
    int fd = connect_port(port);
    ck_assert(flood_is_cut_off(fd, visits[_i].opening, visits[_i].filler));
    ASSERT_CONTAINS(read_to_end(fd), visits[_i].status);
    ASSERT_CONTAINS(http_get(port, "/healthz"), " 200 ");
    assert_it_goes_on(daemon);
}
END_TEST

/* Each stays just below the limit of one request, and together they are past the cap. */
START_TEST(unfinished_http_requests_do_not_add_up) {
    const int port = free_port();
    struct instance *daemon = start_listening(port);
    const char *unfinished = textf(GET "Cookie: %030000d", 0);
    struct pollfd ends[900];
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        ends[i] = (struct pollfd){ .fd = connect_port(port), .events = POLLIN };
        (void) send(ends[i].fd, unfinished, strlen(unfinished), MSG_NOSIGNAL);
    }
    ASSERT_CONTAINS(http_get(port, "/healthz"), " 200 ");
    WAIT_UNTIL(poll(ends, COUNT_OF(ends), 0) >= (int) COUNT_OF(ends) - 32);
    assert_it_goes_on(daemon);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("clients");
    ADD_TABLE_TEST(tests, an_endless_control_request_is_refused, requests);
    tcase_add_test(tests, a_control_client_too_many_is_refused);
    tcase_add_test(tests, a_follower_that_takes_nothing_misses_output_and_is_told);
    ADD_TABLE_TEST(tests, an_endless_http_request_is_answered_and_cut_off, visits);
    tcase_add_test(tests, unfinished_http_requests_do_not_add_up);
    Suite *suite = suite_create("limits: clients");
    suite_add_tcase(suite, tests);
    return suite;
}

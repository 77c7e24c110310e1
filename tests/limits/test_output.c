/* Jobs that print far more than the daemon can hold, to its log and to its outbox. */
#include "limits/flood.h"
#include "support/receiver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

/* Reads a log until its run.output entries come to `total` bytes, and yields the longest. */
static size_t longest_piece(FILE *log, size_t total) {
    CLEANUP(freep) char *line = NULL;
    size_t longest = 0;
    for (size_t seen = 0, room = 0; seen < total;) {
        if (getline(&line, &room, log) < 0)
            ck_abort_msg("the log ended after %zu bytes of output", seen);
        const char *piece = strstr(line, "\"line\":\"");
        size_t size = piece ? strspn(piece + strlen("\"line\":\""), "x") : 0;
        seen += size;
        longest = MAX(longest, size);
    }
    return longest;
}

START_TEST(an_endless_line_is_logged_in_pieces) {
    write_job("a", "tr '\\0' x < /dev/zero", "run_at_start = yes");
    ck_assert_int_eq(mkfifo("pipe", 0600), 0);
    struct instance *daemon = instance_watch(shell_start(CAPPED_DAEMON(32) " > pipe"));
    FILE *log = fopen("pipe", "re");
    ck_assert_uint_eq(longest_piece(log, FLOOD_BYTES / 2), 16 * 1024);
    (void) shell_start("exec cat pipe > /dev/null");
    ASSERT_STATUS(hbcron("kill a"), 0);
    WAIT_UNTIL(object_matches(job_status("a"), "last_result=killed"));
    ck_assert_uint_eq(strspn(hbcron("logs a").out, "x"), 64 * 1024);
    assert_it_goes_on(daemon);
    fclose(log);
}
END_TEST

enum {
    WEBHOOKS = 15,
    PING_BYTES = 60000, /* 10,000 control characters, as JSON has them */
};

START_TEST(a_full_outbox_loses_old_events_says_so_and_serves_other_monitors) {
    struct receiver *working = receiver_start();
    CLEANUP(buffer_free) struct buffer keys = { 0 };
    buffer_add_text(&keys, "heartbeat_type = webhook\nheartbeat_output = always\n"
                           "heartbeat_events = success\nlog_output = no\n");
    buffer_printf(&keys, "heartbeat = %s/works\n", receiver_url(working));
    for (int i = 0, port = free_port(); i < WEBHOOKS; i++)
        buffer_printf(&keys, "heartbeat = http://127.0.0.1:%d/%d\n", port, i);
    write_job("a", "head -c 10000 /dev/zero | tr '\\0' '\\1'", keys.data);
    struct instance *daemon = start_by_shell(CAPPED_DAEMON(72));
    const size_t runs = FLOOD_BYTES / 2 / PING_BYTES / WEBHOOKS;
    for (size_t i = 0; i < runs; i++) {
        int fd = connect_control();
        send_text(fd, "{\"command\": \"run\", \"job\": \"a\"}\n");
        ASSERT_CONTAINS(read_to_end(fd), "\"success\"");
    }
    ck_assert_uint_ge(receiver_wait(working, runs, "/works")->body_size, PING_BYTES);
    instance_wait(daemon, WEBHOOKS, "event=heartbeat.failed 'msg~the oldest are dropped'");
    ck_assert_int_gt(outbox_depth(), 40 * 1024 * 1024 / PING_BYTES);
    ck_assert_int_le(outbox_depth(), 48 * 1024 * 1024 / PING_BYTES + WEBHOOKS);
    instance_kill(daemon);

    daemon = start_by_shell(CAPPED_DAEMON(72));
    ck_assert_int_gt(outbox_depth(), 40 * 1024 * 1024 / PING_BYTES);
    assert_it_goes_on(daemon);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("output");
    tcase_add_test(tests, an_endless_line_is_logged_in_pieces);
    tcase_add_test(tests, a_full_outbox_loses_old_events_says_so_and_serves_other_monitors);
    Suite *suite = suite_create("limits: output");
    suite_add_tcase(suite, tests);
    return suite;
}

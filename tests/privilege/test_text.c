/* A job's text stays text, wherever it goes. */
#include "daemon/peer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define ESCAPES                                                                                    \
    "\033[2J\xc2\x9b"                                                                              \
    "2J"
#define FORGERY                                                                                    \
    "x\",\"result\":\"success\"}\r" ESCAPES "\nPRIORITY=0\n{\"event\":\"run.finished\"}\n"

static void write_forger(void) {
    scratch_write("forgery", "%s", FORGERY);
    write_job("a", "cat forgery; false", "description = " ESCAPES "\nrun_at_start = yes");
}

START_TEST(output_forges_no_json_entry_or_metric) {
    write_forger();
    int port = free_port();
    struct instance *daemon = instance_start("daemon --listen %d", port);
    instance_wait(daemon, 1, "event=run.finished job=a");
    ASSERT_LACKS(http_get(port, "/metrics"), "2J");
    instance_stop(daemon);
    ck_assert_uint_eq(instance_count(daemon, "event=run.output"), 3);
    ck_assert_uint_eq(instance_count(daemon, "event=run.finished"), 1);
    ck_assert_uint_eq(instance_count(daemon, "result=success"), 0);
}
END_TEST

START_TEST(output_forges_no_line_of_the_text_log) {
    write_forger();
    const char *log = hbcron_start("daemon --log-format text")->out_file;
    WAIT_UNTIL(strstr(scratch_read(log), "failure: exit code 1"));
    ASSERT_CONTAINS(scratch_read(log),
                    " a| x\",\"result\":\"success\"}\\x0d\\x1b[2J\\xc2\\x9b2J\n");
    ASSERT_CONTAINS(scratch_read(log), " a| PRIORITY=0\n");
}
END_TEST

/* In a mount namespace, where the journal's socket is ours. */
START_TEST(output_forges_no_journal_field) {
    SKIP_UNLESS(shell("unshare --mount true").status == 0, "a mount namespace");
    write_forger();
    ASSERT_STATUS(shell("mkdir -p run/systemd/journal"), 0);
    struct sockaddr_un address = { AF_UNIX, "run/systemd/journal/socket" };
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(fd, (struct sockaddr *) &address, sizeof address), 0);
    shell_start("exec unshare --mount sh -c 'mount --bind run /run && exec $HBCRON daemon "
                "--config hbcron.conf --jobs jobs.d --state-dir state --log-format journal'");
    size_t lines = 0;
    for (bool has_ended = false; !has_ended;) {
        char entry[4096] = "\n";
        WAIT_UNTIL(recv(fd, entry + 1, sizeof entry - 2, MSG_DONTWAIT) > 0);
        ASSERT_LACKS(entry, "\nPRIORITY=0");
        const char *message = (char *) must(strstr(entry, "\nMESSAGE=")) + 1;
        ASSERT_LACKS(textf("%.*s", (int) strcspn(message, "\n"), message), "\033");
        lines += strstr(entry, "\nHBCRON_LINE=") != NULL;
        has_ended = strstr(entry, "\nHBCRON_EVENT=run.finished");
    }
    ck_assert_uint_eq(lines, 3);
}
END_TEST

/* All that the command writes to a terminal. */
static char *on_terminal(const char *command) {
    int fd = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    ck_assert(fd >= 0 && grantpt(fd) == 0 && unlockpt(fd) == 0);
    struct started *started = shell_start(
        "NO_COLOR=1 $HBCRON %s --config hbcron.conf --jobs jobs.d --state-dir state > %s 2>&1",
        command, ptsname(fd));
    struct buffer shown = { 0 };
    WAIT_UNTIL(buffer_read(&shown, fd, INT32_MAX) == -EIO);
    started_finish(started);
    close(fd);
    return keep(buffer_take(&shown));
}

START_TEST(no_command_lets_an_escape_reach_a_terminal) {
    static const char *const commands[] = {
        "run a", "logs a",       "logs a --json",  "status a", "status",  "status --json",
        "check", "check --json", "import crontab", "run b",    "history", "history --json",
    };
    write_forger();
    write_job("b", "/" ESCAPES, "shell = none");
    scratch_write("jobs.d/" ESCAPES ".ini", "[c]\n" ESCAPES " = 1\n");
    scratch_write("crontab", "# " ESCAPES "\n* * * * * echo " ESCAPES "\n");
    struct instance *daemon = _i ? instance_start("daemon") : NULL;
    if (daemon)
        instance_wait(daemon, 1, "event=run.finished job=a");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *shown = on_terminal(commands[i]);
        ck_assert_msg(strstr(shown, "[2J") && !strchr(shown, '\033') && !strstr(shown, "\xc2\x9b"),
                      "%s shows: %s", commands[i], shown);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("privilege: text");
    TCase *tests = tcase_create("text");
    tcase_add_test(tests, output_forges_no_json_entry_or_metric);
    tcase_add_test(tests, output_forges_no_line_of_the_text_log);
    tcase_add_test(tests, output_forges_no_journal_field);
    tcase_add_loop_test(tests, no_command_lets_an_escape_reach_a_terminal, 0, 2);
    suite_add_tcase(suite, tests);
    return suite;
}

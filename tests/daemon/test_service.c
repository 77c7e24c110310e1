/* The control socket, the service manager and the text log. */
#include "daemon/peer.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

START_TEST(keeps_other_users_out) {
    struct instance *daemon = instance_start("daemon");
    struct stat status;
    ck_assert_int_eq(stat("state/control", &status), 0);
    ck_assert_uint_eq(status.st_mode & 0777, 0600);
    struct ran second = hbcron("daemon");
    ASSERT_STATUS(second, 1);
    ASSERT_CONTAINS(second.out, textf("pid %d", daemon->pid));

    SKIP_UNLESS_ROOT();
    const char *stranger =
        "setpriv --reuid 65534 --regid 65534 --clear-groups ./copy reload --state-dir state";
    ASSERT_CONTAINS(shell("cp $HBCRON copy; %s", stranger).err, "use sudo");
    ASSERT_CONTAINS(shell("chmod 777 state state/control; %s", stranger).err, "only root and");
    instance_stop(daemon);
}
END_TEST

static const char *const nonsense[] = {
    "\n",
    "hello\n",
    "[1]\n",
    "{\"command\": 5}\n",
    "{\"command\": \"run\"}\n",
    "{\"command\": \"run\", \"job\": \"a\", \"scheduled\": 9223372036854775807}\n",
    "{\"command\": \"run\", \"job\": \"a\", \"scheduled\": 1}\n",
    "{\"command\": \"pause\", \"job\": \"none\"}\n",
};

START_TEST(bears_with_clients) {
    write_job("a", "head -c 30000000 /dev/zero", "log_output = no");
    struct instance *daemon = instance_start("daemon");
    for (size_t i = 0; i <= COUNT_OF(nonsense); i++) {
        int fd = connect_control();
        send_text(fd, i < COUNT_OF(nonsense) ? nonsense[i] : textf("%5000d", 0));
        ASSERT_CONTAINS(read_to_end(fd), "\"error\"");
    }
    int silent = connect_control(), slow = connect_control();
    send_text(slow, "{\"command\": \"run\", \"job\": \"a\"}\n");
    instance_wait(daemon, 1, "event=run.finished result=success");
    for (int i = 0; i < 200; i++) {
        int fd = connect_control();
        send_text(fd, i % 2 ? "{\"comm" : "{\"command\": \"status\"}\n");
        if (i % 2 == 0)
            close(fd);
    }
    WAIT_UNTIL(hbcron("status").status == 0);
    ck_assert_str_eq(read_to_end(silent), "");

    CLEANUP(buffer_free) struct buffer all = { 0 };
    ck_assert_int_eq(buffer_read(&all, slow, INT32_MAX), 0);
    ck_assert(memmem(all.data, all.size, "\"skipped\"", strlen("\"skipped\"")));
    ck_assert(memmem(all.data, all.size, "\"success\"", strlen("\"success\"")));
    instance_stop(daemon);
}
END_TEST

START_TEST(lost_output_is_no_success) {
    write_job("a", "head -c 30000000 /dev/zero", "log_output = no");
    struct instance *daemon = instance_start("daemon");
    struct started *run = shell_start("{ $HBCRON run a --state-dir state; echo $? >&2; } | "
                                      "{ until test -e go; do sleep 0.02; done; wc -c; }");
    instance_wait(daemon, 1, "event=run.finished result=success");
    scratch_write("go", "\n");
    ASSERT_CONTAINS(started_finish(run).err, "not whole\n1\n");
    instance_stop(daemon);
}
END_TEST

static bool next_notice_has(int fd, const char *text) {
    char notice[512] = "";
    return recv(fd, notice, sizeof notice - 1, MSG_DONTWAIT) > 0 && strstr(notice, text);
}

START_TEST(tells_the_service_manager) {
    write_job("a", "test -z \"$NOTIFY_SOCKET$WATCHDOG_USEC\"", "");
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    COPY_TEXT(address.sun_path, scratch_path("notify"));
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(fd, (struct sockaddr *) &address, sizeof address), 0);
    struct instance *daemon = instance_watch(
        hbcron_start("NOTIFY_SOCKET=%s WATCHDOG_USEC=400000 daemon", address.sun_path));
    WAIT_UNTIL(next_notice_has(fd, "READY=1\nSTATUS=1 job"));
    ASSERT_STATUS(hbcron("run a"), 0);
    instance_signal(daemon, SIGHUP);
    WAIT_UNTIL(next_notice_has(fd, "RELOADING=1\nMONOTONIC_USEC="));
    WAIT_UNTIL(next_notice_has(fd, "READY=1"));
    hbcron_start("upgrade");
    WAIT_UNTIL(next_notice_has(fd, "READY=1"));
    for (int i = 0; i < 2; i++)
        WAIT_UNTIL(next_notice_has(fd, "WATCHDOG=1"));
    instance_signal(daemon, SIGTERM);
    WAIT_UNTIL(next_notice_has(fd, "STOPPING=1\nEXTEND_TIMEOUT_USEC="));
    close(fd);
    instance_finish(daemon);
}
END_TEST

START_TEST(logs_as_text) {
    write_job("a", "printf 'red \\033[31m\\n'; exit 2", "run_at_start = yes");
    struct started *daemon = hbcron_start("daemon --log-format text");
    WAIT_UNTIL(strstr(scratch_read(daemon->out_file), "failure: exit code 2"));
    started_signal(daemon, SIGINT);
    struct ran ran = started_finish(daemon);
    ASSERT_STATUS(ran, 0);
    ASSERT_CONTAINS(ran.out, "red \\x1b[31m\n");
    ASSERT_CONTAINS(ran.out, "stopping on SIGINT");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("service");
    TCase *tests = tcase_create("service");
    tcase_add_test(tests, keeps_other_users_out);
    tcase_add_test(tests, bears_with_clients);
    tcase_add_test(tests, lost_output_is_no_success);
    tcase_add_test(tests, tells_the_service_manager);
    tcase_add_test(tests, logs_as_text);
    suite_add_tcase(suite, tests);
    return suite;
}

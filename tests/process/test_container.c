/* The real daemon as PID 1, in namespaces of the test's own. */
#include "support/instance.h"

#include <stdlib.h>

#define ONCE "schedule = @manual\nrun_at_start = yes\n"
#define UNSHARE "unshare --pid --fork --kill-child --mount"
#define FLAGS " daemon --shutdown-timeout 10s --config hbcron.conf --jobs jobs.d --state-dir state"
#define AS_STRANGER "setpriv --reuid 54321 --regid 54321 --clear-groups env -i "
#define SKIP_UNLESS_NAMESPACES()                                                                   \
    SKIP_UNLESS(shell(UNSHARE " --mount-proc true").status == 0, "namespaces")

/* `setup` runs in the new namespaces, and ends by executing the daemon. */
static struct instance *start_as_init(const char *setup) {
    ASSERT_STATUS(shell("cp \"$HBCRON\" hbcron"), 0); /* where any user can reach it */
    scratch_write("setup", "set -e\n%s\n", setup);
    struct instance *daemon = instance_watch(shell_start("exec " UNSHARE " sh setup"));
    instance_wait(daemon, 1, "event=daemon.started");
    return daemon;
}

static void stop_init(struct instance *daemon) {
    const pid_t init = (pid_t) strtol(shell("pgrep -P %d", daemon->pid).out, NULL, 10);
    ck_assert(init > 0 && kill(init, SIGTERM) == 0);
    instance_finish(daemon);
}

START_TEST(init_reaps_orphans_keeps_exit_codes_and_obeys_term) {
    SKIP_UNLESS_NAMESPACES();
    scratch_write(
        "jobs.d/a.ini",
        "[a]\n" ONCE "command = test $PPID = 1 || exit; "
        "for i in $(seq 50); do (setsid sh -c 'exit 9' & echo $! >> orphans); done; "
        "for p in $(cat orphans); do while [ -e /proc/$p ]; do sleep 0.01; done; done; exit 7\n");
    struct instance *daemon = start_as_init("mount -t proc proc /proc; exec ./hbcron" FLAGS);
    ASSERT_MATCHES(instance_wait(daemon, 1, "event=run.finished"), "result=failure exit_code=7");
    stop_init(daemon);
}
END_TEST

static const char *const procs[] = {
    "mount -t proc proc /proc",
    "true",                  /* the host's, whose pids are not ours */
#ifndef __SANITIZE_ADDRESS__ /* which needs it */
    "mount -t tmpfs none /proc",
#endif
};

START_TEST(a_timeout_works_whatever_proc_is) {
    SKIP_UNLESS_NAMESPACES();
    scratch_write("jobs.d/a.ini", "[a]\n" ONCE "timeout = 500ms\nkill_timeout = 50ms\n"
                                  "command = trap '' TERM; sleep 60 & echo $! > pid; wait\n"
                                  "on_failure = kill -0 $(cat pid) || echo gone > verdict\n");
    /* LeakSanitizer looks for its threads in /proc. */
    struct instance *daemon =
        start_as_init(textf("%s; LSAN_OPTIONS=detect_leaks=0 exec ./hbcron" FLAGS, procs[_i]));
    ASSERT_MATCHES(instance_wait(daemon, 1, "event=run.finished"), "result=timeout");
    wait_for_file("verdict");
    stop_init(daemon);
}
END_TEST

/* Every file system but the state's is read-only, and /bin/sh cannot be executed. */
#define BARE_SYSTEM                                                                                \
    "mount -t proc proc /proc; mkdir state; chown 54321 state; chmod 700 state\n"                  \
    "mount --rbind -o ro \"$PWD\" \"$PWD\"; cd \"$PWD\"\n"                                         \
    "mount --bind state state; mount -o remount,bind,rw state\n"                                   \
    "mount -o remount,bind,ro /; mount --bind /dev/null /bin/sh\n"

START_TEST(any_uid_runs_on_a_read_only_root_without_a_shell) {
    SKIP_UNLESS_NAMESPACES();
    scratch_write("jobs.d/a.ini", "[a]\n" ONCE "shell = none\ncommand = id -u\n"
                                  "[b]\n" ONCE "command = true\n"
                                  "[c]\n" ONCE "shell = none\ncommand = touch out/file\n");
    struct instance *daemon = start_as_init(BARE_SYSTEM "exec " AS_STRANGER "./hbcron" FLAGS);
    instance_wait(daemon, 1, "event=run.output job=a line=54321");
    instance_wait(daemon, 1, "event=run.finished job=a result=success");
    instance_wait(daemon, 1, "event=run.finished job=b result=failure 'msg~execve /bin/sh'");
    instance_wait(daemon, 1, "event=run.output job=c line~Read-only");
    stop_init(daemon);
}
END_TEST

static const char *const unwritable[] = {
    "--state-dir state",                 /* cannot be made */
    "--state-dir jobs.d",                /* is there, but not ours */
    "--state-dir hbcron.conf/state", "", /* the default, with no home to put it in */
};

START_TEST(unwritable_state_stops_the_start_and_names_the_flag) {
    SKIP_UNLESS_ROOT();
    struct ran ran = shell("cp \"$HBCRON\" hbcron; exec " AS_STRANGER
                           "./hbcron daemon --config hbcron.conf --jobs jobs.d %s 2>&1",
                           unwritable[_i]);
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.out, "--state-dir");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("process/container");
    TCase *tests = tcase_create("container");
    tcase_add_test(tests, init_reaps_orphans_keeps_exit_codes_and_obeys_term);
    ADD_TABLE_TEST(tests, a_timeout_works_whatever_proc_is, procs);
    tcase_add_test(tests, any_uid_runs_on_a_read_only_root_without_a_shell);
    ADD_TABLE_TEST(tests, unwritable_state_stops_the_start_and_names_the_flag, unwritable);
    suite_add_tcase(suite, tests);
    return suite;
}

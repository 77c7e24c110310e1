/* What a child is given. Tests that loop run once for each way of making one. */
#include "process/rig.h"

#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    VFORKED,
    FORKED,
    WAYS
};

static void start_rig(int way) {
    (void) scratch();
    rig_start();
    if (way == FORKED)
        rig.options->directory = scratch_path(".");
}

START_TEST(ends_are_told_truly) {
    start_rig(_i);
    const struct watched *child = rig_run("echo out; echo err >&2; exit 127");
    ck_assert_int_eq(child->exit.exit_code, 127);
    ck_assert_str_eq(child->exit.error, "");
    ck_assert_str_eq(text_of(&child->output[STREAM_STDOUT]), "out\n");
    ck_assert_str_eq(text_of(&child->output[STREAM_STDERR]), "err\n");
    ck_assert_int_gt(child->exit.max_rss_kb, 0);
    child = rig_run("sleep 0.05; kill -USR1 $$");
    ck_assert_int_eq(child->exit.exit_code, -1);
    ck_assert_int_eq(child->exit.signal, SIGUSR1);
    ck_assert_int_ge(child->exit.duration_us, 50 * MILLISECOND_US);
    ck_assert(!child->exit.stopped);
    ck_assert_uint_eq(processes_count(rig.processes), 0);
}
END_TEST

START_TEST(has_its_own_session_and_three_descriptors) {
    ck_assert_int_ge(dup(STDERR_FILENO), 0);
    start_rig(_i);
    ck_assert_int_ge(fcntl(STDERR_FILENO, F_DUPFD, 500), 0);
    const struct watched *child = rig_run("cut -d' ' -f6 /proc/$$/stat");
    ck_assert_str_eq(text_of(&child->output[0]), textf("%d\n", child->session.leader));
    ck_assert_str_eq(rig_output("ls /proc/$$/fd; readlink /proc/$$/fd/0"), "0\n1\n2\n/dev/null\n");
}
END_TEST

START_TEST(has_default_signals) {
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGALRM);
    sigprocmask(SIG_BLOCK, &all, NULL);
    signal(SIGHUP, SIG_IGN);
    signal(SIGCHLD, SIG_IGN);
    start_rig(_i);
    signal(SIGPIPE, SIG_IGN);
    rig_use_shell("");
    ck_assert_str_eq(rig_output("grep -E 'Sig(Blk|Ign)' /proc/self/status"),
                     "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
}
END_TEST

START_TEST(has_the_given_limit_and_its_own_umask_and_niceness) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = 100;
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
    const int niceness = getpriority(PRIO_PROCESS, 0);
    start_rig(_i);
    rig.options->umask = 027;
    rig.options->nice = 1;
    ck_assert_str_eq(rig_output("ulimit -n; umask; nice"),
                     textf("100\n0027\n%d\n", niceness < 19 ? niceness + 1 : 19));
    ck_assert_uint_gt(processes_capacity(rig.processes), 100);
    ck_assert_int_eq(umask(0), 022);
}
END_TEST

START_TEST(has_an_ordinary_oom_score) {
    CLEANUP(closep) int fd = open("/proc/self/oom_score_adj", O_RDWR);
    SKIP_UNLESS(write(fd, "-500", 4) == 4, "CAP_SYS_RESOURCE");
    start_rig(_i);
    ck_assert_str_eq(rig_output("cat /proc/self/oom_score_adj /proc/$PPID/oom_score_adj"),
                     "0\n-500\n");
}
END_TEST

START_TEST(inherits_all_but_what_is_the_daemons) {
    (void) scratch();
    clearenv();
    static const char *const names[] = {
        "KEPT",           "LISTEN_ADDRESS", "NOTIFY_SOCKET", "WATCHDOG_USEC", "LISTEN_FDS",
        "JOURNAL_STREAM", "HBCRON_FENCE",   "SECRET",        "REPLACED",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        setenv(names[i], "1", 1);
    start_rig(_i);
    CLEANUP(strings_free) struct strings hidden = { 0 }, variables = { 0 };
    strings_add(&hidden, xstrdup("SECRET"));
    processes_hide_variables(rig.processes, &hidden);
    strings_add(&rig.options->env, xstrdup("REPLACED=2"));
    strings_add(&rig.options->env, xstrdup("REPLACED=3"));
    strings_add(&rig.options->env, xstrdup("HBCRON_JOB=forged"));
    strings_add(&variables, xstrdup("HBCRON_JOB=test"));
    rig_use_shell("");
    struct spawn_request request = rig_request("env");
    request.variables = &variables;
    request.tag.run_id = (sd_id128_t){ .bytes[15] = 1 };
    ck_assert_str_eq(text_of(&rig_finish(rig_submit(&request))->output[0]),
                     "HBCRON_RUN_ID=00000000-0000-0000-0000-000000000001\nHBCRON_JOB=test\n"
                     "REPLACED=3\nLISTEN_ADDRESS=1\nKEPT=1\n");
}
END_TEST

START_TEST(reads_its_input) {
    start_rig(_i);
    struct spawn_request request = rig_request("wc -c");
    request.input_size = 300000;
    request.input = keep(xcalloc(request.input_size, 1));
    ck_assert_str_eq(text_of(&rig_finish(rig_submit(&request))->output[0]), "300000\n");
}
END_TEST

START_TEST(finds_programs_on_its_own_path) {
    start_rig(_i);
    scratch_write("locked/tool", "#!/bin/sh\necho locked\n");
    scratch_write("bin/tool", "#!/bin/sh\nprintf '[%%s]' \"$@\"\n");
    chmod("bin/tool", 0755);
    strings_add(&rig.options->env, xasprintf("PATH=/missing:%s/locked:bin", scratch()));
    rig_use_shell("");
    ck_assert_str_eq(rig_output("tool 'a b' $HOME * ;"), "[a b][$HOME][*][;]");
    ck_assert_str_eq(rig_run("chroot --help")->exit.error,
                     "execve chroot: No such file or directory");
    rig_use_shell("tool -x");
    ck_assert_str_eq(rig_output("a 'b"), "[-x][-c][a 'b]");

    CLEANUP(strings_free) struct strings arguments = { 0 };
    strings_add(&arguments, xstrdup("chroot"));
    strings_add(&arguments, xstrdup("--help"));
    struct spawn_request request = rig_request(NULL);
    request.arguments = &arguments;
    SKIP_UNLESS(access("/usr/sbin/chroot", X_OK) == 0, "/usr/sbin/chroot");
    ck_assert_int_eq(rig_finish(rig_submit(&request))->exit.exit_code, 0);
}
END_TEST

static const struct {
    const char *command, *user, *group, *directory, *env_file, *error;
} failures[] = {
    { "no-such-tool", .error = "execve no-such-tool: No such file or directory" },
    { "./hbcron.conf", .error = "execve ./hbcron.conf: Permission denied" },
    { "./hbcron.conf", .directory = ".", .error = "execve ./hbcron.conf: Permission denied" },
    { "echo 'open", .error = "a quote in the command is not closed" },
    { " ", .error = "the command is empty" },
    { "true", .user = "no-such-user", .error = "getpwnam no-such-user: no such user" },
    { "true", .group = "no-such-group", .error = "getgrnam no-such-group: no such group" },
    { "true", .directory = "/missing", .error = "chdir /missing: No such file or directory" },
    { "true", .env_file = "missing", .error = "env_file missing: open: No such file or directory" },
};

static char *copy_of(const char *text) {
    return text ? xstrdup(text) : NULL;
}

START_TEST(a_failed_start_says_why) {
    rig_use_shell("");
    rig.options->user = copy_of(failures[_i].user);
    rig.options->group = copy_of(failures[_i].group);
    rig.options->directory = copy_of(failures[_i].directory);
    rig.options->env_file = copy_of(failures[_i].env_file);
    const struct watched *child = rig_run(failures[_i].command);
    ck_assert_str_eq(child->exit.error, failures[_i].error);
    ck_assert_int_eq(child->exit.exit_code, -1);
    ck_assert_int_eq(child->exit.signal, 0);
}
END_TEST

START_TEST(mail_goes_out_when_the_jobs_files_are_missing) {
    struct spawn_request request = rig_request("true");
    rig.options->directory = xstrdup("/missing");
    rig.options->env_file = xstrdup("/missing");
    request.tag.role = CHILD_MAIL;
    ck_assert_int_eq(rig_finish(rig_submit(&request))->exit.exit_code, 0);
}
END_TEST

START_TEST(more_starts_fail_at_once_than_a_pipe_holds_reasons) {
    rig_start();
    rig.options->directory = xstrdup("/missing");
    SKIP_UNLESS(processes_capacity(rig.processes) >= 400, "a higher descriptor limit");
    for (int i = 0; i < 400; i++)
        rig_spawn("true");
    for (size_t i = 0; i < rig.count; i++)
        ASSERT_CONTAINS(rig_finish(rig.watched[i])->exit.error, "chdir /missing");
}
END_TEST

START_TEST(env_file_is_read_at_each_start) {
    rig_start();
    rig.options->directory = xstrdup("out");
    rig.options->env_file = xstrdup("env");
    strings_add(&rig.options->env, xstrdup("B=job"));
    scratch_write("out/env", "A=old\nB=file\n");
    ck_assert_str_eq(rig_output("echo $A $B"), "old job\n");
    scratch_write("out/env", "A=new\nHBCRON_RUN_ID=short\n");
    ck_assert_str_eq(rig_output("echo $A ${#HBCRON_RUN_ID}"), "new 36\n");
}
END_TEST

START_TEST(a_hung_start_holds_no_lock_and_times_out) {
    scratch_write("env", "A=1\n");
    const int lock = open("hbcron.conf", O_RDONLY | O_CLOEXEC);
    ck_assert_int_eq(flock(lock, LOCK_EX), 0);
    SKIP_UNLESS(make_open_hang("env") >= 0, "file leases");
    struct spawn_request request = rig_request("true");
    rig.options->env_file = xstrdup("env");
    struct watched *hung = rig_submit(&request);
    close(lock);
    const int again = open("hbcron.conf", O_RDONLY);
    WAIT_UNTIL(flock(again, LOCK_EX | LOCK_NB) == 0);

    request = rig_request("true");
    request.timeout_us = 50 * MILLISECOND_US;
    const struct watched *timed = rig_finish(rig_submit(&request));
    ck_assert(timed->exit.timed_out && timed->exit.signal == SIGTERM);
    ck_assert(!hung->ended);
}
END_TEST

static const struct {
    bool under_systemd, starts_at_home;
    const char *home, *env, *directory, *want; /* within the scratch folder */
} places[] = {
    { .home = "out", .want = "" },
    { .under_systemd = true, .home = "out", .want = "/out" },
    { .under_systemd = true, .home = ".", .want = "" },
    { .under_systemd = true, .home = "missing", .want = "" },
    { .under_systemd = true, .home = "out", .directory = "../jobs.d", .want = "/jobs.d" },
    { .starts_at_home = true, .home = "out", .want = "/out" },
    { .starts_at_home = true, .home = "missing", .want = "" },
    { .starts_at_home = true, .home = ".", .env = "HOME=jobs.d", .want = "/jobs.d" },
    { .home = ".", .env = "HOME=jobs.d", .want = "" },
};

START_TEST(starts_in_the_right_directory) {
    setenv("HOME", scratch_path(places[_i].home), 1);
    if (places[_i].under_systemd)
        setenv("INVOCATION_ID", "1", 1);
    rig_start();
    rig.options->starts_at_home = places[_i].starts_at_home;
    rig.options->directory = copy_of(places[_i].directory);
    if (places[_i].env)
        strings_add(&rig.options->env, xstrdup(places[_i].env));
    ck_assert_str_eq(rig_output("pwd -P; printf %s \"$INVOCATION_ID\""),
                     textf("%s%s\n", (char *) keep(realpath(scratch(), NULL)), places[_i].want));
}
END_TEST

START_TEST(under_systemd_a_missing_home_variable_is_looked_up) {
    const struct passwd *entry = getpwuid(geteuid());
    SKIP_UNLESS(entry && access(entry->pw_dir, X_OK) == 0, "a home");
    unsetenv("HOME");
    setenv("INVOCATION_ID", "1", 1);
    ck_assert_str_eq(rig_output("[ . -ef \"$HOME\" ] && printf %s \"$HOME\""), entry->pw_dir);
}
END_TEST

START_TEST(reaping_on_request_tells_of_an_exit_at_once) {
    const struct watched *child = rig_spawn("echo last");
    WAIT_UNTIL(pid_is_gone(child->session.leader));
    ck_assert(processes_have_step(rig.processes, child->tag.run_id));
    processes_reap(rig.processes);
    ck_assert(child->ended && !processes_have_step(rig.processes, child->tag.run_id));
    ck_assert_str_eq(text_of(&child->lines), "last\n");
}
END_TEST

START_TEST(orphans_are_adopted_and_reaped) {
    rig_run("sleep 0.05 & echo $! > orphan");
    const pid_t orphan = wait_for_pid("orphan");
    TURN_UNTIL(kill(orphan, 0) < 0);
    ck_assert(!has_children());
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("process/spawn");
    TCase *tests = tcase_create("spawn");
    tcase_add_loop_test(tests, ends_are_told_truly, 0, WAYS);
    tcase_add_loop_test(tests, has_its_own_session_and_three_descriptors, 0, WAYS);
    tcase_add_loop_test(tests, has_default_signals, 0, WAYS);
    tcase_add_loop_test(tests, has_the_given_limit_and_its_own_umask_and_niceness, 0, WAYS);
    tcase_add_loop_test(tests, has_an_ordinary_oom_score, 0, WAYS);
    tcase_add_loop_test(tests, inherits_all_but_what_is_the_daemons, 0, WAYS);
    tcase_add_loop_test(tests, reads_its_input, 0, WAYS);
    tcase_add_loop_test(tests, finds_programs_on_its_own_path, 0, WAYS);
    ADD_TABLE_TEST(tests, a_failed_start_says_why, failures);
    tcase_add_test(tests, mail_goes_out_when_the_jobs_files_are_missing);
    tcase_add_test(tests, more_starts_fail_at_once_than_a_pipe_holds_reasons);
    tcase_add_test(tests, env_file_is_read_at_each_start);
    tcase_add_test(tests, a_hung_start_holds_no_lock_and_times_out);
    ADD_TABLE_TEST(tests, starts_in_the_right_directory, places);
    tcase_add_test(tests, under_systemd_a_missing_home_variable_is_looked_up);
    tcase_add_test(tests, reaping_on_request_tells_of_an_exit_at_once);
    tcase_add_test(tests, orphans_are_adopted_and_reaped);
    suite_add_tcase(suite, tests);
    return suite;
}

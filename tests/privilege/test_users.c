/* What an ordinary user, or a job run as one, cannot get from a daemon that is root. */
#include "daemon/peer.h"

#include <string.h>

#define STRANGER "54321" /* has no passwd entry */
#define SPOOL "spool/cron/crontabs"

START_TEST(a_job_reaches_nothing_of_the_daemon_or_of_another_job) {
    SKIP_UNLESS_ROOT();
    ASSERT_STATUS(shell("cp $HBCRON copy"), 0);
    write_job("other", "echo $TOKEN; echo $$ > /dev/stderr; exec sleep 600",
              "user = 54322\nenv = TOKEN=secret-of-a-job\nrun_at_start = yes");
    struct instance *daemon =
        instance_start("KEY=secret-of-the-daemon daemon --shutdown-timeout 0");
    const char *other = json_get_text(instance_wait(daemon, 1, "stream=stderr"), "line");
    write_job(
        "curious",
        textf("env; cat /proc/%s/environ /proc/%d/environ; cat /proc/%d/fd/[3-9] state/ledger*; "
              "./copy logs other --state-dir state; ./copy kill other --state-dir state",
              other, daemon->pid, daemon->pid),
        textf("user = " STRANGER "\ndirectory = %s", scratch()));
    ASSERT_STATUS(hbcron("reload"), 0);
    struct ran ran = hbcron("run curious");
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.out, "HBCRON_JOB=curious");
    ASSERT_LACKS(ran.out, "secret");
    ASSERT_CONTAINS(ran.err, textf("/proc/%s/environ: Permission denied", other));
    ASSERT_CONTAINS(ran.err, textf("/proc/%d/environ: Permission denied", daemon->pid));
    ASSERT_CONTAINS(ran.err, "run this as root");
    ASSERT_CONTAINS(ran.err, "use sudo");
    ASSERT_MATCHES(job_status("other"), "state=running");
    instance_stop(daemon);
}
END_TEST

START_TEST(a_user_who_forgot_sudo_is_told) {
    ASSERT_STATUS(shell("cp $HBCRON copy"), 0);
    const char *as_user =
        geteuid() == 0 ? "setpriv --reuid " STRANGER " --regid " STRANGER " --clear-groups" : "";
    ASSERT_CONTAINS(shell("HOME=$PWD %s ./copy %s backup", as_user, _i ? "kill" : "run").err,
                    "use sudo");
}
END_TEST

/* A job that cannot start is told of by root, who must not run the sendmail that its user chose. */
static const struct {
    const char *keys, *senders;
} mails[] = {
    { "command = false", "hook " STRANGER "\ntheirs " STRANGER "\n" },
    { "command = false\ndirectory = /no/such/folder", "ours 0\n" },
};

START_TEST(root_runs_no_hook_or_sendmail_of_a_user) {
    SKIP_UNLESS_ROOT();
    const char *senders = scratch_path("out/senders");
    scratch_write("ours/sendmail", "#!/bin/sh\necho ours $(id -u) >> %s\n", senders);
    scratch_write("theirs/sendmail", "#!/bin/sh\necho theirs $(id -u) >> %s\n", senders);
    ASSERT_STATUS(shell("chmod +x */sendmail; install -m 666 /dev/null out/senders"), 0);
    scratch_write("jobs.d/a.ini",
                  "[a]\nschedule = @manual\nuser = " STRANGER "\nmail_to = ops\n"
                  "env = PATH=%s/theirs:/usr/bin:/bin\non_failure = echo hook $(id -u) >> %s\n%s\n",
                  scratch(), senders, mails[_i].keys);
    ASSERT_STATUS(hbcron("PATH=%s/ours:/usr/bin:/bin run a", scratch()), 1);
    ck_assert_str_eq(shell("sort out/senders").out, mails[_i].senders);
}
END_TEST

static const char *const spool_readers[] = {
    "check --json --crontab " SPOOL,
    "check --json --system --crontab " SPOOL,
    "check --json --system --crontab link",
    "check --json --jobs imported.ini",
};

START_TEST(a_crontab_in_the_spool_cannot_name_another_user) {
    scratch_write(SPOOL "/ann", "# \\\nLOGNAME=root\nUSER=root\n"
                                "* * * * * root id \\\n* * * * * root id\ruser = root\n");
    ASSERT_STATUS(
        shell("ln -s " SPOOL "/ann link; $HBCRON import --system " SPOOL "/ann > imported.ini"), 0);
    const json_t *jobs = json_object_get(hbcron("%s", spool_readers[_i]).json, "jobs");
    ck_assert_uint_eq(json_array_size(jobs), 2);
    for (size_t i = 0; i < json_array_size(jobs); i++)
        ASSERT_MATCHES(json_array_get(jobs, i), "user=ann");
}
END_TEST

START_TEST(a_crontabs_zone_is_no_path) {
    ASSERT_STATUS(shell("mkdir zones; cp /usr/share/zoneinfo/Europe/Berlin private"), 0);
    scratch_write(SPOOL "/ann", "CRON_TZ=%s\n* * * * * true\n",
                  _i ? "../private" : scratch_path("private"));
    struct ran ran = hbcron("TZ=UTC TZDIR=%s check --crontab " SPOOL, scratch_path("zones"));
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.out, "unknown time zone");
}
END_TEST

/* roots/sub/a.ini is root's, and theirs/ the stranger's. */
static const struct {
    const char *setup, *refusal;
} links[] = {
    { "ln -s $PWD/roots/sub/a.ini etc/hbcron/jobs.d", NULL },
    { "ln -s sub roots/now; ln -s $PWD/roots/now/../now/a.ini etc/hbcron/jobs.d", NULL },
    { "ln -s $PWD/roots/sub/a.ini theirs; ln -s $PWD/theirs/a.ini etc/hbcron/jobs.d",
      "theirs, on the way" },
    { "mv roots/sub theirs; ln -s $PWD/theirs/sub/a.ini etc/hbcron/jobs.d", "theirs, on the way" },
    { "ln -s ../roots/sub theirs; rmdir etc/hbcron/jobs.d; ln -s $PWD/theirs/sub etc/hbcron/jobs.d",
      "theirs, on the way" },
    { "chmod 1777 out; ln -s ../roots/sub out; chown -h " STRANGER
      " out/sub; ln -s $PWD/out/sub/a.ini etc/hbcron/jobs.d",
      "a link of another user" },
    { "ln -s a.ini etc/hbcron/jobs.d", "Too many levels" },
};

START_TEST(root_follows_no_link_that_a_user_can_aim) {
    SKIP_UNLESS_ROOT();
    SKIP_UNLESS(shell("unshare --mount true").status == 0, "a mount namespace");
    scratch_write("roots/sub/a.ini", "[a]\nschedule = @manual\ncommand = true\n");
    ASSERT_STATUS(shell("set -e; mkdir -p etc/hbcron/jobs.d theirs; chown " STRANGER " theirs; %s",
                        links[_i].setup),
                  0);
    struct ran ran = shell("TZ=UTC unshare --mount sh -c 'mount --bind etc /etc && $HBCRON check'");
    ASSERT_STATUS(ran, links[_i].refusal != NULL);
    ASSERT_CONTAINS(ran.out, links[_i].refusal ? links[_i].refusal : "1 job, 0 errors");
}
END_TEST

START_TEST(no_link_in_the_state_folder_is_followed) {
    write_job("a", "true", "");
    ASSERT_STATUS(hbcron("run a"), 0);
    struct ran names = shell("ls state");
    ASSERT_CONTAINS(names.out, "ledger");
    for (char *rest = textf("%scontrol", names.out), *name; (name = strsep(&rest, "\n"));) {
        ASSERT_STATUS(
            shell("rm -r state; mkdir state; echo mine > victim; ln -s ../victim state/%s", name),
            0);
        struct started *daemon = hbcron_start("daemon");
        WAIT_UNTIL(started_has_ended(daemon) ||
                   strstr(scratch_read(daemon->out_file), "daemon.started"));
        if (!started_has_ended(daemon))
            started_signal(daemon, SIGTERM);
        started_finish(daemon);
        ck_assert_str_eq(shell("stat -c %%a victim; cat victim").out, "644\nmine\n");
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("privilege: users");
    TCase *tests = tcase_create("users");
    tcase_add_test(tests, a_job_reaches_nothing_of_the_daemon_or_of_another_job);
    tcase_add_loop_test(tests, a_user_who_forgot_sudo_is_told, 0, 2);
    ADD_TABLE_TEST(tests, root_runs_no_hook_or_sendmail_of_a_user, mails);
    ADD_TABLE_TEST(tests, a_crontab_in_the_spool_cannot_name_another_user, spool_readers);
    tcase_add_loop_test(tests, a_crontabs_zone_is_no_path, 0, 2);
    ADD_TABLE_TEST(tests, root_follows_no_link_that_a_user_can_aim, links);
    tcase_add_test(tests, no_link_in_the_state_folder_is_followed);
    suite_add_tcase(suite, tests);
    return suite;
}

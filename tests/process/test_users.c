#include "process/rig.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#define STRANGER "54321" /* has no passwd entry */

static void run_as(const char *user, const char *group) {
    rig_start();
    rig.options->user = user ? xstrdup(user) : NULL;
    rig.options->group = group ? xstrdup(group) : NULL;
}

static void give_up_root(void) {
    (void) scratch();
    if (geteuid() != 0)
        return;
    ck_assert(setgroups(0, NULL) == 0 && setgid(54321) == 0 && setuid(54321) == 0);
    prctl(PR_SET_DUMPABLE, 1); /* or LeakSanitizer could not look */
}

START_TEST(another_user_gets_only_what_is_theirs) {
    SKIP_UNLESS_ROOT();
    setenv("SECRET", "1", 1);
    setenv("LANG", "de_DE.UTF-8", 1);
    ck_assert_int_eq(setgroups(1, &(gid_t){ 4242 }), 0);
    const char *groups = rig_output("id -G daemon");
    const struct passwd *entry = must(getpwnam("daemon"));
    run_as(_i == 0 ? "daemon" : textf("%u", entry->pw_uid), NULL);
    ck_assert_str_eq(rig_output("id -G"), groups);
    ck_assert_str_eq(rig_output("id -un; [ . -ef ~ ] && echo home > /dev/stdout"),
                     "daemon\nhome\n");
    ASSERT_CONTAINS(rig_output("cat /proc/self/status"), "CapPrm:\t0000000000000000");
    rig_use_shell("");
    ck_assert_str_eq(
        rig_output("env -u HBCRON_RUN_ID -u PATH"),
        textf("LANG=de_DE.UTF-8\nSHELL=/bin/sh\nLOGNAME=daemon\nUSER=daemon\nHOME=%s\n",
              entry->pw_dir));
}
END_TEST

START_TEST(a_number_needs_no_passwd_entry) {
    SKIP_UNLESS_ROOT();
    run_as(STRANGER, _i == 0 ? NULL : "4242");
    ck_assert_str_eq(rig_output("echo $(id -u) $(id -G) $USER $HOME $(pwd)"),
                     textf(STRANGER " %s " STRANGER " / /\n", _i == 0 ? "65534" : "4242"));
}
END_TEST

START_TEST(a_group_alone_changes_only_that) {
    SKIP_UNLESS_ROOT();
    setenv("KEPT", "kept", 1);
    run_as(NULL, "daemon");
    ck_assert_str_eq(rig_output("echo $(id -u) $(id -gn) $KEPT"), "0 daemon kept\n");
}
END_TEST

START_TEST(root_opens_nothing_for_another_user) {
    SKIP_UNLESS_ROOT();
    scratch_write("private/env", "A=1\n");
    ck_assert_int_eq(chmod("private", 0700), 0);
    ck_assert_int_eq(symlink("../private/env", "out/link"), 0);
    run_as(STRANGER, NULL);
    rig.options->env_file = scratch_path("out/link");
    ASSERT_CONTAINS(rig_run("true")->exit.error, "open: Permission denied");
    rig.options->env_file = xstrdup("/proc/self/environ");
    ASSERT_CONTAINS(rig_run("true")->exit.error, "open: Permission denied");
    rig.options->directory = scratch_path("private");
    ASSERT_CONTAINS(rig_run("true")->exit.error, "private: Permission denied");
}
END_TEST

START_TEST(the_daemons_own_user_needs_no_privilege) {
    give_up_root();
    setenv("KEPT", "kept", 1);
    run_as(textf("%u", geteuid()), textf("%u", getegid()));
    rig.options->starts_at_home = true;
    ck_assert_str_eq(rig_output("echo $KEPT $(id -u)"), textf("kept %u\n", geteuid()));
}
END_TEST

START_TEST(without_privilege_nothing_runs_as_the_wrong_user) {
    give_up_root();
    run_as("root", NULL);
    ck_assert_str_eq(rig_run("true")->exit.error,
                     "setgroups: Operation not permitted; only root can run a job as another user");
    free(TAKE(rig.options->user));
    run_as(NULL, "4242");
    ck_assert_str_eq(rig_run("true")->exit.error, "setresgid: Operation not permitted");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("process/users");
    TCase *tests = tcase_create("users");
    tcase_add_loop_test(tests, another_user_gets_only_what_is_theirs, 0, 2);
    tcase_add_loop_test(tests, a_number_needs_no_passwd_entry, 0, 2);
    tcase_add_test(tests, a_group_alone_changes_only_that);
    tcase_add_test(tests, root_opens_nothing_for_another_user);
    tcase_add_test(tests, the_daemons_own_user_needs_no_privilege);
    tcase_add_test(tests, without_privilege_nothing_runs_as_the_wrong_user);
    suite_add_tcase(suite, tests);
    return suite;
}

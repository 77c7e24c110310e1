/* `make install` and `make uninstall`, into the scratch folder. */
#include "support/command.h"

#include <sys/stat.h>

/* --old-file: whatever has changed since, the binary under test is not to be built again. */
static void make(const char *arguments) {
    ASSERT_STATUS(shell("HOME=$PWD/home make -C '%s' BUILD=\"${HBCRON%%/*}\" --old-file=$HBCRON %s",
                        SOURCE_ROOT, arguments),
                  0);
}

START_TEST(destdir_holds_everything_and_is_named_nowhere) {
    make("install DESTDIR=$PWD/stage PREFIX=/opt/x");
    ASSERT_CONTAINS(shell("stage/opt/x/bin/hbcron --version").out, VERSION);
    ASSERT_CONTAINS(scratch_read("stage/opt/x/lib/systemd/system/hbcron.service"),
                    "ExecStart=/opt/x/bin/hbcron daemon\nExecReload=/opt/x/bin/hbcron reload\n");
    ASSERT_CONTAINS(scratch_read("stage/opt/x/lib/systemd/user/hbcron.service"),
                    "ExecStart=/opt/x/bin/hbcron daemon\n");
    ck_assert(scratch_has("stage/opt/x/share/man/man5/hbcron-job.5"));
    ck_assert(scratch_has("stage/opt/x/share/doc/hbcron/examples/restic.ini"));
    ck_assert_str_eq(shell("cd stage/etc/hbcron && find . | sort").out,
                     ".\n./hbcron.conf\n./jobs.d\n");
}
END_TEST

START_TEST(settings_outlive_installing_and_uninstalling) {
    scratch_write("stage/etc/hbcron/hbcron.conf", "# mine\n");
    make("install DESTDIR=$PWD/stage");
    make("uninstall DESTDIR=$PWD/stage");
    ck_assert_str_eq(shell("find stage ! -type d").out, "stage/etc/hbcron/hbcron.conf\n");
    ck_assert_str_eq(scratch_read("stage/etc/hbcron/hbcron.conf"), "# mine\n");
}
END_TEST

/* The daemon refuses a default place that the group can write, hence the umask. */
START_TEST(an_ordinary_user_installs_at_home) {
    umask(002);
    make("install IS_ROOT= PREFIX=$PWD/home/.local");
    ASSERT_CONTAINS(scratch_read("home/.local/share/systemd/user/hbcron.service"),
                    textf("ExecStart=%s daemon\n", scratch_path("home/.local/bin/hbcron")));
    ck_assert_str_eq(shell("cd home/.config/hbcron && stat -c %%a . hbcron.conf jobs.d").out,
                     "755\n600\n700\n");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("install");
    TCase *tcase = tcase_create("install");
    tcase_add_test(tcase, destdir_holds_everything_and_is_named_nowhere);
    tcase_add_test(tcase, settings_outlive_installing_and_uninstalling);
    tcase_add_test(tcase, an_ordinary_user_installs_at_home);
    suite_add_tcase(suite, tcase);
    return suite;
}

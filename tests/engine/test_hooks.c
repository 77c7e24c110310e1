/* on_success, on_failure and mail, with a sendmail of our own. */
#include "support/instance.h"

#include <string.h>
#include <sys/stat.h>

#define TELL "$HBCRON_JOB $HBCRON_RESULT ${HBCRON_EXIT_CODE--} ${HBCRON_SIGNAL--} $(cat) >> hook\n"
#define HOOKS "on_success = echo good " TELL "on_failure = echo bad " TELL

/* The daemon waits for hooks and mail before it ends. */
static struct instance *run_once(const char *keys) {
    scratch_write("bin/sendmail", "#!/bin/sh\necho \"$@\" > arguments; cat >> mail\n");
    ck_assert_int_eq(chmod("bin/sendmail", 0755), 0);
    scratch_write("jobs.d/a.ini", "[a]\nschedule = @manual\nrun_at_start = yes\n%s\n", keys);
    struct instance *daemon =
        instance_start("PATH=%s:/usr/bin:/bin daemon --node-name here", scratch_path("bin"));
    instance_wait(daemon, 1, "event=run.finished");
    instance_stop(daemon);
    return daemon;
}

static const struct {
    const char *keys, *told;
} hooks[] = {
    { "command = echo fine", "good a success 0 - fine\n" },
    { "command = echo oh >&2; exit 3", "bad a failure 3 - oh\n" },
    { "command = exit 3\nsuccess_codes = 0 3", "good a success 3 -\n" },
    { "command = kill -SEGV $$", "bad a failure - 11\n" },
    { "command = exec sleep 60\ntimeout = 1s", "bad a timeout - 15\n" },
    { "command = echo $HBCRON_ATTEMPT; false\nretries = 2\nretry_delay = 1ms",
      "bad a failure 1 - 1 2 3\n" },
};

START_TEST(one_hook_hears_the_result_and_the_output) {
    run_once(textf("%s\n" HOOKS, hooks[_i].keys));
    ck_assert_str_eq(scratch_read("hook"), hooks[_i].told);
}
END_TEST

static const struct {
    const char *hook, *logged;
} failing_hooks[] = {
    { "exit 7", "event=hook.failed job=a 'msg~exit code 7'" },
    { "sleep 600", "event=hook.failed job=a msg~timeout" },
};

START_TEST(a_failed_hook_is_logged_and_changes_no_result) {
    struct instance *daemon =
        run_once(textf("command = true\ntimeout = 2s\non_success = %s", failing_hooks[_i].hook));
    ck_assert_uint_eq(instance_count(daemon, "%s", failing_hooks[_i].logged), 1);
    ASSERT_MATCHES(json_array_get(hbcron("history --json").json, 0), "result=success");
}
END_TEST

START_TEST(a_missed_stretch_runs_on_failure) {
    scratch_write("jobs.d/a.ini", "[a]\nschedule = @every 1s\ncommand = sleep 600\n"
                                  "on_failure = echo $HBCRON_RESULT $HBCRON_REASON >> hook\n");
    struct instance *daemon = instance_start("daemon --shutdown-timeout 0");
    ck_assert_str_eq(wait_for_lines("hook", 1), "missed overlap\n");
    instance_stop(daemon);
}
END_TEST

static const struct {
    const char *keys, *result; /* NULL for no mail */
} mails[] = {
    { "command = echo hello", NULL },
    { "command = false", "failure" },
    { "command = true\nmail_on = always", "success" },
    { "command = true\nmail_on = output", NULL },
    { "command = echo hello\nmail_on = output", "success" },
    { "command = true\ndirectory = /no/such/folder", "failure" },
    { "command = true\nenv_file = /no/such/file", "failure" },
    { "command = true\nuser = no-such-user", "failure" },
};

START_TEST(mail_goes_out_as_mail_on_says) {
    run_once(textf("mail_to = ops@example.org\n%s", mails[_i].keys));
    ck_assert_int_eq(scratch_has("mail"), mails[_i].result != NULL);
    if (mails[_i].result)
        ASSERT_CONTAINS(
            scratch_read("mail"),
            textf("To: ops@example.org\nSubject: [hbcron] a on here: %s\n", mails[_i].result));
}
END_TEST

START_TEST(output_stays_in_the_body_as_text) {
    run_once("mail_to = ops@example.org\n"
             "command = printf 'Bcc: x@example.org\\n.\\n\\377\\0%03000d\\n' 7; false");
    const char *mail = scratch_read("mail");
    ck_assert_str_eq(scratch_read("arguments"), "-i -t\n");
    ASSERT_CONTAINS(strstr(mail, "\n\n"), "\nBcc: x@example.org\n.\n\xef\xbf\xbd\xef\xbf\xbd");
    ASSERT_CONTAINS(mail, "0007\n");
    for (const char *line = mail; *line != '\0'; line += strcspn(line, "\n") + 1)
        ck_assert_uint_le(strcspn(line, "\n"), 998);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("hooks");
    ADD_TABLE_TEST(tests, one_hook_hears_the_result_and_the_output, hooks);
    ADD_TABLE_TEST(tests, a_failed_hook_is_logged_and_changes_no_result, failing_hooks);
    tcase_add_test(tests, a_missed_stretch_runs_on_failure);
    ADD_TABLE_TEST(tests, mail_goes_out_as_mail_on_says, mails);
    tcase_add_test(tests, output_stays_in_the_body_as_text);
    Suite *suite = suite_create("engine: hooks and mail");
    suite_add_tcase(suite, tests);
    return suite;
}

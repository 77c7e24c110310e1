#include "base/clock.h"
#include "config/fixture.h"
#include "support/command.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

static struct config *load_text(const char *text) {
    scratch_write("tab", "%s", text);
    return load_crontab("tab", false, NULL);
}

/* What Debian's cron gave each command. */
static const struct {
    const char *command, *output;
} commands[] = {
    { "printf '[\\%s]' x\\%y 'x\\%y' # 5%", "[x%y][x%y]" },
    { "printf '[\\%s]' 'a\\\\b' 'c\\d' 'e\\\\\\%f'", "[a\\b][c\\d][e\\%f]" },
    { "printf '[\\%s]' a\\", "[a\\]" },
    { "printf '[\\%s]' a\\ ", "[a ]" },
    { "cat%one%it's 100\\% \\\\ a\\b $HOME", "one\nit's 100% \\\\ a\\b $HOME\n" },
    { "cat%ends%", "ends\n" },
    { "cat%", "" },
    { "cat%%a\\", "\na\\\n" },
    { "read a; read b; echo $b$a # note%1%2", "21\n" },
};

START_TEST(command_does_what_it_does_under_cron) {
    const struct config *config = load_text(textf("* * * * * %s\n", commands[_i].command));
    ck_assert_uint_eq(config->job_count, 1);
    scratch_write("command", "%s", job_step(config->jobs[0], 0));
    ck_assert_str_eq(shell("sh -c \"$(cat command)\"").out, commands[_i].output);
}
END_TEST

static const struct {
    const char *text, *key, *shown;
} lines[] = {
    { "\xef\xbb\xbf  30\t2  * * MON\techo é\r\n", "schedule", "'30 2 * * MON'" },
    { "\xef\xbb\xbf  30\t2  * * MON\techo é\r\n", "command", "'echo é'" },
    { "@daily \f\v x \f", "command", "'x'" },
    { "@reboot A=1 x", "command", "'A=1 x'" },
    { "@every 1h 30m 7z a", "schedule", "'@every 1h 30m'" },
    { "0 0 * * * 7z a *", "command", "'7z a *'" },
    { "0 0 * * * sun rise", "command", "'sun rise'" },
    { "*/5 * * * * * * x", "schedule", "'*/5 * * * * *'" },
    { "0 0 12 * * MON * x", "schedule", "'0 0 12 * * MON'" },
    { "0 2 * * * cd /a && /usr/bin/backup.sh -v", "name", "'tab-backup-ac9aee'" },
    { "CRON_TZ = 'Asia/Tokyo' # note\n@daily x", "timezone", "'Asia/Tokyo'" },
    { "SHELL=/bin/bash # note\n@daily x", "shell", "['/bin/bash']" },
    { "@daily x\nSHELL=/bin/bash", "shell", "['/bin/sh']" },
    { "MAILTO=a@b.c, d\n@daily x", "mail_to", "'a@b.c,d'" },
    { "MAILTO=a\n@daily x", "mail_on", "'output'" },
    { "MAILTO=a\n@daily -n x", "mail_on", "'failure'" },
    { "MAILTO=a\nMAILTO=\"\"\n@daily x", "mail_to", "null" },
    { "RANDOM_DELAY=5\n@daily x", "jitter", "'5m'" },
};

START_TEST(line_is_read) {
    const struct config *config = load_text(lines[_i].text);
    ck_assert_str_eq(problems_of(config), "");
    ck_assert_str_eq(shown(config, lines[_i].key), lines[_i].shown);
}
END_TEST

START_TEST(variables_are_literal) {
    const struct config *config =
        load_text("A=old\nA = a b \nB=\" b \"\nC=''\nD=$A\"d\"\\\n'E'=\"'e'\"\n@daily x\n");
    ASSERT_CONTAINS(definitions_of(config), "SHELL=/bin/sh A=a b B= b  C= D=$A\"d\"\\ E='e'");
}
END_TEST

static const struct {
    const char *text, *problem;
    size_t jobs; /* counting one above and one below */
} faults[] = {
    { "* * * * * * x", "error tab:2: six fields could mean seconds first or the year last", 2 },
    { "0 0 1 1 * 2030 x", "error tab:2: six fields", 2 },
    { "0 0 0 1 1 * 2030 x", "error tab:2: of seven fields the last is the year", 2 },
    { "* * * * *", "error tab:2: expected five time fields and a command", 2 },
    { "@daily %x", "error tab:2: expected five time fields and a command", 2 },
    { "61 * * * * x", "error tab:2: schedule: ", 2 },
    { "* * * curl https://h/SECRET x", "error tab:2: schedule: ", 2 },
    { "0 2\u00a0* * * x y", "error tab:2: the schedule holds a no-break space", 2 },
    { "[job]", "error tab:2: this looks like a job file", 2 },
    { "  --verbose", "error tab:2: expected a schedule", 2 },
    { "export A=SECRET", "error tab:2: a crontab sets a variable without 'export'", 1 },
    { "A=\"SECRET", "error tab:2: A: a quote is left open; the jobs below are faulty", 1 },
    { "SHELL=/bin/bash -e", "error tab:2: SHELL: expected the path", 1 },
    { "TZ=UTC 0 0 * * * x", "error tab:2: TZ: a variable needs a line of its own", 1 },
    { "CRON_TZ=Nowhere", "error tab:2: timezone: ", 1 },
    { "MAILTO=-x", "error tab:2: mail_to: ", 1 },
    { "@daily date +%F", "warning tab:2: as under cron, the command ends at the first %", 3 },
    { "A=SECRET # note", "warning tab:2: A: as under cron, what follows the #", 2 },
    { "PATH=$PATH:/x", "warning tab:2: PATH: as under cron, variables", 2 },
};

START_TEST(no_line_is_dropped_silently) {
    const struct config *config = load_text(textf("@daily a\n%s\n@daily b\n", faults[_i].text));
    ASSERT_CONTAINS(problems_of(config), faults[_i].problem);
    ASSERT_LACKS(problems_of(config), "SECRET");
    ck_assert_uint_eq(config->job_count, faults[_i].jobs);
}
END_TEST

START_TEST(defaults_monitor_but_change_no_meaning) {
    scratch_write("hbcron.conf", "[defaults]\nuser = x\ngroup = x\nshell = none\ndirectory = /x\n"
                                 "timeout = 1s\noverlap = skip\ncatch_up = all\n"
                                 "heartbeat = https://h/{job}\n");
    scratch_write("spool/cron/crontabs/bob.b", "@daily x\n");
    const struct config *config = load_crontab("spool/cron/crontabs", false, NULL);
    ck_assert_str_eq(shown(config, "user"), "'bob.b'");
    const struct job_options *options = config->jobs[0]->options;
    ck_assert(!options->group && !options->directory && options->starts_at_home);
    ck_assert_str_eq(options->shell.items[0], "/bin/sh");
    ck_assert(options->timeout_us == NEVER && options->overlap == OVERLAP_ALLOW);
    ck_assert(options->catch_up.mode == CATCH_UP_NONE && options->heartbeats.count == 1);
    const struct passwd *caller = getpwuid(geteuid());
    const char *name = caller ? textf("%s", caller->pw_name) : textf("%u", geteuid());
    ck_assert_str_eq(load_text("@daily x")->jobs[0]->options->user, name);
}
END_TEST

START_TEST(cron_d_has_a_user_column) {
    scratch_write("etc/cron.d/a", "@daily bob x\n");
    scratch_write("etc/cron.d/b.disabled", "@daily bob y\n");
    const struct config *config = load_crontab("etc/cron.d/", false, NULL);
    ck_assert_uint_eq(config->job_count, 1);
    ck_assert_str_eq(shown(config, "user"), "'bob'");
    ck_assert_str_eq(shown(config, "command"), "'x'");
    ASSERT_CONTAINS(definitions_of(config), "LOGNAME=bob");
    ASSERT_CONTAINS(problems_of(config), "warning etc/cron.d/b.disabled: not read");
}
END_TEST

START_TEST(names_outlast_other_lines) {
    const char *name = load_text("@daily x 1\n")->jobs[0]->name;
    const struct config *config =
        load_text("A=1\n@hourly x 1\n@daily x 2\n@daily  x 1\n@daily x 1");
    ck_assert_uint_eq(config->job_count, 4);
    ck_assert_ptr_nonnull(config_find_job(config, name));
    ck_assert_ptr_nonnull(config_find_job(config, textf("%s-2", name)));
}
END_TEST

START_TEST(an_edit_beside_an_error_does_not_double_a_job) {
    const struct config *first = load_text("@daily bill\n@hourly sync a\n");
    scratch_write("tab", "@weekly bill\n@hourly sync b\n@daily new\nnonsense\n");
    const struct config *config = load_crontab("tab", false, load_crontab("tab", false, first));
    ck_assert_uint_eq(config->job_count, 3);
    ck_assert_ptr_eq(config->jobs[0], first->jobs[0]);
    ck_assert_ptr_eq(config->jobs[2], first->jobs[1]);
    ASSERT_CONTAINS(problems_of(config), "tab:1: this line runs in its earlier form");
    scratch_write("tab", "@weekly bill\n");
    ck_assert_str_eq(shown(load_crontab("tab", false, config), "schedule"), "'@weekly'");
}
END_TEST

START_TEST(standard_input_is_read_again) {
    int ends[2];
    ck_assert_int_eq(pipe(ends), 0);
    ck_assert_int_eq(write_all(ends[1], "@daily x\n", 9), 0);
    ck_assert(close(ends[1]) == 0 && dup2(ends[0], STDIN_FILENO) == STDIN_FILENO);
    for (int load = 0; load < 3; load++)
        ASSERT_CONTAINS(names_of(load_crontab("-", false, NULL)), "crontab-x-");
}
END_TEST

START_TEST(variables_cannot_multiply_without_end) {
    ASSERT_STATUS(shell("(printf 'A=%%060000d\\n' 0; seq -f '@daily x %%g' 100000) > tab"), 0);
    const struct config *config = load_crontab("tab", false, NULL);
    ASSERT_CONTAINS(problems_of(config), "its jobs are larger than 100 MiB");
    ck_assert_uint_lt(config->job_count, 5000);
}
END_TEST

static unsigned short seed[3];

#define PICK(...)                                                                                  \
    ((const char *[]){ __VA_ARGS__ })[nrand48(seed) % COUNT_OF(((const char *[]){ __VA_ARGS__ }))]

static void add_random_text(struct buffer *out) {
    for (long count = nrand48(seed) % 7; count > 0; count--)
        buffer_add_text(out, PICK("a", "b c", " ", "\t", "%", "\\%", "\\", "'", "\"", " #", " ;",
                                  "=", ":", "é", "\xe9", "${A}", "[x]", "|", "none"));
}

static void add_random_line(struct buffer *out, bool is_system) {
    long kind = nrand48(seed) % 8;
    if (kind < 4)
        buffer_printf(out, "%s %s",
                      PICK("* * * * *", " 5\t4 * * sun", "@reboot", "@every 1m 5s", "1 2 3 * * * *",
                           "0 0 * * 1#2", "99 * * * *"),
                      is_system ? PICK("root ", "www-data\t", "none ") : "");
    else if (kind < 6)
        buffer_add_text(out, PICK("A=", "B = ", "HOME=/", "A=x", "# "));
    else
        buffer_add_text(out, PICK("MAILTO=", "MAILTO=a@b", "SHELL=/bin/bash", "CRON_TZ=UTC",
                                  "CRON_TZ=Asia/Tokyo", "CRON_TZ=", "RANDOM_DELAY=3", ""));
    if (kind < 6)
        add_random_text(out);
    buffer_add_text(out, PICK("\n", "\n", "\r\n"));
}

START_TEST(import_gives_the_jobs_of_the_crontab) {
    seed[0] = (unsigned short) _i;
    scratch_write("hbcron.conf", "[defaults]\nuser = x\ngroup = x\nenv = A=x\nmail_to = x\n");
    size_t jobs = 0;
    for (int round = 0; round < 100; round++) {
        CLEANUP(buffer_free) struct buffer text = { 0 };
        bool is_system = round % 2;
        for (int line = 0; line < 10; line++)
            add_random_line(&text, is_system);
        scratch_write("tab", "%s", text.data);
        FILE *out = fopen("jobs.d/a.ini", "w");
        CLEANUP(config_freep) struct config *report = config_import("tab", is_system, NULL, out);
        ck_assert_int_eq(fclose(out), 0);
        const struct config *direct = load_crontab("tab", is_system, NULL);
        const struct config *imported = load_jobs(NULL);
        ck_assert_msg(imported->error_count == 0, "%s%s", text.data, problems_of(imported));
        ck_assert_msg(strcmp(definitions_of(direct), definitions_of(imported)) == 0, "%s",
                      text.data);
        ck_assert_uint_eq(report->error_count, direct->error_count);
        jobs += direct->job_count;
    }
    ck_assert_uint_gt(jobs, 200);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("crontab");
    TCase *tcase = tcase_create("crontab");
    ADD_TABLE_TEST(tcase, command_does_what_it_does_under_cron, commands);
    ADD_TABLE_TEST(tcase, line_is_read, lines);
    tcase_add_test(tcase, variables_are_literal);
    ADD_TABLE_TEST(tcase, no_line_is_dropped_silently, faults);
    tcase_add_test(tcase, defaults_monitor_but_change_no_meaning);
    tcase_add_test(tcase, cron_d_has_a_user_column);
    tcase_add_test(tcase, names_outlast_other_lines);
    tcase_add_test(tcase, an_edit_beside_an_error_does_not_double_a_job);
    tcase_add_test(tcase, standard_input_is_read_again);
    tcase_add_test(tcase, variables_cannot_multiply_without_end);
    tcase_add_loop_test(tcase, import_gives_the_jobs_of_the_crontab, 0, 10);
    suite_add_tcase(suite, tcase);
    return suite;
}

/* Settings, defaults, files and reloads. */
#include "base/clock.h"
#include "config/fixture.h"
#include "support/command.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define JOB_B "[b]\nschedule = @daily\ncommand = true\n"

START_TEST(a_job_replaces_defaults_and_adds_to_env) {
    scratch_write("hbcron.conf", "[Defaults]\nheartbeat = auto\nenv = A=1\ntimeout = 5m\n"
                                 "directory = /srv\nmail_to = root\n"
                                 "[daemon]\nhealthchecks_api_key = k\n");
    const struct config *config =
        load_ini(JOB "heartbeat = none\nenv = B=2\ndirectory = ~\nmail_to = none\n" JOB_B);
    ck_assert_str_eq(problems_of(config), "");
    ck_assert_str_eq(shown(config, "heartbeat"), "[]");
    ck_assert_str_eq(shown(config, "env"), "['A','B']");
    ck_assert_ptr_null(config->jobs[0]->options->directory);
    ck_assert_ptr_null(config->jobs[0]->options->mail_to);
    const struct job_options *b = config->jobs[1]->options;
    ck_assert_str_eq(b->heartbeats.items[0], "auto");
    ck_assert(b->timeout_is_set && b->timeout_us == 5 * MINUTE_US);
    ck_assert_str_eq(config->settings.healthchecks_url, "https://healthchecks.io");
}
END_TEST

static const struct {
    const char *text, *host, *port;
} listens[] = {
    { "9180", "127.0.0.1", "9180" },       { ":9180", "0.0.0.0", "9180" },
    { "LocalHost:80", "127.0.0.1", "80" }, { "192.0.2.1:80 # note", "192.0.2.1", "80" },
    { "[::1]:65535", "::1", "65535" },     { "none", NULL, NULL },
};

START_TEST(listen_is_numeric) {
    scratch_write("hbcron.conf", "[daemon]\nlisten = %s\n", listens[_i].text);
    const struct config *config = load_ini(JOB);
    ck_assert_str_eq(problems_of(config), "");
    ck_assert_pstr_eq(config->settings.listen_host, listens[_i].host);
    ck_assert_pstr_eq(config->settings.listen_port, listens[_i].port);
}
END_TEST

static const struct {
    const char *text, *problem;
} faulty_settings[] = {
    { "[daemon]\nlisten = ::1:80", ":2: listen: expected PORT" },
    { "[daemon]\nlisten = 65536", ":2: listen: expected PORT" },
    { "[daemon]\nlisten = example.org:80", ":2: listen: expected PORT" },
    { "[daemon]\nheartbeat = auto", ":2: heartbeat: auto needs" },
    { "[daemon]\nheartbeat = https://h/{job}", ":2: heartbeat: {job} has no meaning" },
    { "[daemon]\nheartbeat_interval = none", ":2: heartbeat_interval: expected at least" },
    { "[daemon]\nhealthchecks_url = https://h/?x", ":2: healthchecks_url: expected the site" },
    { "[daemon]\ntimeout = 1m", ":2: 'timeout' belongs in a job or under [defaults]" },
    { "[daemon]\n[daemon]", ":2: [daemon] is repeated" },
    { "[default]", ":1: unknown section [default]; did you mean [defaults]?" },
    { "[backup]", ":1: this file has only [daemon] and [defaults]" },
    { "[defaults]\nschedule = @daily", ":2: 'schedule' can only stand in a job" },
    { "[defaults]\nheartbeat = auto", ":2: heartbeat: auto needs" },
    { "[defaults]\nuser = a b", ":2: user: expected one name" },
};

START_TEST(faulty_settings_leave_the_previous_ones) {
    scratch_write("hbcron.conf", "[daemon]\nnode_name = old\n[defaults]\nuser = old\n");
    const struct config *config = load_ini(JOB);
    scratch_write("hbcron.conf", "%s\n", faulty_settings[_i].text);
    scratch_write("jobs.d/a.ini", JOB_B);
    for (int reload = 0; reload < 2; reload++) {
        config = load_jobs(config);
        ASSERT_CONTAINS(problems_of(config),
                        textf("error hbcron.conf%s", faulty_settings[_i].problem));
        ck_assert_uint_eq(config->problem_count, 1);
        ck_assert(config->settings_are_faulty);
        ck_assert_str_eq(config->settings.node_name, "old");
        ck_assert_str_eq(names_of(config), "b");
        ck_assert_str_eq(shown(config, "user"), "'old'");
    }
}
END_TEST

static const struct {
    const char *settings, *job, *problem; /* NULL if all is well */
} scopes[] = {
    { "", "@daily\nscope = host", NULL },
    { "", "TZ=UTC @daily\nscope = cluster", ":4: scope: cluster needs the cluster setting" },
    { "cluster = postgres:///a", "@daily", ":1: in a cluster, a job or [defaults] must set" },
    { "cluster = postgres:///a", "TZ=UTC @daily\nscope = cluster", NULL },
    { "cluster = postgresql://a,b/c\n[defaults]\nscope = cluster\ntimezone = UTC", "@daily", NULL },
    { "cluster = postgres:///a", "@daily\nscope = cluster", ":4: scope: a cluster job needs a" },
    { "cluster = postgres:///a", "@reboot\nscope = cluster\ntimezone = UTC",
      ":4: scope: a cluster has no" },
    { "cluster = password=SECRET", "@daily", ":2: cluster: expected a URL" },
    { "cluster_lease = 2s", "@daily", ":2: cluster_lease: expected at least 3s" },
};

START_TEST(scope_is_never_guessed) {
    scratch_write("hbcron.conf", "[daemon]\n%s\n", scopes[_i].settings);
    const struct config *config =
        load_ini(textf("[a]\ncommand = x\nschedule = %s\n", scopes[_i].job));
    ck_assert_uint_eq(config->error_count, scopes[_i].problem ? 1 : 0);
    if (scopes[_i].problem)
        ASSERT_CONTAINS(problems_of(config), scopes[_i].problem);
    ASSERT_LACKS(problems_of(config), "SECRET");
}
END_TEST

START_TEST(flags_win_and_a_bad_one_is_named) {
    scratch_write("hbcron.conf", "[daemon]\nshutdown_timeout = 5s\nmax_running = 2\n");
    char *overrides[] = { "shutdown_timeout=none", "log_level=loud" };
    struct config_sources sources = { "hbcron.conf", .job_paths = { (char *[]){ "jobs.d" }, 1 },
                                      .overrides = { overrides, 1 } };
    const struct config *config = load_sources(&sources, NULL);
    ck_assert(config->settings.shutdown_timeout_us == NEVER && config->settings.max_running == 2);
    ck_assert(!config->settings_are_faulty);
    sources.overrides.count = 2;
    config = load_sources(&sources, NULL);
    ck_assert(config->settings_are_faulty);
    ASSERT_CONTAINS(problems_of(config), "error --log-level: log_level: expected error,");
}
END_TEST

START_TEST(variables_are_read_and_stay_secret) {
    setenv("PING", "abc\n", 1);
    setenv("TOKEN", "t", 1);
    const struct config *config =
        load_ini(JOB "heartbeat = https://h/${PING}/x\n[b]\nheartbeat_token = ${TOKEN}\n");
    ck_assert_str_eq(config->jobs[0]->options->heartbeats.items[0], "https://h/abc/x");
    scratch_write("jobs.d/a.ini", JOB);
    config = load_jobs(config);
    ck_assert(strings_contain(&config->secret_variables, "PING"));
    ck_assert(strings_contain(&config->secret_variables, "TOKEN"));
}
END_TEST

START_TEST(a_faulty_job_keeps_its_last_good_definition) {
    const struct config *first = load_ini(JOB JOB_B);
    scratch_write("jobs.d/a.ini", JOB "nice = x\n[c]\nschedule = @daily\ncommand = true\n");
    const struct config *config = load_jobs(load_jobs(first));
    ck_assert_str_eq(names_of(config), "a b c");
    ck_assert_str_eq(faulty_of(config), "a b");
    ck_assert_ptr_eq(config->jobs[0], first->jobs[0]);
    scratch_write("jobs.d/a.ini", JOB);
    scratch_write("jobs.d/other.ini", "nonsense");
    config = load_jobs(config);
    ck_assert_str_eq(names_of(config), "a");
    ck_assert_str_eq(faulty_of(config), "");
}
END_TEST

START_TEST(a_duplicate_name_is_faulty) {
    const struct config *first = load_ini(JOB JOB_B);
    scratch_write("jobs.d/copy.ini", "\n" JOB);
    const struct config *config = load_jobs(first);
    ck_assert_str_eq(problems_of(config),
                     "error jobs.d/copy.ini:2: job 'a' is already defined at jobs.d/a.ini:1\n");
    ck_assert_ptr_eq(config->jobs[0], first->jobs[0]);
    ck_assert_str_eq(faulty_of(config), "a");
    ck_assert_str_eq(names_of(load_jobs(NULL)), "b");
}
END_TEST

static const struct {
    const char *damage, *problem;
} damages[] = {
    { "printf '\\377\\376[\\0' > jobs.d/a.ini", "a.ini: the file holds NUL bytes, as UTF-16" },
    { "truncate -s 1T jobs.d/a.ini", "a.ini: the file is larger than 16 MiB" },
    { "rm jobs.d/a.ini; mkfifo jobs.d/a.ini", "a.ini: refused: it is a FIFO" },
    { "rm jobs.d/a.ini; mkdir jobs.d/a.ini", "a.ini: it is a folder" },
    { "ln -sf gone jobs.d/a.ini", "a.ini: it is a dangling symbolic link" },
    { "ln -sf /dev/zero jobs.d/a.ini", "a.ini: refused: it is a device" },
    { "chmod o+w jobs.d/a.ini", "a.ini: refused: anyone can write it" },
    { "chmod o+w jobs.d", "jobs.d: refused: anyone can write it" },
    { "rm -r jobs.d", "jobs.d: cannot open it: No such file" },
    { "yes x | head -n 500000 > jobs.d/a.ini", "further problems of this file are not listed" },
};

START_TEST(an_unreadable_file_or_folder_keeps_its_jobs) {
    const struct config *config = load_ini(JOB);
    ASSERT_STATUS(shell("%s", damages[_i].damage), 0);
    config = load_jobs(load_jobs(config));
    ASSERT_CONTAINS(problems_of(config), damages[_i].problem);
    ck_assert_uint_le(config->problem_count, 101);
    ck_assert_str_eq(names_of(config), "a");
}
END_TEST

START_TEST(a_start_takes_no_half_written_file) {
    scratch_write("jobs.d/a.ini", "[a]\nschedule = @daily\ncommand = rm -r old");
    FILE *writer = must(fopen("jobs.d/a.ini", "ae"));
    const struct config *config = load_jobs(NULL);
    ASSERT_CONTAINS(problems_of(config), "a.ini: refused: it is still being written");
    ck_assert_str_eq(names_of(config), "");
    ck_assert(fputs("/logs\n", writer) >= 0 && fclose(writer) == 0);
    ck_assert_str_eq(shown(load_jobs(config), "command"), "'rm -r old/logs'");
}
END_TEST

START_TEST(leftovers_are_quiet_and_other_files_are_not) {
    ASSERT_STATUS(shell("cd jobs.d; touch .a.ini a.ini~ '#a.ini#' a.ini.dpkg-old a.ini.swp a.conf"),
                  0);
    ck_assert_str_eq(problems_of(load_jobs(NULL)),
                     "warning jobs.d/a.conf: not read: a job file's name must end in .ini\n"
                     "warning jobs.d: no job was found here\n");
    scratch_write("elsewhere", JOB);
    ck_assert_int_eq(symlink("../elsewhere", "jobs.d/link.ini"), 0);
    const struct config *config = load_jobs(NULL);
    ck_assert_str_eq(names_of(config), "a");
    ck_assert(strings_contain(&config->watched_paths, "jobs.d/link.ini"));
    ck_assert(strings_contain(&config->watched_paths, "jobs.d"));
    ck_assert(strings_contain(&config->watched_paths, "hbcron.conf"));
}
END_TEST

static const struct {
    const char *change, *problem; /* in the default folder; NULL if all is well */
} permissions[] = {
    { "true", NULL },
    { "chown 54321 jobs.d/a.ini", NULL },
    { "chown 54322 jobs.d/a.ini", "a.ini: refused: it belongs to another user" },
    { "chmod g+w jobs.d/a.ini", "a.ini: refused: its group can write it" },
    { "chmod g+w jobs.d", "jobs.d: refused: its group can write it" },
    { "chmod g+w .", "hbcron.conf: refused for its folder" },
    { "mv jobs.d/a.ini ../out; ln -s ../../out/a.ini jobs.d", "a.ini: refused for its folder" },
};

START_TEST(default_places_are_for_root_and_us_alone) {
    SKIP_UNLESS_ROOT();
    scratch_write("hbcron/jobs.d/a.ini", JOB);
    scratch_write("hbcron/hbcron.conf", "[defaults]\nnice = 7\n");
    ASSERT_STATUS(shell("cd hbcron; chmod -R go=rX .; %s", permissions[_i].change), 0);
    setenv("XDG_CONFIG_HOME", scratch(), 1);
    ck_assert_int_eq(seteuid(54321), 0);
    const struct config *config = load_sources(&(struct config_sources){ 0 }, NULL);
    ck_assert_int_eq(seteuid(0), 0);
    if (permissions[_i].problem)
        ASSERT_CONTAINS(problems_of(config), permissions[_i].problem);
    else
        ck_assert_str_eq(shown(config, "nice"), "7");
}
END_TEST

START_TEST(the_shipped_settings_are_the_defaults) {
    const struct config *plain = load_ini(JOB);
    ASSERT_STATUS(shell("sed -E '/= *$/d; s/^#([a-z_]+ =|\\[)/\\1/' '%s' > hbcron.conf; "
                        "grep -q '^timeout' hbcron.conf",
                        SOURCE_ROOT "/etc/hbcron.conf"),
                  0);
    const struct config *config = load_jobs(NULL);
    ck_assert_str_eq(problems_of(config), "");
    ck_assert_str_eq(definitions_of(config), definitions_of(plain));
    ck_assert_int_eq(config->settings.shutdown_timeout_us, plain->settings.shutdown_timeout_us);
    ck_assert_int_eq(config->settings.log_level, plain->settings.log_level);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("load");
    TCase *tcase = tcase_create("load");
    tcase_add_test(tcase, a_job_replaces_defaults_and_adds_to_env);
    ADD_TABLE_TEST(tcase, listen_is_numeric, listens);
    ADD_TABLE_TEST(tcase, faulty_settings_leave_the_previous_ones, faulty_settings);
    ADD_TABLE_TEST(tcase, scope_is_never_guessed, scopes);
    tcase_add_test(tcase, flags_win_and_a_bad_one_is_named);
    tcase_add_test(tcase, variables_are_read_and_stay_secret);
    tcase_add_test(tcase, a_faulty_job_keeps_its_last_good_definition);
    tcase_add_test(tcase, a_duplicate_name_is_faulty);
    ADD_TABLE_TEST(tcase, an_unreadable_file_or_folder_keeps_its_jobs, damages);
    tcase_add_test(tcase, a_start_takes_no_half_written_file);
    tcase_add_test(tcase, leftovers_are_quiet_and_other_files_are_not);
    ADD_TABLE_TEST(tcase, default_places_are_for_root_and_us_alone, permissions);
    tcase_add_test(tcase, the_shipped_settings_are_the_defaults);
    suite_add_tcase(suite, tcase);
    return suite;
}

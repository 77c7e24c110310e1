/* The syntax of job files, and each key's values. */
#include "config/fixture.h"
#include "config/keys.h"

#include <string.h>

static const char clean[] = "[a]\nschedule = 30 2 * * 1#2\ncommand = echo \"é ; b\" # 5% c\n"
                            "timeout = 90m\noverlap = queue\nenv = A=b ; c\n";
static const char *const typed[] = {
    "\xef\xbb\xbf[a]\r\nschedule = 30 2 * * 1#2\r\ncommand = echo \"é ; b\" # 5% c\r\n"
    "timeout = 90m\r\noverlap = queue\r\nenv = A=b ; c",
    "[a]\rschedule=30 2 * * 1#2\rcommand=echo \"é ; b\" # 5% c\rtimeout=1.5h\roverlap=queue\r"
    "env=A='b ; c'\r",
    "# x \\\n  [ a ] ; note\n\tSchedule\t: \"30 2 * * 1#2\" # note\n  ; x\n\n"
    "    COMMAND :  echo \"é ; b\" # 5% c  \n TimeOut = 1h 30m ; note\nOverlap = 'QUEUE'\n"
    "env = \"A=b ; c\"\n",
    "[a]\nschedule = 30 2 \\\n  * * 1#2\ncommand = echo \\ \r\n  # --off \\\n  \"é ; b\" # 5% c\n"
    "timeout = 90 min \\\n# note\noverlap = queue\nenv = A = b ; c\n",
};

START_TEST(files_as_people_type_them) {
    const struct config *wanted = load_ini(clean), *got = load_ini(typed[_i]);
    ck_assert_str_eq(problems_of(got), "");
    ck_assert_str_eq(job_step(got->jobs[0], 0), "echo \"é ; b\" # 5% c");
    ck_assert_str_eq(definitions_of(got), definitions_of(wanted));
}
END_TEST

static const struct {
    const char *lines, *key, *shown;
} values[] = {
    { "", "timeout", "'1d'" },
    { "", "catch_up", "'latest 1h'" },
    { "", "shell", "['/bin/sh']" },
    { "timezone = Asia/Tokyo", "timezone", "'Asia/Tokyo'" },
    { "description = \"Bob’s #1\" # note", "description", "'Bob’s #1'" },
    { "description =", "description", "null" },
    { "enabled = Off", "enabled", "false" },
    { "user = www-data", "user", "'www-data'" },
    { "group = none", "group", "null" },
    { "shell = bash -o pipefail", "shell", "['bash','-o','pipefail']" },
    { "shell = \"/my sh\" -e", "shell", "['/my sh','-e']" },
    { "shell = None", "shell", "[]" },
    { "directory = '/srv/a #1'", "directory", "'/srv/a #1'" },
    { "directory = ~", "directory", "'~'" },
    { "umask = 0027", "umask", "'027'" },
    { "nice = -5", "nice", "-5" },
    { "env = A=1\nenv = B=", "env", "['A','B']" },
    { "timeout = none", "timeout", "'none'" },
    { "kill_timeout = 0", "kill_timeout", "'0s'" },
    { "lock = db", "lock", "'db'" },
    { "jitter = none", "jitter", "'0s'" },
    { "catch_up = all", "catch_up", "'all'" },
    { "catch_up = Latest 2 days", "catch_up", "'latest 2d'" },
    { "retries = 3", "retries", "3" },
    { "on_interrupt = resume", "on_interrupt", "'resume'" },
    { "success_codes = 0, 3 254-255", "success_codes", "[0,3,254,255]" },
    { "heartbeat = HTTPS://u:p@h.example:8/{node}/{job}?k\nheartbeat = http://[::1]/x", "heartbeat",
      "['https://h.example','http://[::1]']" },
    { "heartbeat_type = uptime-kuma", "heartbeat_type", "'uptime-kuma'" },
    { "heartbeat_token = abc==", "heartbeat_token", "true" },
    { "heartbeat_events = missed, Start", "heartbeat_events", "['start','missed']" },
    { "heartbeat_output = always", "heartbeat_output", "'always'" },
    { "on_failure = a ; b # c", "on_failure", "'a ; b # c'" },
    { "mail_to = root, a+b@example.org", "mail_to", "'root,a+b@example.org'" },
    { "mail_on = output", "mail_on", "'output'" },
};

START_TEST(value_is_read) {
    const struct config *config = load_ini(textf(JOB "%s\n", values[_i].lines));
    ck_assert_str_eq(problems_of(config), "");
    ck_assert_str_eq(shown(config, values[_i].key), values[_i].shown);
}
END_TEST

/* Each is line 4 and on of a job. */
static const struct {
    const char *lines, *problem;
} faults[] = {
    { "timout = 5m", ":4: unknown key 'timout'; did you mean 'timeout'?" },
    { "workdir = /", ":4: unknown key 'workdir'; did you mean 'directory'?" },
    { "listen = 80", ":4: 'listen' belongs under [daemon]" },
    { "API_KEY=SECRET", ":4: unknown key 'API_KEY'; for a variable" },
    { "https://h.example/SECRET", ":4: unknown key; to continue" },
    { "Command = x", ":4: 'command' is repeated" },
    { "step = x", ":4: a job has a command or steps, not both" },
    { "--verbose", ":4: expected 'key = value'" },
    { "30 2 * * * curl http://h.example/SECRET", ":4: this looks like a crontab line" },
    { "user =", ":4: user: the value is missing" },
    { "user = # later", ":4: user: the value is missing" },
    { "user = “bob”", ":4: user: the value holds a curly quote" },
    { "nice\u00a0= 1", ":4: the line holds a no-break space" },
    { "on_failure = a \\\n; b", ":4: a continued line begins with ';'" },
    { "on_failure = rm -r /a/\\", ":4: the line ends in \\, but the file ends there" },
    { "timeout = 1h30", ":4: timeout: expected a duration such as 90s, 5m or 1h30m, not '1h30'" },
    { "timeout = 0", ":4: timeout: expected at least 1ms, or none" },
    { "timeout = https://h/SECRET", ":4: timeout: expected a duration" },
    { "kill_timeout = none", ":4: kill_timeout: expected a duration" },
    { "timezone = Europe/Berln", ":4: timezone: " },
    { "overlap = quue", ":4: overlap: unknown word 'quue'; did you mean 'queue'?" },
    { "overlap = forbid", ":4: overlap: expected skip, queue, replace or allow, not 'forbid'" },
    { "enabled = maybe", ":4: enabled: expected yes or no" },
    { "nice = 20", ":4: nice: expected a whole number from -20 to 19" },
    { "umask = 089", ":4: umask: expected an octal" },
    { "catch_up = none 1h", ":4: catch_up: expected none, or" },
    { "success_codes = 256", ":4: success_codes: expected exit codes" },
    { "success_codes = ,", ":4: success_codes: expected exit codes" },
    { "heartbeat_events = ,", ":4: heartbeat_events: expected start" },
    { "directory = ~/x", ":4: directory: expected a plain path" },
    { "lock = a b", ":4: lock: expected up to 48" },
    { "shell = bash -c", ":4: shell: leave out -c" },
    { "shell = none\non_failure = echo 'a", ":5: on_failure: a quote is left open" },
    { "env = SECRET", ":4: env: expected NAME=value" },
    { "heartbeat = h.example/SECRET", ":4: heartbeat: expected a URL that begins" },
    { "heartbeat = file:///SECRET", ":4: heartbeat: expected a URL that begins" },
    { "heartbeat = https://h.example:x/SECRET", ":4: heartbeat: the URL is not valid" },
    { "heartbeat = https://h.example/SECRET/{name}", ":4: heartbeat: expected a URL with no" },
    { "heartbeat = https://h/SECRET\nheartbeat = https://h/SECRET", ":5: heartbeat: this monitor" },
    { "heartbeat = none\nheartbeat = https://h/SECRET", ":4: heartbeat: none cannot stand" },
    { "heartbeat = auto", ":4: heartbeat: auto needs healthchecks_api_key" },
    { "heartbeat = https://h/${NOT_SET_HERE}", ":4: heartbeat: the variable NOT_SET_HERE is not" },
    { "heartbeat = https://h/${SECRET", ":4: heartbeat: expected a variable's name" },
    { "heartbeat_token = $SECRET", ":4: heartbeat_token: a variable needs braces" },
    { "heartbeat_token = Bearer SECRET", ":4: heartbeat_token: expected the token alone" },
    { "mail_to = -oQ/tmp", ":4: mail_to: expected plain addresses" },
    { "mail_to = a@b\rBcc: c@d", ":4: mail_to: expected plain addresses" },
    { "mail_to = a@b, |/bin/sh", ":4: mail_to: expected plain addresses" },
};

START_TEST(fault_is_named_and_stops_no_other_job) {
    const struct config *config =
        load_ini(textf("[b]\nschedule = @daily\ncommand = true\n%s\n", faults[_i].lines));
    scratch_write("jobs.d/b.ini", JOB);
    config = load_jobs(config);
    ASSERT_CONTAINS(problems_of(config), textf("error jobs.d/a.ini%s", faults[_i].problem));
    ASSERT_LACKS(problems_of(config), "SECRET");
    ck_assert_uint_eq(config->problem_count, 1);
    ck_assert_str_eq(names_of(config), "a");
    ck_assert_str_eq(faulty_of(config), "b");
}
END_TEST

/* Each comes before a good job in one file. */
static const struct {
    const char *text, *problem;
} broken[] = {
    { "user = x", ":1: a setting must stand below" },
    { "[b]", ":1: job 'b' has no schedule" },
    { "[b]\nschedule = @daily", ":1: job 'b' has no command" },
    { "[b\nschedule = @daily\ncommand = x", ":1: the section's name lacks its closing ]" },
    { "[b] x\nschedule = @daily\ncommand = x", ":1: only a comment may follow" },
    { "[b c]\nschedule = @daily\ncommand = x", ":1: a job's name is 1 to 48" },
    { "[]\nschedule = @daily\ncommand = x", ":1: a job's name is 1 to 48" },
    { "[a234567890123456789012345678901234567890123456789]", ":1: a job's name is 1 to 48" },
    { "[Defaults]\nuser = x", ":1: [Defaults] belongs in hbcron.conf" },
    { "[b]\nschedule = 61 * * * *\ncommand = x", ":2: schedule: " },
    { "[b]\nschedule = 0\u00a02 * * *\ncommand = x", ":2: schedule: the value holds a no-break" },
    { "[b]\nschedule = TZ=America/New_York */30 2 * 3 0#2\ncommand = x", ":2: schedule: it never" },
    { "[b]\nschedule = TZ=UTC @daily\ntimezone = Asia/Tokyo\ncommand = x",
      ":2: the schedule names" },
    { "[b]\nschedule = @daily\nshell = none\nstep = a\nstep = \"b", ":5: step: a quote is left" },
};

START_TEST(broken_section_spares_the_next) {
    const struct config *config = load_ini(textf("%s\n" JOB, broken[_i].text));
    ASSERT_CONTAINS(problems_of(config), textf("error jobs.d/a.ini%s", broken[_i].problem));
    ck_assert_str_eq(names_of(config), "a");
}
END_TEST

START_TEST(a_faulty_job_lends_no_options) {
    const struct config *config =
        load_ini("[b]\nschedule = @daily\ncommand = x\nuser = a\nuser = b\n" JOB "user = a\n");
    ck_assert_str_eq(shown(config, "user"), "'a'");
}
END_TEST

START_TEST(long_lines_are_whole_or_refused) {
    const struct config *config = load_ini(
        textf("#%0300d\n[a]\nschedule%300s= @daily\nstep = x%0100000d\nstep = y\n", 0, "", 0));
    ck_assert_str_eq(problems_of(config), "");
    ck_assert_uint_eq(strlen(job_step(config->jobs[0], 0)), 100001);
    ck_assert_str_eq(job_step(config->jobs[0], 1), "y");
    config = load_ini(textf(JOB "on_failure = %0128000d\n", 0));
    ASSERT_CONTAINS(problems_of(config), ":4: the line is longer than 128000 bytes");
    config = load_ini(textf(JOB "user%300sx = y\n", ""));
    ASSERT_CONTAINS(problems_of(config), ":4: unknown key");
}
END_TEST

START_TEST(equal_options_and_schedules_are_shared) {
    const struct config *config =
        load_ini(JOB "nice = 1\nuser = x\n"
                     "[b]\nUser = x\nschedule = @daily\nnice = 1\ncommand = other\n"
                     "[c]\nschedule = TZ=Asia/Tokyo @daily\ncommand = true\nnice = 1\nuser = x\n"
                     "[d]\nschedule = @daily\ncommand = true\nretries = 1\nuser = x\n");
    struct job *const *jobs = config->jobs;
    ck_assert_ptr_eq(jobs[0]->options, jobs[1]->options);
    ck_assert_ptr_eq(jobs[0]->schedule, jobs[1]->schedule);
    ck_assert_str_eq(zone_name(jobs[2]->options->zone), "Asia/Tokyo");
    ck_assert_int_eq(jobs[3]->options->nice, 0);
    ck_assert_ptr_eq(jobs[3]->options->zone, jobs[0]->options->zone);
    ck_assert_ptr_eq(config_find_job(config, "c"), jobs[2]);
    ck_assert_ptr_null(config_find_job(config, "e"));
}
END_TEST

static void assert_documented(const struct key_table *table, const char *file, const char *format) {
    const char *text = scratch_read(textf(SOURCE_ROOT "/%s", file));
    for (size_t i = 0; i < table->count; i++)
        ASSERT_CONTAINS(text, textf("%s%s ", format, table->keys[i].name));
}

START_TEST(every_key_is_in_the_manual) {
    assert_documented(&job_keys, "man/hbcron-job.5", "\n.It Ic ");
    assert_documented(&daemon_keys, "man/hbcron.conf.5", "\n.It Ic ");
    assert_documented(&daemon_keys, "etc/hbcron.conf", "\n#");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("ini");
    TCase *tcase = tcase_create("ini");
    ADD_TABLE_TEST(tcase, files_as_people_type_them, typed);
    ADD_TABLE_TEST(tcase, value_is_read, values);
    ADD_TABLE_TEST(tcase, fault_is_named_and_stops_no_other_job, faults);
    ADD_TABLE_TEST(tcase, broken_section_spares_the_next, broken);
    tcase_add_test(tcase, a_faulty_job_lends_no_options);
    tcase_add_test(tcase, long_lines_are_whole_or_refused);
    tcase_add_test(tcase, equal_options_and_schedules_are_shared);
    tcase_add_test(tcase, every_key_is_in_the_manual);
    suite_add_tcase(suite, tcase);
    return suite;
}

/* Each file of etc/examples does what its comments say. The programs that they call are stand-ins,
 * which note their arguments in the file `calls`. */
#include "base/duration.h"
#include "base/words.h"
#include "config/config.h"
#include "support/instance.h"
#include "support/receiver.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define EXAMPLES "'" SOURCE_ROOT "/etc/examples'"

/* Yields what a sed script makes of an example. */
static const char *edited(const char *name, const char *script) {
    scratch_write("script.sed", "%s\n", script);
    struct ran ran = shell("sed -E -f script.sed %s/%s", EXAMPLES, name);
    ASSERT_STATUS(ran, 0);
    return ran.out;
}

static void use_example(const char *name, const char *script) {
    scratch_write("jobs.d/example.ini", "%s", edited(name, script));
}

static void stand_in(const char *program, const char *then) {
    const char *path = textf("bin/%s", program);
    scratch_write(path, "#!/bin/sh\necho \"$*\" >> %s\n%s\n", scratch_path("calls"), then);
    ck_assert_int_eq(chmod(path, 0755), 0);
    setenv("PATH", textf("%s:%s", scratch_path("bin"), getenv("PATH")), 1);
}

static const struct job_options *loaded_options(void) {
    static struct config_sources sources = { .settings_file = "hbcron.conf" };
    strings_add(&sources.job_paths, xstrdup("jobs.d"));
    const struct config *config = keep(config_load(&sources, NULL));
    ck_assert_uint_eq(config->job_count, 1);
    return config->jobs[0]->options;
}

static const char *const job_files[] = { "certbot.ini", "laptop.ini", "laravel.ini", "restic.ini" };

START_TEST(it_is_valid_with_its_heartbeat_switched_on) {
    use_example(job_files[_i], "s/^# heartbeat/heartbeat/");
    ASSERT_CONTAINS(scratch_read("jobs.d/example.ini"), "\nheartbeat");
    struct ran ran = hbcron("check --json");
    ASSERT_STATUS(ran, 0);
    ck_assert_uint_eq(json_array_size(json_object_get(ran.json, "jobs")), 1);
}
END_TEST

START_TEST(restic_retries_from_the_step_that_failed) {
    scratch_write("env", "export RESTIC_REPOSITORY=/somewhere\n");
    stand_in("restic", "[ \"$RESTIC_REPOSITORY\" ] && [ \"$1 $HBCRON_ATTEMPT\" != 'forget 1' ]");
    use_example("restic.ini",
                textf("s|= /etc/restic/env|= %s|; /^retry_delay/s/5m/10ms/", scratch_path("env")));
    ASSERT_STATUS(hbcron("run restic"), 0);
    ck_assert_str_eq(shell("cut -d' ' -f1 calls").out, "backup\nforget\nforget\ncheck\n");
}
END_TEST

START_TEST(certbot_renews_within_its_half_day) {
    stand_in("certbot", "");
    use_example("certbot.ini", "");
    int64_t jitter_us = loaded_options()->jitter_us;
    ck_assert(jitter_us > 0 && jitter_us < 12 * HOUR_US);
    ASSERT_STATUS(hbcron("run certbot"), 0);
    ck_assert_str_eq(scratch_read("calls"), "renew --quiet --no-random-sleep-on-renew\n");
}
END_TEST

START_TEST(laravel_starts_beside_a_long_run) {
    stand_in("php", "until [ -e go ]; do sleep 0.05; done");
    use_example("laravel.ini", textf("/^user/d; s|/var/www/app|%s|; s/= [*] /= * * /", scratch()));
    struct instance *daemon = instance_start("daemon");
    ASSERT_CONTAINS(wait_for_lines("calls", 2), "artisan schedule:run\nartisan schedule:run\n");
    scratch_write("go", "\n");
    instance_wait(daemon, 2, "event=run.finished result=success");
    instance_stop(daemon);
}
END_TEST

START_TEST(the_laptop_catches_up_once_however_late) {
    stand_in("rsync", "");
    use_example("laptop.ini", "");
    struct catch_up catch_up = loaded_options()->catch_up;
    ck_assert(catch_up.mode == CATCH_UP_LATEST && catch_up.max_age_us == NEVER);
    ASSERT_STATUS(hbcron("'HOME=/home/a b' run documents"), 0);
    ck_assert_str_eq(scratch_read("calls"), "-a /home/a b/Documents/ nas:documents/\n");
}
END_TEST

/* sed scripts that find the parts of each. The Containerfile has no jobs, and borrows them. */
static const struct {
    const char *file, *arguments, *grace_seconds;
} containers[] = {
    { "Containerfile", "/^CMD /!d; s/^CMD //", "s/.*run .*--stop-timeout ([0-9]+).*/\\1/p; d" },
    { "kubernetes.yaml", "/args:/,/]/!d; s/args://", "s/.*GracePeriodSeconds: //p; d" },
};

/* The container's arguments as a shell line, with its paths and port moved to the test's. */
static const char *container_line(int row, int64_t *ret_shutdown_us) {
    const char *script = textf("%s; s|\"/|\"./|g; s/0.0.0.0:[0-9]+/127.0.0.1:%d/",
                               containers[row].arguments, free_port());
    json_t *arguments = keep(json_loads(edited(containers[row].file, script), 0, NULL)), *argument;
    struct buffer line = { 0 };
    size_t i;
    json_array_foreach(arguments, i, argument) {
        words_add_quoted(&line, json_string_value(argument));
        buffer_add_text(&line, " ");
        if (strcmp(json_string_value(argument), "--shutdown-timeout") == 0)
            duration_parse(json_string_value(json_array_get(arguments, i + 1)), ret_shutdown_us);
    }
    return keep(buffer_take(&line));
}

START_TEST(a_container_runs_its_jobs_and_has_time_to_stop) {
    int64_t shutdown_us = NEVER;
    const char *line = container_line(_i, &shutdown_us);
    long grace = strtol(edited(containers[_i].file, containers[_i].grace_seconds), NULL, 10);
    /* kill_timeout, and then the last pings. */
    ck_assert_int_gt(grace * SECOND_US, time_after(shutdown_us, (10 + 5) * SECOND_US));

    scratch_write("jobs/jobs.ini", "%s",
                  edited("kubernetes.yaml", "/jobs.ini:/,/^---/!d; /^    /!d; s/0 6 /* * * /"));
    struct receiver *monitor = receiver_start();
    struct instance *daemon =
        instance_start("REPORT_HEARTBEAT=%s/report %s", receiver_url(monitor), line);
    instance_wait(daemon, 1, "job=report 'line~the report for 2'");
    receiver_wait(monitor, 2, "/report");
    instance_stop(daemon);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("examples");
    TCase *tcase = tcase_create("examples");
    ADD_TABLE_TEST(tcase, it_is_valid_with_its_heartbeat_switched_on, job_files);
    tcase_add_test(tcase, restic_retries_from_the_step_that_failed);
    tcase_add_test(tcase, certbot_renews_within_its_half_day);
    tcase_add_test(tcase, laravel_starts_beside_a_long_run);
    tcase_add_test(tcase, the_laptop_catches_up_once_however_late);
    ADD_TABLE_TEST(tcase, a_container_runs_its_jobs_and_has_time_to_stop, containers);
    suite_add_tcase(suite, tcase);
    return suite;
}

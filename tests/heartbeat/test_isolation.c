/* What heartbeats cost the loop, and one another. In this process, every name lookup hangs. */
#include "heartbeat/heartbeat.h"
#include "heartbeat/samples.h"
#include "support/receiver.h"

#include <glob.h>
#include <netdb.h>
#include <signal.h>
#include <stdatomic.h>

enum {
    HUNG = 100,
};

static sd_event *loop;
static struct heartbeat *heartbeat;
static struct settings settings = { .node_name = (char[]){ "web" } };
static atomic_size_t lookups;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int getaddrinfo(UNUSED const char *name, UNUSED const char *service, const struct addrinfo *hints,
                UNUSED struct addrinfo **ret) {
    lookups += hints->ai_family != AF_INET6; /* a newer libcurl asks for each family apart */
    for (;;)
        pause();
}

static void save(UNUSED void *context, UNUSED int64_t serial, UNUSED const char *job,
                 UNUSED const char *row) {
}

static void drop(UNUSED void *context, UNUSED int64_t serial) {
}

static void set_up(void) {
    (void) signal(SIGPIPE, SIG_IGN);
    ck_assert_int_eq(sd_event_new(&loop), 0);
    heartbeat = heartbeat_new(loop, &(struct heartbeat_callbacks){ save, drop, NULL });
    heartbeat_configure(heartbeat, &settings, NULL, 0, true, NULL);
}

static struct job *job_with(const char *url) {
    struct job_options *options = job_options_new();
    if (url)
        strings_add(&options->heartbeats, xstrdup(url));
    return sample_job("@manual", "UTC", options);
}

static void report_failure(const char *url) {
    CLEANUP(job_unrefp) struct job *job = job_with(url);
    struct run_record run = { .job = "backup", .result = RESULT_FAILURE };
    heartbeat_report(heartbeat, &(struct event){ .kind = EVENT_FINISHED, .run = &run, .job = job });
    heartbeat_release(heartbeat);
}

/* Runs the loop until it has nothing to do at once, and yields the pings left. */
static size_t turn(void) {
    while (sd_event_run(loop, 0) > 0)
        continue;
    return heartbeat_outbox_status(heartbeat).depth;
}

static size_t count_descriptors(void) {
    glob_t found;
    ck_assert_int_eq(glob("/proc/self/fd/*", 0, NULL, &found), 0);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

START_TEST(no_heartbeat_costs_nothing) {
    size_t descriptors = count_descriptors();
    report_failure(NULL);
    ck_assert_int_eq(sd_event_run(loop, 0), 0);
    ck_assert_uint_eq(count_descriptors(), descriptors);
    heartbeat_free(heartbeat);
}
END_TEST

START_TEST(sleeps_once_all_is_sent) {
    report_failure(receiver_url(receiver_start()));
    WAIT_UNTIL(turn() == 0);
    ck_assert_int_eq(sd_event_run(loop, SECOND_US / 2), 0);
    heartbeat_free(heartbeat);
}
END_TEST

/* The hung pings are all still in flight, on their first try, when the healthy one arrives. */
START_TEST(hung_monitors_hold_up_no_other) {
    struct receiver *hung = receiver_start(), *healthy = _i == 0 ? hung : receiver_start();
    receiver_script(hung, (struct scripted){ .target = "/hung", .stall = true });
    for (int i = 0; i < HUNG; i++)
        report_failure(textf("%s/hung/%d", receiver_url(hung), i));
    report_failure(textf("%s/well", receiver_url(healthy)));
    WAIT_UNTIL(turn() == HUNG && receiver_count(hung, "/hung") == HUNG);
    ck_assert_uint_eq(receiver_count(healthy, "/well"), 1);

    receiver_forget_script(hung);
    WAIT_UNTIL(turn() == 0);
    ck_assert_uint_eq(receiver_count(hung, "/hung"), HUNG);
    heartbeat_free(heartbeat);
}
END_TEST

START_TEST(hung_lookups_hold_up_nothing) {
    struct receiver *healthy = receiver_start();
    size_t descriptors = count_descriptors();
    for (int i = 0; i < HUNG; i++)
        report_failure(textf("http://host%d.invalid/", i));
    report_failure(receiver_url(healthy));
    WAIT_UNTIL(turn() == HUNG && lookups >= HUNG);
    ck_assert_uint_eq(lookups, HUNG);

    for (int i = HUNG; i < 1000; i++)
        report_failure(textf("http://host%d.invalid/", i));
    ck_assert_uint_eq(turn(), 1000);
    ck_assert_uint_le(count_descriptors() - descriptors, 256);
    heartbeat_free(heartbeat);
}
END_TEST

START_TEST(gatus_needs_a_token) {
    CLEANUP(job_unrefp)
    struct job *job = job_with("http://a.invalid/api/v1/endpoints/s3cret/external");
    struct cause cause;
    ck_assert_int_lt(heartbeat_check_job(job, &settings, &cause), 0);
    ck_assert_str_eq(cause.text, "the gatus monitor at http://a.invalid needs heartbeat_token");
    job->options->heartbeat_token = xstrdup("token");
    ck_assert_int_eq(heartbeat_check_job(job, &settings, &cause), 0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("isolation");
    TCase *tcase = tcase_create("isolation");
    tcase_add_checked_fixture(tcase, set_up, NULL);
    tcase_add_test(tcase, no_heartbeat_costs_nothing);
    tcase_add_test(tcase, sleeps_once_all_is_sent);
    tcase_add_loop_test(tcase, hung_monitors_hold_up_no_other, 0, 2);
    tcase_add_test(tcase, hung_lookups_hold_up_nothing);
    tcase_add_test(tcase, gatus_needs_a_token);
    suite_add_tcase(suite, tcase);
    return suite;
}

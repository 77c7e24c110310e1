/* Requests and replies that the network loses or holds back. */
#include "cluster/fleet.h"
#include "cluster/relay.h"

/* Only a has the job, so that the claim which meets the mishap is one that wins. */
#define CLAIM "\"kind\":\"begin\",\"job\":\"lone\""
#define RESULT "\"kind\":\"continue\",\"job\":\"lone\""

static const struct {
    enum mishap mishap;
    const char *request;
} mishaps[] = {
    { LOSE_REPLY, CLAIM },
    { LOSE_REPLY, RESULT },
    { HOLD_REQUEST, CLAIM },
    { HOLD_REQUEST, RESULT },
};

static void wait_for_successes(size_t more) {
    const char *success = "job=lone result=success";
    instance_wait(host('a'), instance_count(host('a'), "%s", success) + more, "%s", success);
}

START_TEST(a_write_counts_once_whatever_befalls_it) {
    SKIP_UNLESS_POSTGRES();
    struct relay *link = relay_start(fleet_prepare());
    scratch_write("a.d/lone.ini", "[lone]\nschedule = @every 1s\ncatch_up = all\noverlap = allow\n"
                                  "command = echo $HBCRON_SCHEDULED_EPOCH >> lone.ran\n");
    host_start('a', (struct host_setup){ .port = relay_port(link), .lease = "12s" });
    host_start('b', (struct host_setup){ 0 });
    host_start('c', (struct host_setup){ 0 });
    wait_for_successes(1);

    relay_cause(link, mishaps[_i].mishap, mishaps[_i].request);
    instance_wait(host('a'), 1, "event=cluster.failed msg~'in time'");
    instance_wait(host('a'), 2, "event=cluster.connected");
    if (mishaps[_i].mishap == HOLD_REQUEST)
        relay_release(link);
    wait_for_successes(3);
    fleet_audit();
    fleet_audit_job("lone");
    ck_assert_uint_eq(fleet_count("event=run.abandoned"), 0);
    ck_assert_uint_eq(fleet_count("result=interrupted"), 0);
    ck_assert_uint_eq(fleet_count("job=lone result=missed"), 0);
    ck_assert_int_eq(sql_number("SELECT count(*) FROM hbcron_unfinished WHERE is_active"), 0);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("replies");
    ADD_TABLE_TEST(tests, a_write_counts_once_whatever_befalls_it, mishaps);
    Suite *suite = suite_create("cluster: replies");
    suite_add_tcase(suite, tests);
    return suite;
}

/* Children that are started together. */
#include "process/rig.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    CROWD = 70, /* several batches, the last of them not full */
};

/* Of three in a row, one borrows our memory, one is forked and one cannot be prepared. */
START_TEST(each_has_its_own_session_pipes_and_fate) {
    (void) scratch();
    rig_start();
    struct job_options kinds[3] = { *rig.options, *rig.options, *rig.options };
    kinds[1].directory = scratch_path(".");
    kinds[2].shell = (struct strings){ 0 };
    const size_t before = open_descriptors();
    struct spawn_request requests[CROWD];
    for (size_t i = 0; i < CROWD; i++) {
        requests[i] = rig_request(i % 3 == 2 ? "echo 'open"
                                             : "echo $HBCRON_RUN_ID $$; exec >&2; ls /proc/$$/fd");
        requests[i].options = &kinds[i % 3];
    }
    rig_submit_all(requests, CROWD);

    for (size_t i = 0; i < CROWD; i++) {
        const struct watched *child = rig_finish(rig_watch(&requests[i].tag));
        if (i % 3 == 2) {
            ck_assert_int_eq(child->session.leader, 0);
            ck_assert_str_eq(child->exit.error, "a quote in the command is not closed");
            continue;
        }
        const char *own =
            textf("%s %d\n", SD_ID128_TO_UUID_STRING(child->tag.run_id), child->session.leader);
        ck_assert_int_eq(child->exit.exit_code, 0);
        ck_assert_str_eq(text_of(&child->output[STREAM_STDOUT]), own);
        ck_assert_str_eq(text_of(&child->output[STREAM_STDERR]), "0\n1\n2\n");
    }
    TURN_UNTIL(open_descriptors() == before);
}
END_TEST

START_TEST(all_that_a_low_descriptor_limit_has_room_for_start_at_once) {
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }), 0);
    (void) scratch();
    rig_start();
    while (open_descriptors() < 30) /* about what the daemon has open */
        ck_assert_int_ge(dup(STDERR_FILENO), 0);
    const size_t count = processes_capacity(rig.processes);
    ck_assert_uint_eq(count, 10);
    struct spawn_request requests[CROWD];
    for (size_t i = 0; i < count; i++)
        requests[i] = rig_request("true");
    rig_submit_all(requests, count);
    for (size_t i = 0; i < count; i++)
        ck_assert_int_eq(rig_finish(rig_watch(&requests[i].tag))->exit.exit_code, 0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("process/batch");
    TCase *tests = tcase_create("batch");
    tcase_add_test(tests, each_has_its_own_session_pipes_and_fate);
    tcase_add_test(tests, all_that_a_low_descriptor_limit_has_room_for_start_at_once);
    suite_add_tcase(suite, tests);
    return suite;
}

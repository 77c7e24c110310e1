#include "process/output.h"
#include "process/rig.h"

#include <string.h>
#include <sys/resource.h>

#define AWAIT_GO "until [ -e go ]; do sleep 0.01; done; "

static const struct {
    const char *command, *lines;
} writers[] = {
    { "true", "" },
    { "echo", "\n" },
    { "printf 'a\\n\\nb\\n'", "a\n\nb\n" },
    { "printf 'a\\nunfinished'", "a\nunfinished\n" },
    { "printf a; sleep 0.02; printf 'b\\nc'; sleep 0.02; echo", "ab\nc\n" },
    { "printf out; sleep 0.02; echo err >&2; sleep 0.02; echo put", NULL },
};

START_TEST(lines_are_whole) {
    const char *lines = text_of(&rig_run(writers[_i].command)->lines);
    if (writers[_i].lines)
        ck_assert_str_eq(lines, writers[_i].lines);
    else
        ck_assert(strcmp(lines, "err\noutput\n") == 0 || strcmp(lines, "output\nerr\n") == 0);
}
END_TEST

START_TEST(an_overlong_line_is_cut_between_characters) {
    const int most = OUTPUT_LINE_MAX_BYTES;
    const char *lines = text_of(&rig_run(textf("printf '%%%ds\\n%%%ds\xe2\x82\xac\\n%%%ds' a b c",
                                               most, most - 1, 2 * most))
                                     ->lines);
    const char *want =
        textf("%*s\n%*s\n\xe2\x82\xac\n%*s\n%*s\n", most, "a", most - 1, "b", most, "", most, "c");
    ck_assert_int_eq(strcmp(lines, want), 0);
}
END_TEST

START_TEST(all_output_comes_before_the_exit) {
    const struct watched *child = rig_run("seq 100000");
    ck_assert_uint_eq(child->output_size, 588895);
    ck_assert_int_eq(strcmp(text_of(&child->lines), text_of(&child->output[0])), 0);
}
END_TEST

START_TEST(the_background_lives_on_and_is_still_read) {
    rig_start();
    const size_t before = open_descriptors();
    const struct watched *child = rig_run("printf now; (" AWAIT_GO "echo later) &");
    ck_assert_str_eq(text_of(&child->lines), "now\n");
    scratch_write("go", "\n");
    TURN_UNTIL(open_descriptors() == before);
    ck_assert_str_eq(text_of(&child->lines), "now\nlater\n");
}
END_TEST

START_TEST(holding_stalls_only_those_that_log) {
    rig_start();
    processes_set_lag(rig.processes, LOG_FAR_BEHIND);
    struct watched *loud = rig_spawn("head -c 3000000 /dev/zero");
    struct spawn_request request = rig_request("head -c 3000000 /dev/zero");
    request.tag.logs_output = false;
    const struct watched *quiet = rig_finish(rig_submit(&request));
    ck_assert_uint_eq(quiet->output_size, 3000000);
    ck_assert_uint_eq(quiet->lines.size, 0);
    ck_assert_str_eq(text_of(&rig_run("echo brief")->lines), "brief\n");
    ck_assert_uint_eq(loud->output_size, 0);
    processes_set_lag(rig.processes, LOG_KEEPING_UP);
    ck_assert_uint_eq(rig_finish(loud)->output_size, 3000000);
}
END_TEST

START_TEST(floods_starve_nobody) {
    for (int i = 0; i < 3; i++)
        rig_spawn("exec yes");
    ck_assert_int_eq(rig_run("yes & sleep 0.02")->exit.exit_code, 0);
    const struct watched *modest = rig_spawn("echo heard; exec sleep 60");
    TURN_UNTIL(modest->lines.size > 0);
    for (size_t i = 0; i < rig.count; i++) {
        TURN_UNTIL(rig.watched[i] == modest || rig.watched[i]->output_size > 1000000);
        processes_stop(rig.processes, rig.watched[i]->tag.run_id, NEVER);
        rig_finish(rig.watched[i]);
    }
    ck_assert_str_eq(text_of(&modest->lines), "heard\n");
}
END_TEST

START_TEST(leftovers_leave_room_for_every_child) {
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }), 0);
    ck_assert(freopen(scratch_path("rig.log"), "w", stderr));
    for (int i = 0; i < 40; i++)
        ck_assert_int_eq(rig_run("sleep 60 &")->exit.exit_code, 0);
    for (uint32_t i = 0; i < processes_capacity(rig.processes); i++)
        ck_assert_int_gt(rig_spawn("exec sleep 60")->session.leader, 0);
    fflush(stderr);
    ASSERT_CONTAINS(scratch_read("rig.log"), "closing a pipe");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("process/output");
    TCase *tests = tcase_create("output");
    ADD_TABLE_TEST(tests, lines_are_whole, writers);
    tcase_add_test(tests, an_overlong_line_is_cut_between_characters);
    tcase_add_test(tests, all_output_comes_before_the_exit);
    tcase_add_test(tests, the_background_lives_on_and_is_still_read);
    tcase_add_test(tests, holding_stalls_only_those_that_log);
    tcase_add_test(tests, floods_starve_nobody);
    tcase_add_test(tests, leftovers_leave_room_for_every_child);
    suite_add_tcase(suite, tests);
    return suite;
}

/* A test hands its children over and executes this program again, which then plays the successor:
 * it prints how each child ended, and fails unless that is what the test expected. */
#include "process/rig.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define AWAIT_GO "until [ -e go ]; do sleep 0.01; done; "

static char *describe(const struct watched *child) {
    const struct child_exit *exit = &child->exit;
    return textf("%d %d%s%s [%s] %s", exit->exit_code, exit->signal,
                 exit->timed_out ? " timed out" : "", exit->stopped ? " stopped" : "", exit->error,
                 text_of(&child->lines));
}

static struct spawn_request the_request(const char *command) {
    rig_start();
    return (struct spawn_request){
        .tag = { .run_id.bytes = { 1 }, .job = "test", .logs_output = true },
        .options = rig.options,
        .command = command,
        .timeout_us = NEVER,
    };
}

/* Before main, so that the pid stays. Check is not there to assert with. */
__attribute__((constructor)) static void succeed(void) {
    if (!getenv("HANDED"))
        return;
    const struct spawn_request request = the_request(getenv("THEN"));
    struct cause cause;
    json_t *handed = json_loads(getenv("HANDED"), 0, NULL);
    if (processes_take_over(rig.processes, handed, &cause) < 0 || creat("go", 0600) < 0)
        abort();
    json_decref(handed);
    if (request.command)
        processes_spawn(rig.processes, &request, 1, &(struct session){ 0 });
    TURN_UNTIL(processes_count(rig.processes) == 0 && !has_children() &&
               sd_event_run(rig.loop, 0) == 0);
    const char *got = describe(rig_watch(&request.tag)), *want = must(getenv("WANT"));
    if (strcmp(got, want) != 0)
        fprintf(stderr, "the successor saw: %s\n", got);
    exit(strcmp(got, want) != 0);
}

static void hand_over(void) {
    json_t *handed = processes_hand_over(rig.processes);
    setenv("HANDED", keep(json_dumps(handed, 0)), 1);
    json_decref(handed);
}

static void become_successor(const char *want) {
    (void) scratch();
    if (!getenv("HANDED"))
        hand_over();
    setenv("WANT", want, 1);
    execl("/proc/self/exe", "successor", NULL);
    ck_abort_msg("cannot execute");
}

static struct watched *start(const char *command, int64_t timeout_us) {
    struct spawn_request request = the_request(command);
    request.timeout_us = timeout_us;
    return rig_submit(&request);
}

START_TEST(output_and_a_partial_line_cross) {
    const struct watched *child =
        start("printf 'old\\nhalf\\377%%'; " AWAIT_GO "echo ' new'; exit 3", NEVER);
    TURN_UNTIL(child->output_size == 10);
    become_successor("3 0 [] half\377% new\n");
}
END_TEST

START_TEST(an_exit_during_the_exec_is_not_lost) {
    const struct watched *child =
        start("until [ -e now ]; do sleep 0.01; done; echo last; exit 4", NEVER);
    hand_over();
    scratch_write("now", "\n");
    WAIT_UNTIL(pid_is_gone(child->session.leader));
    become_successor("4 0 [] last\n");
}
END_TEST

START_TEST(the_timeout_crosses) {
    start("exec sleep 60", 50 * MILLISECOND_US);
    become_successor("-1 15 timed out stopped [] ");
}
END_TEST

START_TEST(a_stop_and_its_members_cross) {
    const struct watched *child =
        start("env -i setsid sh -c 'trap \"\" TERM; echo $$ > pid; exec sleep 60' & wait", NEVER);
    wait_for_pid("pid");
    processes_stop(rig.processes, child->tag.run_id, NEVER);
    TURN_UNTIL(kill(child->session.leader, 0) < 0);
    processes_stop(rig.processes, child->tag.run_id, 50 * MILLISECOND_US);
    become_successor("-1 15 stopped [] "); /* which waits until the member lets go of the pipes */
}
END_TEST

START_TEST(a_failed_start_crosses) {
    rig_use_shell("");
    if (_i == 1)
        rig.options->directory = xstrdup("/");
    start("/missing", NEVER);
    become_successor("-1 0 [execve /missing: No such file or directory] ");
}
END_TEST

START_TEST(a_leftover_crosses) {
    rig_finish(start("(" AWAIT_GO "echo later) &", NEVER));
    become_successor("0 0 [] later\n");
}
END_TEST

START_TEST(a_stop_of_survivors_crosses) {
    const struct spawn_request request = the_request(NULL);
    struct session session = rig_run("env -i sleep 60 & exit")->session;
    processes_stop_survivors(rig.processes, &request.tag, &session, NEVER);
    become_successor("-1 0 stopped [] ");
}
END_TEST

START_TEST(new_children_start_as_before) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 100, limit.rlim_max });
    setenv("SECRET", "leaked", 1);
    rig_start();
    CLEANUP(strings_free) struct strings hidden = { 0 };
    strings_add(&hidden, xstrdup("SECRET"));
    processes_hide_variables(rig.processes, &hidden);
    setenv("THEN", "ulimit -n; ls /proc/$$/fd; echo $SECRET", 1);
    become_successor("0 0 [] 100\n0\n1\n2\n\n");
}
END_TEST

START_TEST(all_goes_on_if_exec_fails) {
    struct watched *child = start("printf half; " AWAIT_GO "echo ' whole'", NEVER);
    TURN_UNTIL(child->output_size > 0);
    json_decref(processes_hand_over(rig.processes));
    ck_assert_str_eq(rig_output("ls /proc/$$/fd; : > go"), "0\n1\n2\n");
    ck_assert_str_eq(describe(rig_finish(child)), "0 0 [] half whole\n");
}
END_TEST

START_TEST(nonsense_is_refused) {
    rig_start();
    json_t *handed = json_loads("{\"children\": [{}, 1], \"outputs\": [{\"fd\": 999}]}", 0, NULL);
    struct cause cause;
    ck_assert_int_lt(processes_take_over(rig.processes, handed, &cause), 0);
    json_decref(handed);
    ck_assert_uint_eq(processes_count(rig.processes), 0);
    ck_assert_str_eq(rig_output("echo fine"), "fine\n");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("process/hand_over");
    TCase *tests = tcase_create("hand_over");
    tcase_add_test(tests, output_and_a_partial_line_cross);
    tcase_add_test(tests, an_exit_during_the_exec_is_not_lost);
    tcase_add_test(tests, the_timeout_crosses);
    tcase_add_test(tests, a_stop_and_its_members_cross);
    tcase_add_loop_test(tests, a_failed_start_crosses, 0, 2);
    tcase_add_test(tests, a_leftover_crosses);
    tcase_add_test(tests, a_stop_of_survivors_crosses);
    tcase_add_test(tests, new_children_start_as_before);
    tcase_add_test(tests, all_goes_on_if_exec_fails);
    tcase_add_test(tests, nonsense_is_refused);
    suite_add_tcase(suite, tests);
    return suite;
}

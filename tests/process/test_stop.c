#include "process/rig.h"

#include <signal.h>

#define GRACE_US (30 * MILLISECOND_US)
/* Commands that write their pid to a file and stay. */
#define STAYS(file) "sh -c 'echo $$ > " file "; exec sleep 60'"
#define STUBBORN(file) "sh -c 'trap \"\" TERM; echo $$ > " file "; exec sleep 60'"

static struct watched *stop(struct watched *child, int64_t grace_us) {
    processes_stop(rig.processes, child->tag.run_id, grace_us);
    return rig_finish(child);
}

static const struct {
    const char *command;
    bool needs_kill;
} trees[] = {
    { STAYS("pid"), false },
    { STUBBORN("pid"), true },
    { "sh -c 'trap exit TERM; (sleep 0.01; echo $$ > pid) & kill -STOP $$; sleep 60'", false },
    /* Known by the session alone, by ancestry alone, by the run id alone. */
    { "(env -i " STAYS("pid") " &); sleep 60", false },
    { "env -i setsid " STAYS("pid") " & wait", false },
    { "(setsid " STAYS("pid") " &); sleep 60", false },
    { "(setsid " STUBBORN("pid") " &); sleep 60", true },
    /* Its parent dies of TERM, and then only our memory of it is left. */
    { "env -i setsid " STUBBORN("pid") " & wait", true },
    /* The child of one that is known by the run id. */
    { "(setsid sh -c 'env -i setsid sleep 60 & echo $! > pid; wait' &); sleep 60", false },
    /* Born after TERM. */
    { "trap 'setsid sleep 60 & echo $! > pid; exit' TERM; echo $$ > pid; sleep 60 & wait", true },
    { "cp /bin/sh 'a) Z 1 ('; setsid './a) Z 1 (' -c 'echo $$ > pid; sleep 60' & wait", false },
};

START_TEST(the_whole_tree_is_gone_by_on_exit) {
    const struct watched *bystander = rig_spawn("(setsid " STAYS("other") " &); sleep 60");
    struct watched *child = rig_spawn(trees[_i].command);
    const pid_t other = wait_for_pid("other"), first = wait_for_pid("pid");
    processes_stop(rig.processes, child->tag.run_id, NEVER);
    if (trees[_i].needs_kill) {
        TURN_UNTIL(pid_is_gone(child->session.leader) || first == child->session.leader);
        processes_stop(rig.processes, child->tag.run_id, GRACE_US);
    }
    ck_assert(rig_finish(child)->exit.stopped && !child->exit.timed_out);
    ck_assert(pid_is_gone(first) && pid_is_gone(wait_for_pid("pid")));
    ck_assert(!bystander->ended && !pid_is_gone(other));
}
END_TEST

START_TEST(a_timeout_waits_out_the_grace_and_is_never_a_clean_exit) {
    struct spawn_request request =
        rig_request("trap '' TERM; sleep 60 & trap 'exit 0' TERM; : > ready; wait");
    request.timeout_us = 50 * MILLISECOND_US;
    rig.options->kill_timeout_us = 100 * MILLISECOND_US;
    struct watched *child = rig_submit(&request);
    wait_for_file("ready");
    const struct child_exit *exit = &rig_finish(child)->exit;
    ck_assert(exit->timed_out && exit->stopped);
    ck_assert_int_eq(exit->exit_code, 0);
    ck_assert_int_ge(exit->duration_us, 150 * MILLISECOND_US);
}
END_TEST

START_TEST(term_comes_once_and_cleaning_up_may_take_the_grace) {
    struct watched *child = rig_spawn("sh -c 'trap \"sleep 0.1 && echo cleaned; exit\" TERM; "
                                      ": > ready; while :; do :; done'; true");
    wait_for_file("ready");
    ck_assert_str_eq(text_of(&stop(child, NEVER)->lines), "cleaned\n");
    ck_assert_int_eq(child->exit.signal, SIGTERM);
}
END_TEST

START_TEST(asking_again_cannot_delay) {
    struct watched *child = rig_spawn("exec " STUBBORN("pid"));
    wait_for_pid("pid");
    processes_stop(rig.processes, child->tag.run_id, GRACE_US);
    TURN_UNTIL((processes_stop(rig.processes, child->tag.run_id, NEVER), child->ended));
    ck_assert_int_eq(child->exit.signal, SIGKILL);
}
END_TEST

START_TEST(one_that_had_exited_is_not_stopped) {
    struct spawn_request request = rig_request(STAYS("pid") " & exit 0");
    request.timeout_us = _i == 0 ? 1 : NEVER;
    struct watched *child = rig_submit(&request);
    WAIT_UNTIL(pid_is_gone(child->session.leader));
    stop(child, 0);
    ck_assert(child->exit.exit_code == 0 && !child->exit.stopped && !child->exit.timed_out);
    ck_assert(!pid_is_gone(wait_for_pid("pid")));
}
END_TEST

START_TEST(a_forked_child_can_be_stopped_at_birth) {
    rig_start();
    rig.options->directory = xstrdup("/");
    for (int i = 0; i < 20; i++)
        ck_assert_int_eq(stop(rig_spawn("exec sleep 60"), NEVER)->exit.signal, SIGTERM);
}
END_TEST

START_TEST(stopping_one_role_spares_the_other) {
    struct spawn_request request = rig_request("(setsid " STAYS("step") " &); sleep 60");
    struct watched *step = rig_submit(&request);
    request.tag.role = CHILD_HOOK;
    request.command = "(setsid " STAYS("hook") " &); sleep 60";
    struct watched *hook = rig_submit(&request);
    const pid_t of_step = wait_for_pid("step"), of_hook = wait_for_pid("hook");
    if (_i == 0) {
        stop(step, NEVER);
    } else {
        processes_stop_followers(rig.processes);
        rig_finish(hook);
    }
    ck_assert(step->ended == (_i == 0) && pid_is_gone(of_step) == (_i == 0));
    ck_assert(hook->ended == (_i == 1) && pid_is_gone(of_hook) == (_i == 1));
}
END_TEST

START_TEST(a_hooks_timeout_spares_what_the_step_left) {
    struct spawn_request request = rig_request("setsid " STAYS("step") " &");
    rig_finish(rig_submit(&request));
    const pid_t left = wait_for_pid("step");
    request.tag.role = CHILD_HOOK;
    request.command = "sleep 60";
    request.timeout_us = GRACE_US;
    ck_assert(rig_finish(rig_submit(&request))->exit.timed_out);
    ck_assert(!pid_is_gone(left));
}
END_TEST

START_TEST(many_time_out_together) {
    for (int i = 0; i < 200; i++) {
        struct spawn_request request = rig_request("exec sleep 60");
        request.timeout_us = GRACE_US;
        rig_submit(&request);
    }
    for (size_t i = 0; i < rig.count; i++)
        ck_assert_int_eq(rig_finish(rig.watched[i])->exit.signal, SIGTERM);
}
END_TEST

/* What each process does every millisecond. */
static const char *const bombs[] = {
    "fork", "fork || setsid", "fork && exit", /* one process that keeps changing its pid */
};

START_TEST(a_fork_bomb_is_ended) {
    SKIP_UNLESS_ROOT(); /* for a user of its own, whose process limit holds it */
    SKIP_UNLESS(access("/usr/bin/perl", X_OK) == 0, "perl");
    rig_start();
    rig.options->user = xasprintf("%d", 100000 + getpid());
    rig.options->nice = 19;
    struct watched *child =
        rig_spawn(textf("prlimit --nproc=30 perl -MPOSIX -e '$SIG{TERM} = q(IGNORE); "
                        "syswrite STDOUT, qq(ready\\n); $end = time + 40; "
                        "while (time < $end) { %s; select undef, undef, undef, 0.001 }' & sleep 60",
                        bombs[_i]));
    TURN_UNTIL(child->lines.size > 0);
    const size_t with_pipes = open_descriptors();
    stop(child, 100 * MILLISECOND_US);
    ck_assert_str_eq(text_of(&child->lines), "ready\n");
    ck_assert_uint_eq(open_descriptors(), with_pipes - 2); /* so nobody is left to hold them */
}
END_TEST

/* Starts a run and forgets it, as a daemon that died would have. */
static struct watched *abandon(const char *command) {
    struct watched *child = rig_spawn(command);
    processes_free(rig.processes);
    rig.loop = sd_event_unref(rig.loop);
    job_options_unref(rig.options);
    rig_start();
    return child;
}

enum {
    AS_RECORDED,
    OTHER_BOOT,
    NO_LEADER,
    RECYCLED_LEADER,
    RECORDS
};

START_TEST(survivors_are_known_by_run_id_and_true_session) {
    struct watched *child =
        abandon("(setsid " STUBBORN("marked") " &); exec env -i " STAYS("leader"));
    const pid_t marked = wait_for_pid("marked"), leader = wait_for_pid("leader");
    if (_i == OTHER_BOOT)
        child->session.boot_id.bytes[0] ^= 1;
    if (_i == NO_LEADER)
        child->session.leader = 0;
    if (_i == RECYCLED_LEADER)
        child->session.started_us -= 10 * SECOND_US;
    const struct watched *bystander = rig_spawn("sleep 60");
    processes_stop_survivors(rig.processes, &child->tag, &child->session, GRACE_US);
    ck_assert(rig_finish(child)->exit.stopped);
    ck_assert(child->exit.exit_code == -1 && child->exit.signal == 0);
    ck_assert(pid_is_gone(marked) && !bystander->ended);
    ck_assert_int_eq(pid_is_gone(leader), _i == AS_RECORDED);
}
END_TEST

START_TEST(a_session_without_its_leader_is_known_by_a_marked_member) {
    struct watched *child = abandon(STAYS("marked") " & env -i " STAYS("bare") " &");
    const pid_t marked = wait_for_pid("marked"), bare = wait_for_pid("bare");
    child->session.started_us -= 10 * SECOND_US;
    processes_stop_survivors(rig.processes, &child->tag, &child->session, NEVER);
    rig_finish(child);
    ck_assert(pid_is_gone(marked) && pid_is_gone(bare));
}
END_TEST

START_TEST(a_recycled_number_never_makes_a_new_run_a_survivor) {
    const struct watched *living = rig_spawn("sleep 60");
    const struct child_tag tag = rig_request(NULL).tag;
    processes_stop_survivors(rig.processes, &tag, &living->session, 0);
    ck_assert(!rig_finish(rig_watch(&tag))->exit.stopped);
    ck_assert(!pid_is_gone(living->session.leader));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("process/stop");
    TCase *tests = tcase_create("stop");
    ADD_TABLE_TEST(tests, the_whole_tree_is_gone_by_on_exit, trees);
    tcase_add_test(tests, a_timeout_waits_out_the_grace_and_is_never_a_clean_exit);
    tcase_add_test(tests, term_comes_once_and_cleaning_up_may_take_the_grace);
    tcase_add_test(tests, asking_again_cannot_delay);
    tcase_add_loop_test(tests, one_that_had_exited_is_not_stopped, 0, 2);
    tcase_add_test(tests, a_forked_child_can_be_stopped_at_birth);
    tcase_add_loop_test(tests, stopping_one_role_spares_the_other, 0, 2);
    tcase_add_test(tests, a_hooks_timeout_spares_what_the_step_left);
    tcase_add_test(tests, many_time_out_together);
    ADD_TABLE_TEST(tests, a_fork_bomb_is_ended, bombs);
    tcase_add_loop_test(tests, survivors_are_known_by_run_id_and_true_session, 0, RECORDS);
    tcase_add_test(tests, a_session_without_its_leader_is_known_by_a_marked_member);
    tcase_add_test(tests, a_recycled_number_never_makes_a_new_run_a_survivor);
    suite_add_tcase(suite, tests);
    return suite;
}

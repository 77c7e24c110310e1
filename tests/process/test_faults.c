/* System calls that fail. This program's own definitions stand in for libc's. */
#undef _FORTIFY_SOURCE
#include "process/rig.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* Shared with children, whose calls count too. */
static struct fault {
    const char *only; /* every call of this name fails; or if NULL: */
    int countdown;    /* the call that brings this to 0 */
    int error;
    const char *fired;
} * fault;

static bool fails(const char *call) {
    if (!fault || (fault->only ? strcmp(call, fault->only) != 0
                               : __atomic_sub_fetch(&fault->countdown, 1, __ATOMIC_SEQ_CST) != 0))
        return false;
    fault->fired = call;
    errno = fault->error;
    return true;
}

static void plant(struct fault planted) {
    if (!fault)
        fault =
            mmap(NULL, sizeof *fault, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *fault = planted;
}

// NOLINTBEGIN(*-macro-parentheses,*-inconsistent-declaration-parameter-name)
#define REAL(symbol) ((__typeof__(&symbol)) dlsym(RTLD_NEXT, #symbol))
#define FAULTY(type, symbol, name, parameters, arguments)                                          \
    type symbol parameters {                                                                       \
        return fails(name) ? -1 : REAL(symbol) arguments;                                          \
    }

FAULTY(int, pipe2, "pipe", (int ends[2], int flags), (ends, flags))
FAULTY(int, memfd_create, "memfd_create", (const char *name, unsigned flags), (name, flags))
FAULTY(off64_t, lseek64, "lseek", (int fd, off64_t to, int whence), (fd, to, whence))
FAULTY(pid_t, fork, "fork", (void), ())
FAULTY(pid_t, setsid, "setsid", (void), ())
FAULTY(int, close_range, "close_range", (unsigned from, unsigned to, int flags), (from, to, flags))
FAULTY(int, dup2, "dup2", (int from, int to), (from, to))
FAULTY(int, dup3, "dup3", (int from, int to, int flags), (from, to, flags))
FAULTY(int, setrlimit64, "setrlimit", (__rlimit_resource_t what, const struct rlimit64 *to),
       (what, to))
FAULTY(int, nice, "nice", (int by), (by))
FAULTY(int, setgroups, "setgroups", (size_t count, const gid_t *groups), (count, groups))
FAULTY(int, setresgid, "setresgid", (gid_t a, gid_t b, gid_t c), (a, b, c))
FAULTY(int, fchown, "fchown", (int fd, uid_t uid, gid_t gid), (fd, uid, gid))
FAULTY(int, setresuid, "setresuid", (uid_t a, uid_t b, uid_t c), (a, b, c))
FAULTY(int, chdir, "chdir", (const char *path), (path))
FAULTY(int, execve, "execve", (const char *path, char *const *argv, char *const *envp),
       (path, argv, envp))
FAULTY(int, epoll_create1, "epoll_create1", (int flags), (flags))

#define LAST_ARGUMENT(name, after)                                                                 \
    va_list rest;                                                                                  \
    va_start(rest, after);                                                                         \
    void *name = va_arg(rest, void *);                                                             \
    va_end(rest)

int fcntl64(int fd, int command, ...) {
    LAST_ARGUMENT(argument, command);
    return fails("fcntl") ? -1 : REAL(fcntl64)(fd, command, argument);
}

static bool hides_exec;

int clone(int (*run)(void *), void *stack, int flags, void *argument, ...) {
    va_list rest;
    va_start(rest, argument);
    void *parent_word = va_arg(rest, void *), *tls = va_arg(rest, void *);
    void *child_word = va_arg(rest, void *);
    va_end(rest);
    return fails("clone") ? -1
                          : REAL(clone)(run, stack, flags, argument, parent_word, tls,
                                        hides_exec ? NULL : child_word);
}

int epoll_ctl(int fd, int operation, int target, struct epoll_event *event) {
    return operation == EPOLL_CTL_ADD && fails("epoll_ctl")
               ? -1
               : REAL(epoll_ctl)(fd, operation, target, event);
}

int kill(pid_t pid, int number) {
    return fault && fault->only && fails("kill") ? -1 : REAL(kill)(pid, number);
}

ssize_t readlink(const char *path, char *out, size_t size) {
    return fault && fault->only && fails("readlink") ? -1 : REAL(readlink)(path, out, size);
}
// NOLINTEND(*-macro-parentheses,*-inconsistent-declaration-parameter-name)

static const struct {
    int error;
    const char *directory, *user;
} starts[] = {
    { EMFILE, NULL, NULL }, { EAGAIN, NULL, NULL }, { ENOMEM, NULL, NULL },   { ENOSPC, "/", NULL },
    { EAGAIN, "/", NULL },  { EIO, "/", "54321" },  { EAGAIN, "/", "54321" },
};

START_TEST(each_call_of_a_start_fails_in_turn) {
    SKIP_UNLESS(!starts[_i].user || geteuid() == 0, "root");
    (void) scratch();
    rig_start();
    rig.options->directory = starts[_i].directory ? xstrdup(starts[_i].directory) : NULL;
    rig.options->user = starts[_i].user ? xstrdup(starts[_i].user) : NULL;
    rig.options->nice = 1;
    const size_t before = open_descriptors();
    for (int nth = 1;; nth++) {
        struct spawn_request request = rig_request("exec cat");
        request.input = "ran";
        request.input_size = 3;
        plant((struct fault){ .countdown = nth, .error = starts[_i].error });
        const struct watched *child = rig_finish(rig_submit(&request));
        const char *fired = fault->fired;
        plant((struct fault){ 0 });
        TURN_UNTIL(open_descriptors() == before && !has_children());
        ck_assert_str_eq(text_of(&child->output[0]), fired ? "" : "ran");
        ck_assert_int_eq(child->exit.exit_code, fired ? -1 : 0);
        if (!fired) {
            ck_assert_int_gt(nth, 18);
            break;
        }
        ASSERT_CONTAINS(child->exit.error, fired);
        ASSERT_CONTAINS(child->exit.error, strerror(starts[_i].error));
    }
}
END_TEST

START_TEST(setting_up_fails_cleanly) {
    sd_event *loop;
    ck_assert_int_ge(sd_event_new(&loop), 0);
    static const char *const calls[] = { "pipe", "fcntl", "epoll_ctl", "epoll_create1" };
    const size_t before = open_descriptors();
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        struct processes *processes;
        plant((struct fault){ .only = calls[i], .error = EMFILE });
        const int r = processes_new(loop, &(struct process_callbacks){ 0 }, &processes);
        plant((struct fault){ 0 });
        ck_assert_int_eq(r, -EMFILE);
    }
    sd_event_unref(loop);
    ck_assert_uint_eq(open_descriptors(), before - 1);
}
END_TEST

START_TEST(an_old_kernel_leaks_no_descriptor) {
    plant((struct fault){ .only = "close_range", .error = ENOSYS });
    rig_start();
    ck_assert_int_ge(dup2(STDERR_FILENO, 50), 0);
    ck_assert_str_eq(rig_output("ls /proc/$$/fd"), "0\n1\n2\n");
    ck_assert_int_ge(fcntl(50, F_GETFD), 0);
}
END_TEST

START_TEST(a_kernel_that_does_not_tell_of_an_exec_doubles_no_job) {
    hides_exec = true;
    rig_start();
    ck_assert_str_eq(rig_output("echo once; sleep 0.3"), "once\n");
}
END_TEST

static struct watched *stop_a_stubborn_group(void) {
    struct watched *child = rig_spawn("trap '' TERM; sleep 60 & trap - TERM; echo $! > pid; wait");
    wait_for_pid("pid");
    processes_stop(rig.processes, child->tag.run_id, 20 * MILLISECOND_US);
    return child;
}

START_TEST(without_proc_the_group_is_still_ended) {
    plant((struct fault){ .only = "readlink", .error = ENOENT });
    ck_assert(rig_finish(stop_a_stubborn_group())->exit.stopped);
    ck_assert(fault->fired && pid_is_gone(wait_for_pid("pid")));
}
END_TEST

START_TEST(a_look_that_fails_is_not_taken_for_an_empty_tree) {
    struct watched *child = rig_spawn("setsid sh -c 'echo $$ > pid; exec sleep 60' & wait");
    const pid_t outsider = wait_for_pid("pid");
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max });
    processes_stop(rig.processes, child->tag.run_id, 20 * MILLISECOND_US);
    TURN_UNTIL(kill(child->session.leader, 0) < 0);
    setrlimit(RLIMIT_NOFILE, &limit);
    rig_finish(child);
    ck_assert(pid_is_gone(outsider));
}
END_TEST

START_TEST(a_process_that_will_not_die_is_given_up) {
    ck_assert(freopen(scratch_path("rig.log"), "w", stderr));
    plant((struct fault){ .only = "kill", .error = EPERM });
    const struct watched *child = rig_finish(stop_a_stubborn_group());
    ck_assert(child->exit.stopped && child->exit.exit_code == -1);
    ck_assert(!pid_is_gone(child->session.leader));
    fflush(stderr);
    ASSERT_CONTAINS(scratch_read("rig.log"), "outlives SIGKILL");
    plant((struct fault){ 0 });
    kill(-child->session.leader, SIGKILL);
    TURN_UNTIL(kill(child->session.leader, 0) < 0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("process/faults");
    TCase *tests = tcase_create("faults");
    ADD_TABLE_TEST(tests, each_call_of_a_start_fails_in_turn, starts);
    tcase_add_test(tests, setting_up_fails_cleanly);
    tcase_add_test(tests, an_old_kernel_leaks_no_descriptor);
    tcase_add_test(tests, a_kernel_that_does_not_tell_of_an_exec_doubles_no_job);
    tcase_add_test(tests, without_proc_the_group_is_still_ended);
    tcase_add_test(tests, a_look_that_fails_is_not_taken_for_an_empty_tree);
    tcase_add_test(tests, a_process_that_will_not_die_is_given_up);
    suite_add_tcase(suite, tests);
    return suite;
}

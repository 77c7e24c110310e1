#include "process/borrow.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

#define PATIENCE_US (250 * MILLISECOND_US)
#define DEATH_US (10 * MILLISECOND_US)

enum {
    STACK_BYTES = 48 * 1024, /* a path and a printf, with room for sanitizers */
};

/* The kernel clears `*present` when the child no longer uses our memory. */
static bool await_departure(const _Atomic pid_t *present, int64_t span_us) {
    int64_t until_us = clock_steady_us() + span_us;
    struct timespec until = { until_us / SECOND_US, until_us % SECOND_US * 1000 };
    for (pid_t seen; (seen = *present) != 0 && clock_steady_us() < until_us;)
        (void) syscall(SYS_futex, present, FUTEX_WAIT_BITSET, seen, &until, NULL,
                       FUTEX_BITSET_MATCH_ANY);
    return *present == 0;
}

/* Once it is stopped, either it has left or it has run nothing of the program's and never will. */
static bool call_back(pid_t pid, const _Atomic pid_t *present) {
    (void) kill(pid, SIGSTOP);
    bool has_left = *present == 0;
    (void) kill(pid, has_left ? SIGCONT : SIGKILL);
    if (!has_left)
        (void) await_departure(present, DEATH_US);
    return !has_left;
}

static pid_t run_child(int (*body)(void *), void *argument, int flags, _Atomic pid_t *present) {
    _Alignas(16) char stack[STACK_BYTES];
    *present = 1;
    pid_t pid = clone(body, stack + sizeof stack, flags | CLONE_VM | CLONE_CHILD_CLEARTID | SIGCHLD,
                      argument, NULL, NULL, present);
    if (pid < 0)
        return -errno;
    if (!(flags & CLONE_VFORK) && !await_departure(present, PATIENCE_US) && call_back(pid, present))
        pid = -ETIMEDOUT;
    ASAN_UNPOISON_MEMORY_REGION(stack, sizeof stack); /* the child's frames never returned */
    return pid;
}

pid_t borrow(int (*body)(void *argument), void *argument, bool shares_descriptors) {
    CLEANUP(freep) _Atomic pid_t *present = xmalloc(sizeof *present);
    pid_t pid = run_child(body, argument, shares_descriptors ? CLONE_FILES : 0, present);
    if (pid == -ETIMEDOUT && *present != 0)
        present = NULL; /* the kernel has yet to write there */
    return pid;
}

static int execute_shell(void *has_failed) {
    (void) execle("/bin/sh", "sh", "-c", ":", NULL, (char *[]){ NULL });
    *(bool *) has_failed = true;
    return 1;
}

bool borrow_works(void) {
    static _Atomic pid_t present; /* an imitation may write there late */
    bool has_failed = false;
    pid_t pid = run_child(execute_shell, &has_failed, CLONE_VFORK, &present);
    return pid > 0 && !has_failed && present == 0;
}

#include "process/borrow.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/syscall.h>
#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

enum {
    STACK_BYTES = 32 * 1024, /* a printf, with room for sanitizers */
};

enum loan_state {
    LOAN_RETURNED, /* 0, which the kernel writes at the child's exec or exit */
    LOAN_AWAITED,
    LOAN_LET_GO,
};

struct loan {
    LIST_ENTRY(loan) link;
    _Atomic pid_t state;
    pid_t pid;
    int (*body)(struct loan *loan, void *argument);
    void (*release)(void *argument);
    void *argument;
    _Alignas(16) char stack[STACK_BYTES];
};

static LIST_HEAD(, loan) loans;

#if defined(__x86_64__)
#define CAN_BORROW true
long bare_syscall(long number, long first, long second, long third) {
    register long fourth __asm__("r10") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(fourth)
                     : "rcx", "r11", "memory");
    return number;
}

void bare_sleep_until(int64_t steady_us) {
    const struct timespec until = time_to_timespec(steady_us);
    (void) bare_syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, (long) &until);
}
#else
#define CAN_BORROW false
long bare_syscall(long number, long first, long second, long third) {
    long result = syscall(number, first, second, third, 0L);
    return result < 0 ? -errno : result;
}

void bare_sleep_until(int64_t steady_us) {
    clock_sleep_until(steady_us);
}
#endif

void loan_let_go(struct loan *loan) {
    loan->state = LOAN_LET_GO;
    (void) bare_syscall(SYS_futex, (long) &loan->state, FUTEX_WAKE, 1);
}

static int run_body(void *context) {
    struct loan *loan = context;
    return loan->body(loan, loan->argument);
}

void loans_collect(pid_t reaped) {
    for (struct loan *loan = LIST_FIRST(&loans), *next; loan; loan = next) {
        next = LIST_NEXT(loan, link);
        if (loan->state != LOAN_RETURNED && loan->pid != reaped)
            continue;
        LIST_REMOVE(loan, link);
        loan->release(loan->argument);
        ASAN_UNPOISON_MEMORY_REGION(loan->stack, STACK_BYTES); /* its frames never returned */
        free(loan);
    }
}

pid_t borrow(int (*body)(struct loan *loan, void *argument), void *argument,
             void (*release)(void *argument), bool shares_descriptors) {
    if (!CAN_BORROW)
        return -EINVAL;
    loans_collect(0);
    CLEANUP(freep) struct loan *loan = xmalloc(sizeof *loan);
    loan->state = LOAN_AWAITED;
    loan->body = body;
    loan->release = release;
    loan->argument = argument;
    int flags = CLONE_VM | CLONE_CHILD_CLEARTID | (shares_descriptors ? CLONE_FILES : 0) | SIGCHLD;
    pid_t pid = clone(run_body, loan->stack + STACK_BYTES, flags, loan, NULL, NULL, &loan->state);
    if (pid < 0)
        return -errno;
    /* Until it lets go, the child's calls have errno to themselves. */
    while (loan->state == LOAN_AWAITED)
        (void) bare_syscall(SYS_futex, (long) &loan->state, FUTEX_WAIT, LOAN_AWAITED);
    loan->pid = pid;
    LIST_INSERT_HEAD(&loans, loan, link);
    loan = NULL;
    return pid;
}

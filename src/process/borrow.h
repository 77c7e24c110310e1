/* vfork, but we go on as soon as the child says so, and not only once it has executed a program.
 * That can take for ever on a dead network file system, and a time slice on a busy machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct loan;

/* Runs `body` in a child that has our memory, and waits until it calls loan_let_go or ends. Yields
 * its pid, or -errno; -EINVAL where this cannot be done. Unless it fails, `release` is called on
 * `argument` some time after the child has stopped using it. */
pid_t borrow(int (*body)(struct loan *loan, void *argument), void *argument,
             void (*release)(void *argument), bool shares_descriptors);

/* In the child. From here on it runs beside us on our thread's variables, errno among them: it may
 * read its argument, and call only bare and pure functions. */
void loan_let_go(struct loan *loan);
/* A fourth argument is 0. Yields the result or -errno, and leaves errno alone where borrow works.
 */
long bare_syscall(long number, long first, long second, long third);
/* For a child, which has no signal handler that could cut it short. */
void bare_sleep_until(int64_t steady_us);

/* Releases what children have finished with, and certainly that of `reaped`, which may be 0. */
void loans_collect(pid_t reaped);

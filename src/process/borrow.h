/* vfork with an end to the wait: exec can hang, on a dead network file system for one. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether the kernel is seen to tell of an exec, as Linux does and its imitations may not. Without
 * that, borrow would take a job that runs for one that hangs. */
bool borrow_works(void);

/* Runs `body` in a child that has our memory until it executes a program or ends. Yields its pid,
 * or -errno; -ETIMEDOUT if it took too long, and then it never executes anything. */
pid_t borrow(int (*body)(void *argument), void *argument, bool shares_descriptors);

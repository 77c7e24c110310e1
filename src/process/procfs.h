/* What /proc says about processes. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* `pid` and `started_us` together name a process for good. */
struct task {
    pid_t pid, parent, group, session;
    int64_t started_us; /* CLOCK_BOOTTIME, rounded down to a tick */
};

struct tasks {
    struct task *items;
    size_t count;
};

int64_t procfs_tick_us(void);
/* Every living process, in order of pid. -ENOENT if there is no /proc of our pid namespace. */
int procfs_list(struct tasks *ret);
/* -EAGAIN in the midst of an exec, when `out` holds only part of it or nothing. */
int procfs_read_environment(pid_t pid, struct buffer *out);
/* Does nothing if the pid is another process's by now. */
void procfs_signal(const struct task *task, int number);

bool procfs_oom_protected(void);
/* Allocates nothing. */
void procfs_drop_oom_protection(void);

/* What every child starts from: the daemon's own state, noted once so that each start is short. */
#pragma once

#include "base/text.h"

#include <sys/resource.h>

struct origin {
    struct strings environment;
    struct rlimit given_limit; /* on descriptors, before we raised it */
    int descriptor_limit;
    int first_pipe_fd; /* lower descriptors are left free; see launch.c */
    int null_fd;
    uint64_t changed_signals; /* ignored or handled; bit 0 is signal 1 */
    bool has_close_range;
    bool oom_protected;
    bool under_systemd;
    bool at_home; /* our directory is $HOME */
};

/* Also raises the descriptor limit. Call it before any thread exists. */
int origin_note(struct origin *origin);
void origin_release(struct origin *origin);

/* A simulated machine's processes. They outlive the daemon, but not the boot. */
#pragma once

#include "scheduler/names.h"

struct world;

struct simulated_child {
    uint64_t run;
    int64_t started_us, ends_us; /* steady time */
    struct child_exit exit;
    bool is_orphan;
    bool is_tended; /* its daemon has been neither dead nor frozen */
    size_t job;
    uint32_t step;
    int64_t fence;
    char lock;
};

struct machine {
    struct simulated_child *children;
    size_t count;
};

void machine_spawn(struct machine *machine, struct world *world, const struct action *action);
/* An exit follows, also if the run has no child any more. */
void machine_stop(struct machine *machine, struct world *world, uint64_t run);
/* These yield NULL if there is none. */
struct simulated_child *machine_find(const struct machine *machine, uint64_t run);
struct simulated_child *machine_first_to_end(const struct machine *machine);
struct simulated_child machine_take(struct machine *machine, struct simulated_child *child);

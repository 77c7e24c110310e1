#include "scheduler/machine.h"

#include "base/duration.h"
#include "scheduler/world.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static struct child_exit exit_by_chance(struct world *world) {
    if (world->is_calm)
        return (struct child_exit){ .duration_us = MILLISECOND_US };
    int64_t longest_us = world->work_us * (world_one_in(world, 8) ? 8 : 1);
    struct child_exit exit = { .duration_us = 1 + world_random(world, longest_us) };
    if (world_one_in(world, 8))
        exit.exit_code = 1;
    else if (world_one_in(world, 50))
        exit = (struct child_exit){ .exit_code = -1, .duration_us = 1, .error = "no such user" };
    return exit;
}

static struct child_exit exit_by_script(const char *script, uint32_t attempt) {
    struct child_exit exit = { 0 };
    CLEANUP(freep) char *duration = xstrndup(script, strcspn(script, ":"));
    if (duration_parse(duration, &exit.duration_us) < 0)
        abort();
    const char *codes = strchr(script, ':');
    if (codes)
        exit.exit_code = codes[MIN(attempt, strlen(codes) - 1)] - '0';
    return exit;
}

void machine_spawn(struct machine *machine, struct world *world, const struct action *action) {
    struct child_exit exit = action->text[0] == '?'
                                 ? exit_by_chance(world)
                                 : exit_by_script(action->text, action->run->attempt);
    if (exit.duration_us >= action->timeout_us) /* it traps the signal, and exits with 0 */
        exit = (struct child_exit){ .timed_out = true,
                                    .stopped = true,
                                    .duration_us = action->timeout_us };
    *APPEND(machine->children, machine->count) = (struct simulated_child){
        .run = run_number(action->run),
        .started_us = world->now.steady_us,
        .ends_us = world->now.steady_us + exit.duration_us,
        .exit = exit,
        .is_tended = true,
        .job = job_number(action->name),
        .step = action->run->steps_done,
        .fence = action->run->fence,
        .lock = lock_letter(action->job->options->lock),
    };
}

void machine_stop(struct machine *machine, struct world *world, uint64_t run) {
    int64_t now_us = world->now.steady_us;
    /* Stopping takes a second in a world without chance. */
    int64_t ends_us =
        now_us + (world->work_us > 0 ? world_random(world, 3 * SECOND_US) : SECOND_US);
    struct simulated_child *child = machine_find(machine, run);
    if (!child) {
        child = APPEND(machine->children, machine->count);
        *child = (struct simulated_child){ .run = run, .ends_us = now_us, .is_orphan = true };
    }
    if (child->is_orphan) {
        child->exit = (struct child_exit){ .exit_code = -1 };
        child->is_orphan = false;
    } else if (child->ends_us > now_us) { /* else it was gone before the signal */
        child->exit.stopped = true;
        child->exit.duration_us = MIN(child->ends_us, ends_us) - child->started_us;
        child->exit.signal = world_one_in(world, 2) ? SIGTERM : 0;
        child->exit.exit_code = child->exit.signal > 0 ? -1 : 0;
    }
    child->ends_us = MIN(child->ends_us, ends_us);
}

struct simulated_child *machine_find(const struct machine *machine, uint64_t run) {
    for (size_t i = 0; i < machine->count; i++)
        if (machine->children[i].run == run)
            return &machine->children[i];
    return NULL;
}

struct simulated_child *machine_first_to_end(const struct machine *machine) {
    struct simulated_child *first = NULL;
    for (size_t i = 0; i < machine->count; i++)
        if (!first || machine->children[i].ends_us < first->ends_us)
            first = &machine->children[i];
    return first;
}

struct simulated_child machine_take(struct machine *machine, struct simulated_child *child) {
    struct simulated_child taken = *child;
    size_t after = --machine->count - (size_t) (child - machine->children);
    memmove(child, child + 1, after * sizeof *child);
    return taken;
}

#include "process/stop.h"

#include "base/clock.h"
#include "base/log.h"
#include "process/tree.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

enum {
    LOOK_FIRST_US = 2 * MILLISECOND_US, /* between looks at /proc; it doubles up to: */
    LOOK_MOST_US = 250 * MILLISECOND_US,
    FREEZE_US = SECOND_US,      /* a tree that still grows after this is killed as it is */
    UNSURE_US = SECOND_US,      /* how long somebody's exec may keep a tree from counting as gone */
    ABANDON_US = 5 * SECOND_US, /* what outlives KILL this long is stuck, or not ours to signal */
};

void stops_look_soon(struct processes *processes) {
    processes->look_interval_us = LOOK_FIRST_US;
    processes->next_look_us = 0;
}

static void enter(struct processes *processes, struct child *child, enum child_state state,
                  int64_t span_us) {
    child->state = state;
    child->deadline_us = time_after(clock_steady_us(), span_us);
    stops_look_soon(processes);
}

void stop_ask(struct processes *processes, struct child *child, int64_t grace_us) {
    if (child->state == CHILD_RUNNING) {
        child->grace_us = grace_us;
        enter(processes, child, CHILD_CONDEMNED, NEVER);
    } else if (child->state == CHILD_CONDEMNED) {
        child->grace_us = MIN(child->grace_us, grace_us);
    } else if (child->state == CHILD_TERMINATED) {
        child->deadline_us = MIN(child->deadline_us, time_after(clock_steady_us(), grace_us));
    }
    children_wake_by(processes, stop_next_us(processes, child));
}

int64_t stop_next_us(const struct processes *processes, const struct child *child) {
    if (child->state == CHILD_ENDED)
        return 0;
    if (child->state == CHILD_RUNNING)
        return child->deadline_us;
    return MAX(processes->rested_us, MIN(processes->next_look_us, child->deadline_us));
}

/* The group comes first: no fork can slip past that, and it needs no /proc. */
static void signal_tree(const struct child *child, int number) {
    if (child->leader > 0 && kill(-child->leader, number) < 0 && child->unreaped)
        (void) kill(child->leader, number);
    for (size_t i = 0; i < child->members.count; i++)
        if (child->leader == 0 || child->members.items[i].group != child->leader)
            procfs_signal(&child->members.items[i], number);
}

static bool leader_has_exited(const struct child *child) {
    siginfo_t info = { 0 };
    return child->unreaped &&
           waitid(P_PID, (id_t) child->leader, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           info.si_pid != 0;
}

/* Also gives up the leader's number once nothing keeps it from being recycled. */
static bool tree_is_gone(struct processes *processes, struct child *child) {
    if (child->unreaped || (child->leader > 0 && (kill(-child->leader, 0) == 0 || errno == EPERM)))
        return false;
    for (size_t i = 0; i < child->members.count; i++)
        if (child->members.items[i].session == child->leader)
            return false;
    child_set_leader(processes, child, 0);
    return child->members.count == 0;
}

static void terminate(struct processes *processes, struct child *child) {
    if (leader_has_exited(child)) /* by itself after all, and it is about to be reaped */
        return;
    child->exit.stopped = true;
    signal_tree(child, SIGTERM);
    signal_tree(child, SIGCONT);
    enter(processes, child, CHILD_TERMINATED, child->grace_us);
}

static void abandon(struct child *child) {
    const pid_t pid = child->members.count > 0 ? child->members.items[0].pid : child->leader;
    if (pid > 0)
        log_say(
            LEVEL_ERROR, "run.unkillable", child->tag.job,
            "process %d outlives SIGKILL: it is stuck in the kernel, or not ours to signal; the "
            "run ends without it",
            pid);
    child->state = CHILD_ENDED;
}

static void advance(struct processes *processes, struct child *child, int64_t now_us) {
    const bool overdue = now_us >= child->deadline_us;
    switch (child->state) {
    case CHILD_CONDEMNED:
        terminate(processes, child);
        break;
    case CHILD_TERMINATED:
        if (overdue) {
            signal_tree(child, SIGSTOP);
            enter(processes, child, CHILD_FROZEN, FREEZE_US);
        }
        break;
    case CHILD_FROZEN: /* stopped processes keep their children, and their share of any limit */
        if (child->has_new_members && !overdue) {
            signal_tree(child, SIGSTOP);
            stops_look_soon(processes);
        } else {
            signal_tree(child, SIGKILL);
            enter(processes, child, CHILD_KILLED, ABANDON_US);
        }
        break;
    case CHILD_KILLED:
        signal_tree(child, SIGKILL);
        if (overdue)
            abandon(child);
        break;
    case CHILD_RUNNING:
    case CHILD_ENDED:
        break;
    }
}

/* Yields whether a tree that seems empty can be trusted to be. */
static bool survey(struct processes *processes, int64_t now_us) {
    int r = trees_survey(processes);
    if (r != -EAGAIN)
        processes->unsure_until_us = 0;
    else if (processes->unsure_until_us == 0)
        processes->unsure_until_us = now_us + UNSURE_US;
    return r >= 0 || r == -ENOENT || /* without /proc, the group is all there is */
           (r == -EAGAIN && now_us >= processes->unsure_until_us);
}

/* One look serves every tree. A rest as long as the look leaves the loop half of its time. */
static void look(struct processes *processes, int64_t now_us) {
    const bool saw_all = survey(processes, now_us);
    processes->look_interval_us =
        MIN(2 * processes->look_interval_us + LOOK_FIRST_US, LOOK_MOST_US);
    struct child *child;
    TAILQ_FOREACH(child, &processes->children, link)
        if (child_is_stopping(child) && tree_is_gone(processes, child) && saw_all)
            child->state = CHILD_ENDED;
        else
            advance(processes, child, now_us);
    const int64_t end_us = clock_steady_us();
    processes->rested_us = end_us + (end_us - now_us);
    processes->next_look_us = end_us + processes->look_interval_us;
}

void stops_advance(struct processes *processes) {
    const int64_t now_us = clock_steady_us();
    bool look_is_due = false;
    struct child *child;
    TAILQ_FOREACH(child, &processes->children, link) {
        if (child->state == CHILD_RUNNING && now_us >= child->deadline_us) {
            child->exit.timed_out = true;
            stop_ask(processes, child, child->grace_us);
        }
        look_is_due |= child_is_stopping(child) && now_us >= stop_next_us(processes, child);
    }
    if (look_is_due)
        look(processes, now_us);
}

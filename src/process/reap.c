/* The end of children: all that SIGCHLD or the timer can bring. */
#include "base/clock.h"
#include "process/prepare.h"
#include "process/stop.h"

#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    REAP_BATCH = 256, /* a fork bomb's orphans must not keep the loop to themselves */
};

/* A child writes its report before it exits, so none is missed. One that finds the pipe full waits
 * for the exit of those that filled it. */
static void read_reports(const struct processes *processes) {
    struct start_report report;
    while (read(processes->reports[0], &report, sizeof report) == sizeof report) {
        struct child *child = child_by_leader(processes, report.pid);
        report.error[sizeof report.error - 1] = '\0';
        if (child)
            COPY_TEXT(child->exit.error, report.error);
    }
}

static int64_t timeval_us(struct timeval time) {
    return (int64_t) time.tv_sec * SECOND_US + time.tv_usec;
}

static void note_exit(struct processes *processes, struct child *child, int status,
                      const struct rusage *usage) {
    struct child_exit *exit = &child->exit;
    if (WIFSIGNALED(status) || WEXITSTATUS(status) == EXIT_NOT_STARTED)
        read_reports(processes);
    if (WIFSIGNALED(status))
        exit->signal = WTERMSIG(status);
    else if (exit->error[0] == '\0')
        exit->exit_code = WEXITSTATUS(status);
    exit->cpu_us = timeval_us(usage->ru_utime) + timeval_us(usage->ru_stime);
    exit->max_rss_kb = usage->ru_maxrss;
    child->unreaped = false;
    if (exit->stopped) {
        stops_look_soon(processes);
    } else {
        exit->timed_out = false;
        exit->duration_us = clock_steady_us() - child->started_us;
        child->state = CHILD_ENDED;
    }
}

/* Yields whether there may be more. Orphans are ours too, and are just let go. */
static bool reap(struct processes *processes) {
    for (int i = 0; i < REAP_BATCH; i++) {
        int status;
        struct rusage usage;
        pid_t pid = wait4(-1, &status, WNOHANG, &usage);
        if (pid <= 0)
            return false;
        loans_collect(pid);
        struct child *child = child_by_leader(processes, pid);
        if (child && child->unreaped)
            note_exit(processes, child, status, &usage);
        else
            stops_look_soon(processes);
    }
    return true;
}

void processes_note_exits(struct processes *processes) {
    (void) reap(processes); /* SIGCHLD stays pending, and brings the rest */
}

static void conclude(struct processes *processes, struct child *child) {
    if (child->exit.duration_us == 0 && !child->is_survivor) /* nobody knows how long that ran */
        child->exit.duration_us = clock_steady_us() - child->started_us;
    for (size_t i = 0; i < COUNT_OF(child->outputs); i++)
        outputs_detach(&processes->outputs, &child->outputs[i]);
    const struct child_tag tag = child->tag;
    const struct child_exit exit = child->exit;
    child_remove(processes, child);
    processes->callbacks.on_exit(processes->callbacks.context, &tag, &exit);
}

void processes_reap(struct processes *processes) {
    int64_t wake_us = reap(processes) ? 0 : NEVER;
    stops_advance(processes);
    /* Callbacks only add children, at the end. Those wait for the next turn. */
    struct child *child = TAILQ_FIRST(&processes->children);
    for (size_t left = processes->count; child && left > 0; left--) {
        struct child *next = TAILQ_NEXT(child, link);
        if (child->state == CHILD_ENDED)
            conclude(processes, child);
        child = next;
    }
    TAILQ_FOREACH(child, &processes->children, link) {
        const int64_t next_us = stop_next_us(processes, child);
        wake_us = MIN(wake_us, next_us);
    }
    children_wake_at(processes, wake_us);
}

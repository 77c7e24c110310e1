#include "process/launch.h"

#include "base/clock.h"
#include "base/words.h"
#include "process/borrow.h"
#include "process/call.h"
#include "process/environment.h"
#include "process/prepare.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WARY_US (10 * SECOND_US)

static void plan_release(struct plan *plan) {
    strings_free(&plan->arguments);
    strings_free(&plan->marks);
    free(plan->environment.items);
}

static int gather_arguments(const struct spawn_request *request, struct strings *arguments,
                            struct cause *cause) {
    const struct strings *first = request->command ? &request->options->shell : request->arguments;
    for (size_t i = 0; i < first->count; i++)
        strings_add(arguments, xstrdup(first->items[i]));
    if (request->command && first->count > 0) {
        strings_add(arguments, xstrdup("-c"));
        strings_add(arguments, xstrdup(request->command));
    } else if (request->command && words_split(request->command, arguments) < 0) {
        return cause_set(cause, -EINVAL, "a quote in the command is not closed");
    }
    return arguments->count > 0 ? 0 : cause_set(cause, -EINVAL, "the command is empty");
}

/* A file, unlike a pipe, takes it all at once and never has to be fed. */
static int open_input(const struct spawn_request *request, int *fd, struct cause *cause) {
    *fd = memfd_create("input", MFD_CLOEXEC);
    if (*fd < 0)
        return call_failed(cause, "memfd_create", NULL);
    if (write_all(*fd, request->input, request->input_size) < 0)
        return call_failed(cause, "write", "to standard input");
    return lseek(*fd, 0, SEEK_SET) < 0 ? call_failed(cause, "lseek", NULL) : 0;
}

static pid_t launch_forked(struct plan *plan) {
    pid_t pid = fork();
    if (pid == 0)
        _exit(plan_carry_out(plan));
    return pid < 0 ? call_failed(plan->cause, "fork", NULL) : pid;
}

/* The descriptor table is shared too. The child then copies only its low end, and the pipes of a
 * thousand other children, which lie above, cost it nothing. */
static pid_t launch_borrowing(struct plan *plan) {
    pid_t pid = borrow(plan_carry_out, plan, plan->origin->has_close_range);
    if (pid < 0)
        return cause_set(plan->cause, pid, "clone: %s", strerror(-pid));
    return plan->cause->text[0] == '\0' ? pid : -ECHILD;
}

static pid_t launch_somehow(struct plan *plan) {
    static int64_t wary_until_us; /* so that a hundred such jobs do not each hold the loop up */
    if (!plan->forks && plan->origin->can_borrow && clock_steady_us() >= wary_until_us) {
        pid_t pid = launch_borrowing(plan);
        if (pid != -ETIMEDOUT)
            return pid;
        wary_until_us = clock_steady_us() + WARY_US;
        plan->cause->text[0] = '\0';
    }
    plan->forks = true;
    return launch_forked(plan);
}

/* Signals wait until the child has put their actions back to the default. */
static pid_t launch_planned(struct plan *plan) {
    sigset_t all, before;
    (void) sigfillset(&all);
    (void) pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = launch_somehow(plan);
    (void) pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pid;
}

pid_t launch(const struct origin *origin, const struct spawn_request *request,
             const int output_fds[2], int report_fd, struct cause *cause) {
    CLEANUP(plan_release)
    struct plan plan = {
        .origin = origin,
        .request = request,
        .marks = environment_marks(&request->tag),
        .fds = { origin->null_fd, output_fds[STREAM_STDOUT], output_fds[STREAM_STDERR], report_fd },
        .cause = cause,
    };
    CLEANUP(closep) int input = -1;
    cause->text[0] = '\0';
    int r = gather_arguments(request, &plan.arguments, cause);
    if (r >= 0 && request->input) {
        r = open_input(request, &input, cause);
        plan.fds[STDIN_FILENO] = input;
    }
    if (r < 0)
        return r;
    plan_complete(&plan);
    return launch_planned(&plan);
}

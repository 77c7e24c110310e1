#include "process/launch.h"

#include "base/words.h"
#include "process/call.h"
#include "process/environment.h"
#include "process/prepare.h"

#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum {
    CHILD_STACK_BYTES = 48 * 1024, /* a path and a printf, with room for sanitizers */
};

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

/* vfork, but sharing the descriptor table too. The child then copies only its low end, and the
 * pipes of a thousand other children, which lie above, cost it nothing. */
static pid_t launch_borrowing(struct plan *plan) {
    _Alignas(16) char stack[CHILD_STACK_BYTES];
    int flags = CLONE_VM | CLONE_VFORK | (plan->origin->has_close_range ? CLONE_FILES : 0);
    pid_t pid = clone(plan_carry_out, stack + sizeof stack, flags | SIGCHLD, plan);
#ifdef __SANITIZE_ADDRESS__
    ASAN_UNPOISON_MEMORY_REGION(stack, sizeof stack); /* the child's frames never returned */
#endif
    if (pid < 0)
        return call_failed(plan->cause, "clone", NULL);
    return plan->cause->text[0] == '\0' ? pid : -ECHILD;
}

/* Signals wait until the child has put their actions back to the default. */
static pid_t launch_planned(struct plan *plan) {
    sigset_t all, before;
    (void) sigfillset(&all);
    (void) pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = plan->forks ? launch_forked(plan) : launch_borrowing(plan);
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

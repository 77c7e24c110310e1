#include "process/launch.h"

#include "base/clock.h"
#include "base/words.h"
#include "process/call.h"
#include "process/environment.h"
#include "process/prepare.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

static void plan_free(void *context) {
    struct plan *plan = context;
    strings_free(&plan->arguments);
    strings_free(&plan->marks);
    free(plan->environment.items);
    strings_free(&plan->paths);
    free(plan);
}
DEFINE_CLEANUP(struct plan *, plan_free)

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

void launch_prepare(struct launch *launch, const struct origin *origin,
                    const struct spawn_request *request, int report_fd) {
    CLEANUP(plan_freep) struct plan *plan = xmalloc(sizeof *plan);
    *plan = (struct plan){
        .origin = origin,
        .request = request,
        .marks = environment_marks(&request->tag),
        .fds = { origin->null_fd, launch->output_fds[STREAM_STDOUT],
                 launch->output_fds[STREAM_STDERR], report_fd },
    };
    int r = gather_arguments(request, &plan->arguments, &launch->cause);
    if (r >= 0 && request->input) {
        r = open_input(request, &launch->input_fd, &launch->cause);
        plan->fds[STDIN_FILENO] = launch->input_fd;
    }
    if (r < 0)
        return;
    plan_complete(plan);
    launch->plan = TAKE(plan);
}

/* A borrowing child shares the descriptor table too. It then copies only its low end, and the pipes
 * of a thousand other children, which lie above, cost it nothing. Such a child takes the plan. */
static pid_t make_child(struct plan **plan, struct cause *cause) {
    /* Processes that share memory share their OOM score, and ours must stay. */
    bool must_fork = (*plan)->may_hang || (*plan)->origin->oom_protected;
    pid_t pid = must_fork
                    ? -EINVAL
                    : borrow(plan_carry_out, *plan, plan_free, (*plan)->origin->has_close_range);
    if (pid > 0)
        *plan = NULL;
    if (pid != -EINVAL)
        return pid > 0 ? pid : cause_set(cause, pid, "clone: %s", strerror(-pid));
    pid = fork();
    if (pid == 0)
        _exit(plan_carry_out(NULL, *plan));
    return pid < 0 ? call_failed(cause, "fork", NULL) : pid;
}

/* Yields NULL if there is nothing to share. */
static struct roster *share_accounts(struct launch *launches, size_t count) {
    size_t users = 0;
    for (size_t i = 0; i < count; i++)
        users += launches[i].plan && launches[i].plan->request->options->user;
    struct roster *roster = users > 1 ? roster_new(count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (launches[i].plan)
            launches[i].plan->roster = roster;
    return roster;
}

void launches_make(struct launch *launches, size_t count) {
    struct roster *roster = share_accounts(launches, count);
    /* Signals wait until a child has put their actions back to the default. */
    sigset_t all, before;
    (void) sigfillset(&all);
    (void) pthread_sigmask(SIG_SETMASK, &all, &before);
    for (struct launch *launch = launches; launch < launches + count; launch++) {
        launch->boot_us = clock_read_us(CLOCK_BOOTTIME);
        launch->steady_us = clock_steady_us();
        pid_t pid = launch->plan ? make_child(&launch->plan, &launch->cause) : 0;
        launch->pid = MAX(pid, 0);
        closep(&launch->input_fd);
        closep(&launch->output_fds[STREAM_STDOUT]);
        closep(&launch->output_fds[STREAM_STDERR]);
    }
    (void) pthread_sigmask(SIG_SETMASK, &before, NULL);
    roster_close(roster);
    for (size_t i = 0; i < count; i++)
        plan_freep(&launches[i].plan);
}

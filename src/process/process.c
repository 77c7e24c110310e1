#include "process/process.h"

#include "base/clock.h"
#include "process/environment.h"
#include "process/launch.h"
#include "process/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum {
    FOLLOWERS_OF_A_JOB_MAX = 32,
    BATCH_MAX = 32,
};

DEFINE_CLEANUP(struct processes *, processes_free)

static int on_sigchld(UNUSED sd_event_source *source, UNUSED const struct signalfd_siginfo *info,
                      void *processes) {
    processes_reap(processes);
    return 0;
}

static int on_timer(UNUSED sd_event_source *source, UNUSED uint64_t time_us, void *processes) {
    processes_reap(processes);
    return 0;
}

static int watch_children(struct processes *processes, sd_event *loop) {
    sigset_t sigchld;
    (void) sigemptyset(&sigchld);
    (void) sigaddset(&sigchld, SIGCHLD);
    /* If it came to us ignored, the kernel would throw exit codes away. */
    if (sigprocmask(SIG_BLOCK, &sigchld, NULL) < 0 || signal(SIGCHLD, SIG_DFL) == SIG_ERR ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || pipe2(processes->reports, O_CLOEXEC) < 0 ||
        fcntl(processes->reports[0], F_SETFL, O_NONBLOCK) < 0)
        return -errno;
    int r = sd_event_add_signal(loop, &processes->sigchld, SIGCHLD, on_sigchld, processes);
    if (r < 0)
        return r;
    /* Due at once: there may be zombies from before an exec. */
    return sd_event_add_time(loop, &processes->timer, CLOCK_MONOTONIC, 0, 1, on_timer, processes);
}

int processes_new(sd_event *loop, const struct process_callbacks *callbacks,
                  struct processes **ret) {
    CLEANUP(processes_freep) struct processes *processes = xmalloc(sizeof *processes);
    *processes = (struct processes){ .callbacks = *callbacks, .reports = { -1, -1 } };
    children_init(processes);
    (void) sd_id128_get_boot(&processes->boot_id); /* without /proc it stays null */
    int r = origin_note(&processes->origin);
    if (r >= 0)
        r = watch_children(processes, loop);
    if (r >= 0)
        r = outputs_init(&processes->outputs, loop, &processes->callbacks,
                         processes_capacity(processes) / 2);
    if (r < 0)
        return r;
    *ret = TAKE(processes);
    return 0;
}

void processes_free(struct processes *processes) {
    if (!processes)
        return;
    outputs_release(&processes->outputs);
    while (!TAILQ_EMPTY(&processes->children))
        child_remove(processes, TAILQ_FIRST(&processes->children));
    (void) sd_event_source_disable_unref(processes->sigchld);
    (void) sd_event_source_disable_unref(processes->timer);
    closep(&processes->reports[0]);
    closep(&processes->reports[1]);
    strings_free(&processes->hidden_variables);
    origin_release(&processes->origin);
    free(processes);
}

/* Two pipes for each child. Half of the last third is for leftovers, and half for hooks. */
uint32_t processes_capacity(const struct processes *processes) {
    const struct origin *origin = &processes->origin;
    return (uint32_t) MAX((origin->descriptor_limit - origin->first_pipe_fd) / 3, 1);
}

size_t processes_count(const struct processes *processes) {
    return processes->count;
}

void processes_hide_variables(struct processes *processes, const struct strings *names) {
    for (size_t i = 0; i < names->count; i++)
        if (!strings_contain(&processes->hidden_variables, names->items[i])) {
            strings_add(&processes->hidden_variables, xstrdup(names->items[i]));
            environment_remove(&processes->origin.environment, names->items[i]);
        }
}

void processes_set_lag(struct processes *processes, enum log_lag lag) {
    outputs_set_lag(&processes->outputs, lag);
}

static int open_output(struct processes *processes, struct child *child, enum stream stream,
                       struct cause *cause) {
    struct output model = { .holder = &child->outputs[stream],
                            .tag = child->tag,
                            .stream = stream };
    return outputs_open(&processes->outputs, &model, processes->origin.first_pipe_fd, cause);
}

/* Nothing else bounds hooks and mail, and those that hang must not take the descriptors of steps.
 */
static int check_followers(const struct processes *processes, const struct child_tag *tag,
                           struct cause *cause) {
    size_t of_all = 0, of_job = 0;
    const struct child *child;
    TAILQ_FOREACH(child, &processes->children, link)
        if (child->tag.role != CHILD_STEP && child->unreaped) {
            of_all++;
            of_job += strcmp(child->tag.job, tag->job) == 0;
        }
    if (of_job >= FOLLOWERS_OF_A_JOB_MAX)
        return cause_set(cause, -EAGAIN, "%zu hooks and mails of this job still run", of_job);
    if (of_all > processes_capacity(processes) / 4)
        return cause_set(cause, -EMFILE, "the descriptor limit has no room for more hooks");
    return 0;
}

/* A launch that cannot be prepared is left with the cause. */
static void prepare(struct processes *processes, struct child *child,
                    const struct spawn_request *request, struct launch *launch) {
    *launch = (struct launch){ .output_fds = { -1, -1 }, .input_fd = -1 };
    int r =
        child->tag.role == CHILD_STEP ? 0 : check_followers(processes, &child->tag, &launch->cause);
    for (enum stream stream = STREAM_STDOUT; r >= 0 && stream <= STREAM_STDERR; stream++)
        r = launch->output_fds[stream] = open_output(processes, child, stream, &launch->cause);
    if (r >= 0)
        launch_prepare(launch, &processes->origin, request, processes->reports[1]);
}

static struct session follow(struct processes *processes, struct child *child,
                             const struct spawn_request *request, const struct launch *launch) {
    child->started_us = MAX(launch->steady_us, request->start_us);
    child->unreaped = launch->pid > 0;
    if (child->unreaped) {
        child_set_leader(processes, child, launch->pid);
        child->deadline_us = time_after(child->started_us, request->timeout_us);
        child->grace_us = request->options->kill_timeout_us;
    } else {
        COPY_TEXT(child->exit.error, launch->cause.text);
        child->state = CHILD_ENDED;
    }
    children_wake_by(processes, stop_next_us(processes, child));
    return (struct session){ .boot_id = processes->boot_id,
                             .leader = launch->pid,
                             .started_us = launch->boot_us };
}

static void spawn_batch(struct processes *processes, const struct spawn_request *requests,
                        size_t count, struct session *ret) {
    struct child *children[BATCH_MAX];
    struct launch launches[BATCH_MAX];
    for (size_t i = 0; i < count; i++) {
        children[i] = child_add(processes, &requests[i].tag);
        prepare(processes, children[i], &requests[i], &launches[i]);
    }
    launches_make(launches, count);
    for (size_t i = 0; i < count; i++)
        ret[i] = follow(processes, children[i], &requests[i], &launches[i]);
}

void processes_spawn(struct processes *processes, const struct spawn_request *requests,
                     size_t count, struct session *ret) {
    /* A batch holds both ends of its pipes, and may take an eighth of the low descriptors. */
    size_t most = (size_t) MAX(1, MIN(processes->origin.first_pipe_fd / 16, BATCH_MAX));
    for (size_t done = 0; done < count; done += most)
        spawn_batch(processes, requests + done, MIN(most, count - done), ret + done);
}

static struct child *find_step(const struct processes *processes, sd_id128_t run_id) {
    return child_by_tag(processes, &(struct child_tag){ .run_id = run_id, .role = CHILD_STEP });
}

void processes_hold_step(struct processes *processes, sd_id128_t run_id, bool hold) {
    struct child *child = find_step(processes, run_id);
    for (size_t i = 0; child && i < COUNT_OF(child->outputs); i++)
        if (child->outputs[i])
            outputs_hold(&processes->outputs, child->outputs[i], hold);
}

bool processes_have_step(const struct processes *processes, sd_id128_t run_id) {
    return find_step(processes, run_id);
}

void processes_stop(struct processes *processes, sd_id128_t run_id, int64_t grace_us) {
    struct child *child = find_step(processes, run_id);
    if (child)
        stop_ask(processes, child, grace_us);
}

void processes_stop_followers(struct processes *processes) {
    struct child *child;
    TAILQ_FOREACH(child, &processes->children, link)
        if (child->tag.role != CHILD_STEP)
            stop_ask(processes, child, child->grace_us);
}

void processes_stop_survivors(struct processes *processes, const struct child_tag *tag,
                              const struct session *session, int64_t grace_us) {
    struct child *child = child_add(processes, tag);
    child->is_survivor = true;
    if (!sd_id128_is_null(session->boot_id) && sd_id128_equal(session->boot_id, processes->boot_id))
        child->old_session = *session;
    stop_ask(processes, child, grace_us);
}

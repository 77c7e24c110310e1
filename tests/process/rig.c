#include "process/rig.h"

#include "base/words.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

struct rig rig;

struct watched *rig_watch(const struct child_tag *tag) {
    for (size_t i = rig.count; i-- > 0;)
        if (sd_id128_equal(rig.watched[i]->tag.run_id, tag->run_id) &&
            rig.watched[i]->tag.role == tag->role)
            return rig.watched[i];
    struct watched *child = xmemdup(&(struct watched){ .tag = *tag }, sizeof *child);
    *APPEND(rig.watched, rig.count) = child;
    return child;
}

static void on_output(UNUSED void *context, const struct child_tag *tag, enum stream stream,
                      const char *bytes, size_t size) {
    struct watched *child = rig_watch(tag);
    if (child->output_size < 1024 * 1024)
        buffer_add(&child->output[stream], bytes, size);
    child->output_size += size;
}

static void on_lines(UNUSED void *context, const struct child_tag *tag, UNUSED enum stream stream,
                     const char *lines, size_t size) {
    struct watched *child = rig_watch(tag);
    if (child->lines.size < 1024 * 1024) {
        buffer_add(&child->lines, lines, size);
        buffer_add_text(&child->lines, "\n");
    }
}

static void on_end(UNUSED void *context, const struct child_tag *tag,
                   const struct child_exit *exit) {
    struct watched *child = rig_watch(tag);
    if (child->ended)
        ck_abort_msg("on_exit came twice");
    child->ended = true;
    child->exit = *exit;
}

void rig_start(void) {
    if (rig.loop)
        return;
    rig.options = job_options_new();
    const struct process_callbacks callbacks = { on_output, on_lines, on_end, NULL };
    if (sd_event_new(&rig.loop) < 0 || processes_new(rig.loop, &callbacks, &rig.processes) < 0)
        ck_abort_msg("cannot set up");
}

struct spawn_request rig_request(const char *command) {
    rig_start();
    struct spawn_request request = {
        .tag = { .job = "test", .logs_output = true },
        .options = rig.options,
        .command = command,
        .timeout_us = NEVER,
    };
    ck_assert_int_ge(sd_id128_randomize(&request.tag.run_id), 0);
    return request;
}

void rig_submit_all(const struct spawn_request *requests, size_t count) {
    (void) scratch();
    CLEANUP(freep) struct session *sessions = xcalloc(count, sizeof *sessions);
    processes_spawn(rig.processes, requests, count, sessions);
    for (size_t i = 0; i < count; i++) {
        struct watched *child = rig_watch(&requests[i].tag);
        child->session = sessions[i];
        ck_assert(!child->ended);
    }
}

struct watched *rig_submit(const struct spawn_request *request) {
    rig_submit_all(request, 1);
    return rig_watch(&request->tag);
}

struct watched *rig_spawn(const char *command) {
    struct spawn_request request = rig_request(command);
    return rig_submit(&request);
}

void rig_turn(int64_t since_us, const char *awaited) {
    if (sd_event_run(rig.loop, 5 * MILLISECOND_US) < 0 ||
        clock_steady_us() - since_us > PATIENCE_US)
        ck_abort_msg("waited in vain for %s", awaited);
}

struct watched *rig_finish(struct watched *child) {
    TURN_UNTIL(child->ended);
    return child;
}

struct watched *rig_run(const char *command) {
    return rig_finish(rig_spawn(command));
}

const char *text_of(const struct buffer *buffer) {
    return buffer->data ? buffer->data : "";
}

const char *rig_output(const char *command) {
    const struct watched *child = rig_run(command);
    ck_assert_msg(child->exit.exit_code == 0, "%s: exit code %d: %s%s", command,
                  child->exit.exit_code, child->exit.error, text_of(&child->output[STREAM_STDERR]));
    return text_of(&child->output[STREAM_STDOUT]);
}

void rig_use_shell(const char *words) {
    rig_start();
    strings_free(&rig.options->shell);
    ck_assert_int_eq(words_split(words, &rig.options->shell), 0);
}

size_t open_descriptors(void) {
    DIR *folder = must(opendir("/proc/self/fd"));
    size_t count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

bool has_children(void) {
    return waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT) == 0;
}

int make_open_hang(const char *name) {
    (void) signal(SIGIO, SIG_IGN);
    int fd = open(scratch_path(name), O_RDWR | O_CLOEXEC);
    return fcntl(fd, F_SETLEASE, F_WRLCK) < 0 ? -1 : fd;
}

#include "support/saboteur.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define CALL(call, ...)                                                                            \
    { #call, SYS_##call, .errors = __VA_ARGS__ }

/* What a start or a commit calls and the kernel can refuse. Each may also fail with EIO. */
static const struct call {
    const char *name;
    int number;
    int errors[2];
    bool only_on_files; /* by its first argument */
} calls[] = {
#ifdef SYS_dup2 /* newer architectures lack these */
    CALL(dup2, { EMFILE }),
    CALL(access, { 0 }),
#endif
#ifdef SYS_newfstatat
    CALL(newfstatat, { 0 }),
#endif
    CALL(openat, { EMFILE, ENOSPC }),
    CALL(read, { 0 }, true),
    CALL(pread64, { 0 }),
    CALL(write, { ENOSPC }, true),
    CALL(pwrite64, { ENOSPC }),
    CALL(lseek, { 0 }),
    CALL(getdents64, { 0 }),
    CALL(fdatasync, { ENOSPC }),
    CALL(fsync, { ENOSPC }),
    CALL(ftruncate, { ENOSPC }),
    CALL(fstat, { 0 }),
    CALL(statx, { 0 }),
    CALL(statfs, { 0 }),
    CALL(faccessat, { 0 }),
    CALL(fcntl, { EMFILE, EAGAIN }),
    CALL(pipe2, { EMFILE }),
    CALL(memfd_create, { EMFILE }),
    CALL(socket, { EMFILE }),
    CALL(epoll_ctl, { ENOSPC }),
    CALL(clone, { EAGAIN }),
    CALL(clone3, { EAGAIN }),
    CALL(close_range, { EMFILE }),
    CALL(dup3, { EMFILE }),
    CALL(setsid, { 0 }),
    CALL(prlimit64, { 0 }),
    CALL(setpriority, { 0 }),
    CALL(setgroups, { 0 }),
    CALL(setresgid, { 0 }),
    CALL(setresuid, { EAGAIN }),
    CALL(fchown, { 0 }),
    CALL(capset, { 0 }),
    CALL(chdir, { 0 }),
    CALL(execve, { EMFILE, EAGAIN }),
};

static struct {
    pthread_mutex_t lock;
    struct sabotage sabotage;
    const char *fired;
    _Atomic int fd;
    _Atomic long held_number; /* -1 for none */
    _Atomic bool is_holding;
} state = { .lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1, .held_number = -1 };

/* Only for the calling thread, and what it starts. Yields the descriptor that tells of calls. */
static int install_filter(void) {
    struct sock_filter code[COUNT_OF(calls) + 3];
    size_t size = 0;
    code[size++] =
        (struct sock_filter) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        code[size++] = (struct sock_filter) BPF_JUMP(BPF_JMP | BPF_JEQ, calls[i].number,
                                                     COUNT_OF(calls) - i, 0);
    code[size++] = (struct sock_filter) BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
    code[size++] = (struct sock_filter) BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF);
    (void) prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    /* The second flag is newer than all else that is needed here, and so proves it is there. */
    return (int) syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                         SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_TSYNC_ESRCH,
                         &(struct sock_fprog){ (unsigned short) size, code });
}

/* "exe" or "fd/3" of a process; empty if it cannot be read. */
static char *link_of(const struct seccomp_notif *asked, const char *name) {
    CLEANUP(freep) char *path = xasprintf("/proc/%u/%s", asked->pid, name);
    char *target = xcalloc(PATH_MAX + 1, 1);
    if (readlink(path, target, PATH_MAX) < 0)
        *target = '\0';
    return target;
}

static bool is_on(const struct seccomp_notif *asked, int argument, const char *prefix) {
    CLEANUP(freep) char *name = xasprintf("fd/%d", (int) asked->data.args[argument]);
    CLEANUP(freep) char *target = link_of(asked, name);
    return text_starts_with(target, prefix) && !text_ends_with(target, ".log");
}

/* By name: a child that has changed its user may hide its other details even from root. */
static bool is_hbcron(const struct seccomp_notif *asked) {
    CLEANUP(freep) char *path = xasprintf("/proc/%u/comm", asked->pid);
    CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
    char name[32] = "";
    return read(fd, name, sizeof name - 1) > 0 && strcmp(name, "hbcron\n") == 0;
}

/* SQLite sleeps for ten seconds over a lock that it can never get, or could not give back. */
static bool would_stall_sqlite(const struct seccomp_notif *asked) {
    if (asked->data.nr != SYS_fcntl || asked->data.args[1] != F_SETLK)
        return false;
    short type = F_UNLCK;
    struct iovec here = { &type, sizeof type };
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    struct iovec there = { (void *) (uintptr_t) asked->data.args[2], sizeof type };
    (void) process_vm_readv((pid_t) asked->pid, &here, 1, &there, 1, 0);
    return state.fired || type == F_UNLCK;
}

static bool can_fail(const struct call *call, const struct seccomp_notif *asked, int error) {
    if (error != EIO && error != call->errors[0] && error != call->errors[1])
        return false;
    if (call->number == SYS_epoll_ctl &&
        (asked->data.args[1] != EPOLL_CTL_ADD || !is_on(asked, 2, "pipe:")))
        return false;
    return is_hbcron(asked) && !would_stall_sqlite(asked) &&
           (!call->only_on_files || is_on(asked, 0, "/"));
}

/* Yields the error that the call gets, or 0. */
static int judge(const struct seccomp_notif *asked) {
    const struct call *call = calls;
    while (call->number != asked->data.nr)
        call++;
    struct sabotage *sabotage = &state.sabotage;
    if (sabotage->error == 0 || !can_fail(call, asked, sabotage->error))
        return 0;
    if (state.fired ? !sabotage->lasts || state.fired != call->name : --sabotage->nth > 0)
        return 0;
    state.fired = call->name;
    return sabotage->error;
}

static void *answer_calls(UNUSED void *unused) {
    for (;;) {
        struct seccomp_notif asked = { 0 };
        if (ioctl(state.fd, SECCOMP_IOCTL_NOTIF_RECV, &asked) < 0) {
            (void) usleep(1000); /* no filter yet, a caller that was interrupted, or none left */
            continue;
        }
        while (asked.data.nr == state.held_number && is_hbcron(&asked)) {
            state.is_holding = true;
            (void) usleep(1000);
        }
        state.is_holding = false;
        pthread_mutex_lock(&state.lock);
        struct seccomp_notif_resp answer = { .id = asked.id, .error = -judge(&asked) };
        pthread_mutex_unlock(&state.lock);
        answer.flags = answer.error == 0 ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0;
        (void) ioctl(state.fd, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
    return NULL;
}

static void *start_filtered(void *line) {
    state.fd = install_filter();
    return state.fd < 0 ? NULL : hbcron_start("%s", (const char *) line);
}

struct instance *saboteur_start(const char *line) {
    pthread_t starter, answerer;
    void *process;
    ck_assert_int_eq(pthread_create(&answerer, NULL, answer_calls, NULL), 0);
    ck_assert_int_eq(pthread_create(&starter, NULL, start_filtered, textf("%s", line)), 0);
    ck_assert_int_eq(pthread_join(starter, &process), 0);
    ck_assert_int_eq(pthread_detach(answerer), 0);
    if (!process)
        return NULL;
    struct instance *daemon = instance_watch(process);
    instance_wait(daemon, 1, "event=daemon.started");
    return daemon;
}

void saboteur_plant(struct sabotage sabotage) {
    pthread_mutex_lock(&state.lock);
    state.sabotage = sabotage;
    state.fired = NULL;
    pthread_mutex_unlock(&state.lock);
}

void saboteur_hold(long number) {
    state.held_number = number;
}

bool saboteur_is_holding(void) {
    return state.is_holding;
}

const char *saboteur_clear(void) {
    state.held_number = -1;
    pthread_mutex_lock(&state.lock);
    state.sabotage = (struct sabotage){ 0 };
    pthread_mutex_unlock(&state.lock);
    return state.fired;
}

#include "process/procfs.h"

#include "base/clock.h"
#include "base/index.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define OOM_SCORE_PATH "/proc/self/oom_score_adj"

enum {
    ENVIRONMENT_MAX_BYTES = 6 * 1024 * 1024, /* the most that exec takes */
};

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
    STAT_PARENT = 4,
    STAT_GROUP = 5,
    STAT_SESSION = 6,
    STAT_THREADS = 20,
    STAT_STARTED = 22,
    STAT_MEMORY = 23,
    STAT_ENVIRONMENT_START = 50,
    STAT_ENVIRONMENT_END = 51,
    STAT_FIELDS,
};

DEFINE_CLEANUP(DIR *, closedir)

int64_t procfs_tick_us(void) {
    return SECOND_US / sysconf(_SC_CLK_TCK);
}

static int open_file(pid_t pid, const char *name) {
    char path[48];
    (void) snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* -ESRCH for a process that is gone, hidden or a zombie. */
static int read_stat(pid_t pid, int64_t fields[STAT_FIELDS]) {
    char text[2048];
    CLEANUP(closep) int fd = open_file(pid, "stat");
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    if (size < 0)
        return errno == EMFILE || errno == ENFILE || errno == ENOMEM ? -ENOMEM : -ESRCH;
    text[size] = '\0';
    char *at = strrchr(text, ')'); /* the name before it may hold anything */
    if (!at || strlen(at) < strlen(") S "))
        return -ESRCH;
    const char state = at[2];
    at += strlen(") S");
    for (int field = STAT_PARENT; field < STAT_FIELDS; field++)
        fields[field] = strtoll(at, &at, 10);
    return state == 'X' || (state == 'Z' && fields[STAT_THREADS] <= 1) ? -ESRCH : 0;
}

static int read_task(pid_t pid, struct task *ret) {
    int64_t fields[STAT_FIELDS];
    int r = read_stat(pid, fields);
    if (r < 0)
        return r;
    *ret = (struct task){
        .pid = pid,
        .parent = (pid_t) fields[STAT_PARENT],
        .group = (pid_t) fields[STAT_GROUP],
        .session = (pid_t) fields[STAT_SESSION],
        .started_us = fields[STAT_STARTED] * procfs_tick_us(),
    };
    return 0;
}

static pid_t parse_pid(const char *text) {
    int64_t pid;
    return text_to_integer(text, 1, INT32_MAX, &pid) < 0 ? 0 : (pid_t) pid;
}

/* The /proc of another namespace would name the wrong processes. */
static bool is_our_namespace(void) {
    char self[16] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 && parse_pid(self) == getpid();
}

int procfs_list(struct tasks *ret) {
    if (!is_our_namespace())
        return -ENOENT;
    CLEANUP(closedirp) DIR *folder = opendir("/proc");
    if (!folder)
        return errno == EACCES ? -ENOENT : -errno;
    struct tasks tasks = { 0 };
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct task task;
        pid_t pid = parse_pid(entry->d_name);
        int r = pid > 0 ? read_task(pid, &task) : -ESRCH;
        if (r >= 0) {
            *APPEND(tasks.items, tasks.count) = task;
        } else if (r != -ESRCH) {
            free(tasks.items);
            return r;
        }
    }
    if (tasks.count > 0)
        qsort(tasks.items, tasks.count, sizeof *tasks.items, compare_int);
    *ret = tasks;
    return 0;
}

int procfs_read_environment(pid_t pid, struct buffer *out) {
    CLEANUP(closep) int fd = open_file(pid, "environ");
    int r = fd < 0 ? -errno : buffer_read(out, fd, ENVIRONMENT_MAX_BYTES);
    int64_t fields[STAT_FIELDS];
    if (r < 0 || read_stat(pid, fields) < 0 || fields[STAT_MEMORY] == 0)
        return r;
    const int64_t start = fields[STAT_ENVIRONMENT_START], end = fields[STAT_ENVIRONMENT_END];
    return (end == 0 ? out->size > 0 : end - start == (int64_t) out->size) ? 0 : -EAGAIN;
}

void procfs_signal(const struct task *task, int number) {
    /* Opened before the check, the pidfd can only be the process that passes it. */
    CLEANUP(closep) int pidfd = (int) syscall(SYS_pidfd_open, task->pid, 0);
    struct task now = { 0 };
    if (read_task(task->pid, &now) < 0 || now.started_us != task->started_us)
        return;
    if (pidfd >= 0)
        (void) syscall(SYS_pidfd_send_signal, pidfd, number, NULL, 0);
    else
        (void) kill(task->pid, number);
}

bool procfs_oom_protected(void) {
    char sign;
    CLEANUP(closep) int fd = open(OOM_SCORE_PATH, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read(fd, &sign, 1) == 1 && sign == '-';
}

void procfs_drop_oom_protection(void) {
    CLEANUP(closep) int fd = open(OOM_SCORE_PATH, O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        (void) write_all(fd, "0", 1);
}

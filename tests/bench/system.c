#include "bench/system.h"

#include "base/words.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static pid_t *children; /* 0 once reaped */
static size_t child_count;

FILE *file_create(const char *path) {
    FILE *file = fopen(path, "we");
    if (!file)
        err(EXIT_FAILURE, "%s", path);
    return file;
}

void file_close(FILE *file) {
    if (ferror(file) || fclose(file) != 0)
        err(EXIT_FAILURE, "cannot write a file");
}

char *file_read(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *path = xvasprintf(format, arguments);
    va_end(arguments);
    CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct buffer text = { 0 };
    if (fd < 0 || buffer_read(&text, fd, INT32_MAX) < 0)
        err(EXIT_FAILURE, "%s", path);
    return buffer_take(&text);
}

double ms_since(int64_t steady_us) {
    return (double) (clock_steady_us() - steady_us) / MILLISECOND_US;
}

void sleep_us(int64_t span_us) {
    clock_sleep_until(clock_steady_us() + span_us);
}

void sleep_until(int64_t wall_us) {
    sleep_us(wall_us - clock_wall_us());
}

int64_t next_tick_us(void) {
    return (clock_wall_us() / SECOND_US + 1) * SECOND_US;
}

static void kill_children(void) {
    for (size_t i = 0; i < child_count; i++)
        if (children[i])
            (void) finish(children[i], SIGKILL);
}

/* `setting` may be NULL. The caller frees the array alone. */
static char **environment_with(char *setting) {
    char **all = NULL;
    size_t count = 0, name_length = setting ? strcspn(setting, "=") + 1 : 0;
    for (char **inherited = environ; *inherited; inherited++)
        if (!setting || strncmp(*inherited, setting, name_length) != 0)
            *APPEND(all, count) = *inherited;
    *APPEND(all, count) = setting;
    *APPEND(all, count) = NULL;
    return all;
}

pid_t spawn(const char *log, const char *line) {
    CLEANUP(strings_free) struct strings words = { 0 };
    if (words_split(line, &words) < 0 || (child_count == 0 && atexit(kill_children) != 0))
        errx(EXIT_FAILURE, "cannot start %s", line);
    bool has_setting = strchr(words.items[0], '=');
    CLEANUP(freep) char **environment = environment_with(has_setting ? words.items[0] : NULL);
    char **argv = words.items + has_setting;

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC,
                                     0644);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    pid_t pid;
    errno = posix_spawnp(&pid, argv[0], &files, NULL, argv, environment);
    if (errno != 0)
        err(EXIT_FAILURE, "cannot start %s", line);
    posix_spawn_file_actions_destroy(&files);
    return *APPEND(children, child_count) = pid;
}

struct cost finish(pid_t pid, int signal_number) {
    struct cost cost = { 0 };
    struct rusage usage = { 0 };
    (void) kill(pid, signal_number);
    (void) wait4(pid, &cost.status, 0, &usage);
    for (size_t i = 0; i < child_count; i++)
        if (children[i] == pid)
            children[i] = 0;
    cost.cpu_ms = (double) (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 +
                  (double) (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3;
    return cost;
}

struct cost run_line(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *line = xvasprintf(format, arguments);
    va_end(arguments);
    (void) unlink("command.log"); /* emptying it would count, and ext4 flushes what was emptied */
    int64_t start_us = clock_steady_us();
    struct cost cost = finish(spawn("command.log", line), 0);
    cost.ms = ms_since(start_us);
    if (cost.status != 0)
        errx(EXIT_FAILURE, "%s failed:\n%.2000s", line, file_read("command.log"));
    return cost;
}

double process_cpu_ms(pid_t pid) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
        errx(EXIT_FAILURE, "cannot read the CPU time of %d", pid);
    return (double) used.tv_sec * 1e3 + (double) used.tv_nsec / 1e6;
}

static double number_after(const char *text, const char *label) {
    const char *found = strstr(text, label);
    if (!found)
        errx(EXIT_FAILURE, "/proc does not tell %s", label);
    return strtod(found + strlen(label), NULL);
}

double process_anonymous_mib(pid_t pid) {
    CLEANUP(freep) char *text = file_read("/proc/%d/smaps_rollup", pid);
    return number_after(text, "\nAnonymous:") / 1024;
}

double process_switches(pid_t pid) {
    CLEANUP(freep) char *pattern = xasprintf("/proc/%d/task/*/status", pid);
    CLEANUP(globfree) glob_t threads = { 0 };
    if (glob(pattern, 0, NULL, &threads) != 0)
        errx(EXIT_FAILURE, "%d is gone", pid);
    double sum = 0;
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        CLEANUP(freep) char *text = file_read("%s", threads.gl_pathv[i]);
        sum += number_after(text, "\nvoluntary_ctxt_switches:");
    }
    return sum;
}

static long blocking_call(pid_t pid) {
    CLEANUP(freep) char *text = file_read("/proc/%d/syscall", pid);
    return strtol(text, NULL, 10);
}

bool process_sleeps(pid_t pid) {
    return blocking_call(pid) == SYS_clock_nanosleep;
}

bool process_awaits_events(pid_t pid) {
    long call = blocking_call(pid);
#ifdef SYS_epoll_wait
    if (call == SYS_epoll_wait)
        return true;
#endif
    return call == SYS_epoll_pwait || call == SYS_epoll_pwait2;
}

/* floor sh|none LIST TIME [USER]: the least that a scheduler can do. It starts each command of LIST
 * at TIME, or every second if that is 0, and keeps no log or ledger. */
#include "base/words.h"

#include <err.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

static struct strings read_job(const char *line, bool through_shell) {
    const char *command = strchr(line, '\t') + 1;
    struct strings words = { 0 };
    if (words_split(through_shell ? "/bin/sh -c" : command, &words) < 0)
        errx(EXIT_FAILURE, "an open quote in %s", command);
    if (through_shell)
        strings_add(&words, xstrdup(command));
    return words;
}

static void start(char *const *words) {
    if (vfork() == 0) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork): it is the measure */
        execv(words[0], words);
        _exit(EXIT_FAILURE);
    }
}

/* A lookup may hang, and takes locks and memory, so it needs a process of its own. */
static void start_as(const char *user, char *const *words) {
    if (fork() != 0)
        return;
    const struct passwd *entry = getpwnam(user);
    if (entry && initgroups(user, entry->pw_gid) == 0 && setgid(entry->pw_gid) == 0 &&
        setuid(entry->pw_uid) == 0)
        execv(words[0], words);
    _exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
    FILE *list = argc == 4 || argc == 5 ? fopen(argv[2], "re") : NULL;
    if (!list)
        errx(EXIT_FAILURE, "usage: floor sh|none LIST TIME [USER]");
    struct strings *jobs = NULL;
    size_t count = 0;
    for (char line[1024]; fgets(line, sizeof line, list);)
        *APPEND(jobs, count) = read_job(strtok(line, "\n"), strcmp(argv[1], "sh") == 0);

    time_t once = strtoll(argv[3], NULL, 10);
    struct itimerspec when = { .it_value.tv_sec = once ? once : time(NULL) + 1,
                               .it_interval.tv_sec = !once };
    int timer = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC);
    if (timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, NULL) < 0)
        err(EXIT_FAILURE, "timerfd");
    (void) signal(SIGCHLD, SIG_IGN);
    dprintf(STDOUT_FILENO, "ready\n");
    for (uint64_t ticks; read(timer, &ticks, sizeof ticks) > 0;)
        for (size_t i = 0; i < count; i++)
            if (argv[4])
                start_as(argv[4], jobs[i].items);
            else
                start(jobs[i].items);
    return EXIT_FAILURE;
}

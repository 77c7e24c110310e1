#include "support/command.h"

#include "base/words.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static struct started *start(const char *name, const struct strings *argv) {
    static int count;
    struct started *started = keep(xcalloc(1, sizeof *started));
    started->out_file = scratch_path(textf("%s-%d.out.log", name, ++count));
    started->err_file = scratch_path(textf("%s-%d.err.log", name, count));

    const int writing = O_WRONLY | O_CREAT | O_APPEND;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, started->out_file, writing, 0644);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, started->err_file, writing, 0644);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    int error = posix_spawn(&started->pid, "/usr/bin/env", &files, NULL, argv->items, environ);
    posix_spawn_file_actions_destroy(&files);
    ck_assert_msg(error == 0, "cannot start %s: %s", name, strerror(error));
    return started;
}

static bool has_flag(const struct strings *words, const char *flag) {
    for (size_t i = 0; i < words->count; i++)
        if (text_starts_with(words->items[i], flag))
            return true;
    return false;
}

static void add_place(struct strings *argv, const struct strings *words, const char *flag,
                      const char *name) {
    if (has_flag(words, flag))
        return;
    strings_add(argv, xstrdup(flag));
    strings_add(argv, xstrdup(scratch_path(name)));
}

struct started *hbcron_start(const char *format, ...) {
    FORMATTED(line, format);
    CLEANUP(strings_free) struct strings words = { 0 };
    CLEANUP(strings_free) struct strings argv = { 0 };
    ck_assert_msg(words_split(line, &words) >= 0, "an open quote in: %s", line);

    size_t i = 0;
    strings_add(&argv, xstrdup("env"));
    while (i < words.count && words.items[i][0] != '-' && strchr(words.items[i], '='))
        strings_add(&argv, xstrdup(words.items[i++]));
    strings_add(&argv, xstrdup(HBCRON_BINARY));
    const char *name = "hbcron";
    if (i < words.count && words.items[i][0] != '-') {
        if (strcmp(words.items[i], "daemon") == 0)
            name = "daemon";
        strings_add(&argv, xstrdup(words.items[i++]));
        add_place(&argv, &words, "--config", "hbcron.conf");
        add_place(&argv, &words, "--state-dir", "state");
        if (!has_flag(&words, "--crontab"))
            add_place(&argv, &words, "--jobs", "jobs.d");
    }
    while (i < words.count)
        strings_add(&argv, xstrdup(words.items[i++]));
    return start(name, &argv);
}

struct started *shell_start(const char *format, ...) {
    FORMATTED(script, format);
    const char *words[] = { "env", textf("HBCRON=%s", HBCRON_BINARY), "/bin/sh", "-c", script };
    CLEANUP(strings_free) struct strings argv = { 0 };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        strings_add(&argv, xstrdup(words[i]));
    return start("shell", &argv);
}

bool started_has_ended(struct started *started) {
    int status;
    if (!started->ended && waitpid(started->pid, &status, WNOHANG) == started->pid) {
        started->ended = true;
        started->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return started->ended;
}

void started_signal(struct started *started, int number) {
    ck_assert_msg(!started_has_ended(started), "it has already ended, with status %d",
                  started->status);
    ck_assert_int_eq(kill(started->pid, number), 0);
}

struct ran started_finish(struct started *started) {
    WAIT_FOR(started_has_ended(started), "the end of the writer of %s", started->out_file);
    struct ran ran = {
        .status = started->status,
        .out = scratch_read(started->out_file),
        .err = scratch_read(started->err_file),
    };
    ran.json = keep(json_loads(ran.out, 0, NULL));
    /* A sanitizer exits 1, which the test may well expect. */
    ASSERT_LACKS(ran.err, "Sanitizer:");
    ASSERT_LACKS(ran.err, ": runtime error: ");
    return ran;
}

/* The files go, so that a failure's report is not buried under every command before it. */
static struct ran finish_and_tidy(struct started *started) {
    struct ran ran = started_finish(started);
    (void) unlink(started->out_file);
    (void) unlink(started->err_file);
    return ran;
}

struct ran hbcron(const char *format, ...) {
    FORMATTED(line, format);
    return finish_and_tidy(hbcron_start("%s", line));
}

struct ran shell_at_length(const char *format, ...) {
    FORMATTED(script, format);
    struct started *started = shell_start("%s", script);
    while (!started_has_ended(started))
        (void) usleep(10000);
    return finish_and_tidy(started);
}

struct ran shell(const char *format, ...) {
    FORMATTED(script, format);
    return finish_and_tidy(shell_start("%s", script));
}

void assert_status(struct ran ran, int wanted, const char *file, int line) {
    _mark_point(file, line);
    if (ran.status != wanted)
        _ck_assert_failed(file, line, "", "exit status %d, not %d\n%.1500s%.1500s", ran.status,
                          wanted, ran.out, ran.err);
}

/* The socket stays bound, and never listens: the kernel gives its port to nobody else. */
int free_port(void) {
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_ge(fd, 0);
    ck_assert_int_eq(bind(fd, (struct sockaddr *) &address, size), 0);
    ck_assert_int_eq(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)), 0);
    ck_assert_int_eq(getsockname(fd, (struct sockaddr *) &address, &size), 0);
    return ntohs(address.sin_port);
}

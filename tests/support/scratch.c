#include "support/scratch.h"

#include "base/buffer.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* Not under TMPDIR: other users must get there, and a socket's path must be short. */
static char root[] = "/tmp/hbcron-test.XXXXXX";
static char *folder;
static pid_t owner;

/* Only a test that passes gets as far as exit(3). */
static void mark_passed(void) {
    if (getpid() == owner)
        (void) unlink(textf("%s.unfinished", folder));
}

static void replace_file(const char *path, const void *bytes, size_t size) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
        (void) mkdir(textf("%.*s", (int) (slash - path), path), 0755);

    const char *base = strrchr(path, '/') + 1;
    const char *draft = textf("%.*s.draft", (int) (base - path), path);
    CLEANUP(closep) int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    ck_assert_msg(fd >= 0 && write_all(fd, bytes, size) == 0 && rename(draft, path) == 0,
                  "cannot write %s: %s", path, strerror(errno));
}

const char *scratch(void) {
    if (folder)
        return folder;
    folder = xasprintf("%s/XXXXXX", root);
    ck_assert(mkdtemp(folder) && chmod(folder, 0755) == 0 && chdir(folder) == 0);
    ck_assert(mkdir("jobs.d", 0755) == 0 && mkdir("out", 0) == 0 && chmod("out", 0777) == 0);
    setenv("PWD", folder, 1);
    replace_file(textf("%s/hbcron.conf", folder), "", 0);
    replace_file(textf("%s.unfinished", folder), test_name(), strlen(test_name()));
    owner = getpid();
    atexit(mark_passed);
    return folder;
}

char *scratch_path(const char *name) {
    const char *base = scratch();
    return name[0] == '/' ? textf("%s", name) : textf("%s/%s", base, name);
}

void scratch_write_bytes(const char *name, const void *bytes, size_t size) {
    replace_file(scratch_path(name), bytes, size);
}

void scratch_write(const char *name, const char *format, ...) {
    FORMATTED(text, format);
    scratch_write_bytes(name, text, strlen(text));
}

static int read_file(const char *name, struct buffer *out) {
    CLEANUP(closep) int fd = open(scratch_path(name), O_RDONLY | O_CLOEXEC);
    return fd < 0 ? -errno : buffer_read(out, fd, INT32_MAX);
}

char *scratch_read(const char *name) {
    struct buffer contents = { 0 };
    int r = read_file(name, &contents);
    ck_assert_msg(r >= 0, "cannot read %s: %s", name, strerror(-r));
    return keep(buffer_take(&contents));
}

bool scratch_has(const char *name) {
    return access(scratch_path(name), F_OK) == 0;
}

size_t scratch_count_lines(const char *name) {
    CLEANUP(buffer_free) struct buffer contents = { 0 };
    (void) read_file(name, &contents);
    size_t count = 0;
    for (size_t i = 0; i < contents.size; i++)
        count += contents.data[i] == '\n';
    return count;
}

void scratch_setup(void) {
    if (!mkdtemp(root) || chmod(root, 0755) < 0)
        err(EXIT_FAILURE, "cannot make %s", root);
}

static void run_on_root(const char *script) {
    pid_t pid = fork();
    if (pid == 0) {
        execl("/bin/sh", "sh", "-c", script, "sh", root, NULL);
        _exit(127);
    }
    (void) waitpid(pid, NULL, 0);
}

void scratch_teardown(bool failed) {
    if (failed)
        run_on_root("for mark in \"$1\"/*.unfinished; do for log in \"${mark%.*}\"/*.log; do"
                    "  [ -f \"$log\" ] && [ -s \"$log\" ] || continue;"
                    "  echo \"--- $(cat \"$mark\"): the end of ${log##*/}\";"
                    "  tail -n 30 \"$log\" | cut -c -400;"
                    "done; done");
    if (getenv("KEEP_SCRATCH"))
        printf("kept %s\n", root);
    else
        run_on_root("chmod -Rf u+rwX \"$1\"; rm -rf --one-file-system \"$1\"");
}

#include "process/origin.h"

#include "process/environment.h"
#include "process/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DESCRIPTORS_MAX = 1 << 20,   /* the kernel's usual ceiling */
    DESCRIPTORS_GROWN = 1 << 14, /* 128 KiB of kernel memory */
    DESCRIPTORS_LEFT_LOW = 512,  /* for monitors, name lookups and clients */
};

static int raise_descriptor_limit(struct origin *origin) {
    if (getrlimit(RLIMIT_NOFILE, &origin->given_limit) < 0)
        return -errno;
    struct rlimit limit = origin->given_limit;
    limit.rlim_cur = MIN(limit.rlim_max, DESCRIPTORS_MAX);
    if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
        limit = origin->given_limit;
    origin->descriptor_limit = (int) MIN(limit.rlim_cur, DESCRIPTORS_MAX);
    origin->first_pipe_fd = MIN(origin->descriptor_limit / 2, DESCRIPTORS_LEFT_LOW);
    return 0;
}

/* Once there are threads, each doubling of the table waits for RCU, in the midst of a burst. */
static void grow_descriptor_table(const struct origin *origin) {
    const int last = MIN(origin->descriptor_limit, DESCRIPTORS_GROWN) - 1;
    closep(&(int){ fcntl(origin->null_fd, F_DUPFD_CLOEXEC, last) });
}

static uint64_t find_changed_signals(void) {
    uint64_t changed = 0;
    for (int number = 1; number <= 64; number++) {
        struct sigaction action;
        /* libc hides the two that it uses, and the daemon may yet ignore those of a failed write.
         */
        if (sigaction(number, NULL, &action) < 0 || action.sa_handler != SIG_DFL ||
            number == SIGPIPE || number == SIGXFSZ)
            changed |= UINT64_C(1) << (number - 1);
    }
    return changed;
}

static bool is_current_directory(const char *path) {
    struct stat here, there;
    return path && stat(".", &here) == 0 && stat(path, &there) == 0 &&
           here.st_dev == there.st_dev && here.st_ino == there.st_ino;
}

int origin_note(struct origin *origin) {
    do /* a standard descriptor that is closed must not become a pipe */
        origin->null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    while (origin->null_fd >= 0 && origin->null_fd <= STDERR_FILENO);
    if (origin->null_fd < 0)
        return -errno;
    int r = raise_descriptor_limit(origin);
    if (r < 0)
        return r;
    grow_descriptor_table(origin);
    /* A forked child would merge the fast bins, and so copy every page that they are on. */
    (void) mallopt(M_MXFAST, 0);
    origin->environment = environment_inherit();
    origin->changed_signals = find_changed_signals();
    origin->has_close_range = close_range(~0U, ~0U, 0) == 0; /* Linux 5.9, and seccomp willing */
    origin->oom_protected = procfs_oom_protected();
    origin->under_systemd = getenv("INVOCATION_ID");
    origin->at_home = is_current_directory(getenv("HOME"));
    return 0;
}

void origin_release(struct origin *origin) {
    strings_free(&origin->environment);
    closep(&origin->null_fd);
}

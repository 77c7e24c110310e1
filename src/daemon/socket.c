#include "daemon/socket.h"

#include "base/log.h"
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_NAME "control"

enum {
    POLL_NS = 20 * 1000 * 1000,
    QUIET_POLLS = 10, /* a daemon that is starting has the lock a moment before it listens */
};

/* An address has room for 107 bytes, so a longer path goes by way of `*folder_fd`. */
static int make_address(const char *state_dir, struct sockaddr_un *address, int *folder_fd) {
    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    size_t room = sizeof address->sun_path;
    if ((size_t) snprintf(address->sun_path, room, "%s/" SOCKET_NAME, state_dir) < room)
        return 0;
    *folder_fd = open(state_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (*folder_fd < 0)
        return -errno;
    (void) snprintf(address->sun_path, room, "/proc/self/fd/%d/" SOCKET_NAME, *folder_fd);
    return 0;
}

static int open_socket(const char *state_dir, bool listens) {
    CLEANUP(closep) int folder_fd = -1;
    struct sockaddr_un address;
    int r = make_address(state_dir, &address, &folder_fd);
    if (r < 0)
        return r;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (listens ? SOCK_NONBLOCK : 0), 0);
    if (fd < 0)
        return -errno;
    const struct sockaddr *generic = (const struct sockaddr *) &address;
    /* bind gives the file the mode that the socket has. */
    if (listens ? fchmod(fd, 0600) == 0 && bind(fd, generic, sizeof address) == 0 &&
                      listen(fd, SOMAXCONN) == 0
                : connect(fd, generic, sizeof address) == 0)
        return fd;
    r = -errno;
    (void) close(fd);
    return r;
}

void socket_remove(const char *state_dir) {
    CLEANUP(freep) char *path = xasprintf("%s/" SOCKET_NAME, state_dir);
    (void) unlink(path);
}

int socket_listen(const char *state_dir, struct cause *cause) {
    socket_remove(state_dir);
    int fd = open_socket(state_dir, true);
    if (fd < 0)
        return cause_set(cause, fd, "cannot make the control socket in %s: %s", state_dir,
                         strerror(-fd));
    return fd;
}

int socket_connect(const char *state_dir, struct cause *cause) {
    int fd = open_socket(state_dir, false);
    if (fd == -ENOENT || fd == -ENOTDIR || fd == -ECONNREFUSED)
        return cause_set(cause, -ECONNREFUSED,
                         "no daemon is running on %s; start it, or name its --state-dir%s",
                         state_dir, geteuid() != 0 ? "; for the system's, use sudo" : "");
    if (fd == -EACCES)
        return cause_set(
            cause, fd,
            "%s is for root and the daemon's own user; use sudo, or name another --state-dir",
            state_dir);
    if (fd < 0)
        return cause_set(cause, fd, "cannot reach the daemon in %s: %s", state_dir, strerror(-fd));
    return fd;
}

struct ucred socket_peer(int fd) {
    struct ucred peer = { .uid = (uid_t) -1, .gid = (gid_t) -1 };
    (void) getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer });
    return peer;
}

/* Yields whether we were told to stop. A signal that is not blocked does that by itself. */
static bool wait_a_moment(void) {
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    return sigtimedwait(&stops, NULL, &(struct timespec){ .tv_nsec = POLL_NS }) > 0;
}

int socket_connect_or_lock(const char *state_dir, bool *ret_is_daemon, struct cause *cause) {
    for (unsigned polls = 0;; polls++) {
        /* The lock first: a dead daemon's socket lives on for a moment in a child that it made. */
        int fd = store_lock(state_dir, false, cause);
        *ret_is_daemon = fd == -EBUSY;
        if (fd != -EBUSY || (fd = socket_connect(state_dir, cause)) != -ECONNREFUSED)
            return fd;
        if (polls == QUIET_POLLS)
            log_say(LEVEL_WARNING, "state.busy", NULL,
                    "waiting for another hbcron, probably 'hbcron run', to finish with %s",
                    state_dir);
        log_flush();
        if (wait_a_moment())
            return cause_set(cause, -EINTR, "stopped while waiting for %s", state_dir);
    }
}

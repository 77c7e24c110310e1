#include "cluster/relay.h"

#include "base/buffer.h"
#include "support/command.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum {
    ENDS_MAX = 256,
    CHUNK_BYTES = 64 * 1024,
};

struct relay {
    int port, target_port;
    /* For the thread alone. A client's end is even, and its server's follows; last, the listener.
     */
    struct pollfd ends[ENDS_MAX + 1];
    bool is_dead[ENDS_MAX / 2];

    atomic_bool is_dropping;
    _Atomic(const char *) part; /* the thread clears it once the mishap has happened */
    enum mishap mishap;
    struct buffer held;
    int held_fd;
};

static int open_socket(int port, bool listens) {
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons((uint16_t) port),
                                   .sin_addr = { htonl(INADDR_LOOPBACK) } };
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    (void) setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    (void) setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    if (listens ? bind(fd, (struct sockaddr *) &address, sizeof address) == 0 && listen(fd, 16) == 0
                : connect(fd, (struct sockaddr *) &address, sizeof address) == 0)
        return fd;
    closep(&fd);
    return -1;
}

static void close_pair(struct relay *relay, size_t pair) {
    for (size_t end = 2 * pair; end <= 2 * pair + 1; end++) {
        closep(&relay->ends[end].fd);
        relay->ends[end].fd = -1;
    }
}

static void accept_client(struct relay *relay) {
    size_t pair = 0;
    while (pair < ENDS_MAX / 2 - 1 && relay->ends[2 * pair].fd >= 0)
        pair++;
    close_pair(relay, pair);
    relay->is_dead[pair] = false;
    relay->ends[2 * pair].fd = accept4(relay->ends[ENDS_MAX].fd, NULL, NULL, SOCK_CLOEXEC);
    relay->ends[2 * pair + 1].fd = open_socket(relay->target_port, false);
    if (relay->ends[2 * pair + 1].fd < 0)
        close_pair(relay, pair);
}

static void carry(struct relay *relay, size_t from) {
    char bytes[CHUNK_BYTES];
    struct pollfd *to = &relay->ends[from ^ 1];
    bool *is_dead = &relay->is_dead[from / 2];
    ssize_t size = recv(relay->ends[from].fd, bytes, sizeof bytes, 0);
    if (size <= 0) {
        close_pair(relay, from / 2);
        return;
    }
    *is_dead |= relay->is_dropping;
    if (*is_dead)
        return;
    const char *part = relay->part;
    *is_dead = part && from % 2 == 0 && memmem(bytes, (size_t) size, part, strlen(part));
    if (*is_dead && relay->mishap == HOLD_REQUEST) {
        buffer_add(&relay->held, bytes, (size_t) size);
        relay->held_fd = to->fd;
        to->fd = -1;
    } else {
        (void) send(to->fd, bytes, (size_t) size, MSG_NOSIGNAL);
    }
    if (*is_dead)
        relay->part = NULL;
}

static void *serve(void *context) {
    struct relay *relay = context;
    for (;;) {
        (void) poll(relay->ends, COUNT_OF(relay->ends), -1);
        for (size_t end = 0; end < ENDS_MAX; end++)
            if (relay->ends[end].revents && relay->ends[end].fd >= 0)
                carry(relay, end);
        if (relay->ends[ENDS_MAX].revents)
            accept_client(relay);
    }
    return NULL;
}

struct relay *relay_start(int target_port) {
    struct relay *relay = keep(xcalloc(1, sizeof *relay));
    relay->port = free_port();
    relay->target_port = target_port;
    for (size_t end = 0; end <= ENDS_MAX; end++)
        relay->ends[end] = (struct pollfd){ .fd = -1, .events = POLLIN };
    relay->ends[ENDS_MAX].fd = open_socket(relay->port, true);
    ck_assert_int_ge(relay->ends[ENDS_MAX].fd, 0);
    pthread_t thread;
    ck_assert(pthread_create(&thread, NULL, serve, relay) == 0 && pthread_detach(thread) == 0);
    return relay;
}

int relay_port(const struct relay *relay) {
    return relay->port;
}

void relay_set_dropping(struct relay *relay, bool is_dropping) {
    relay->is_dropping = is_dropping;
}

void relay_cause(struct relay *relay, enum mishap mishap, const char *part) {
    relay->mishap = mishap;
    relay->part = part;
    WAIT_FOR(!relay->part, "a request with %s", part);
}

void relay_release(struct relay *relay) {
    ck_assert_int_eq(write_all(relay->held_fd, relay->held.data, relay->held.size), 0);
    struct pollfd server = { .fd = relay->held_fd, .events = POLLIN };
    ck_assert_int_eq(poll(&server, 1, PATIENCE_US / MILLISECOND_US), 1);
    closep(&relay->held_fd);
    buffer_free(&relay->held);
}

#include "daemon/endpoints.h"

#include "daemon/acceptor.h"
#include "daemon/responder.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The host is empty for none. */
struct address {
    char host[NI_MAXHOST], port[NI_MAXSERV];
};

struct endpoints {
    const struct daemon *daemon;
    struct address address;
    struct acceptor acceptor;
    struct responder *responder; /* from the first time that it is needed */
};

DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

static struct address address_of(const char *host, const char *port) {
    struct address address = { "", "" };
    if (host && port) {
        COPY_TEXT(address.host, host);
        COPY_TEXT(address.port, port);
    }
    return address;
}

static int open_socket(const struct address *address) {
    const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                                    .ai_socktype = SOCK_STREAM };
    CLEANUP(freeaddrinfop) struct addrinfo *found = NULL;
    if (getaddrinfo(address->host, address->port, &hints, &found) != 0)
        return -EADDRNOTAVAIL;
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -errno;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
        bind(fd, found->ai_addr, found->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int r = -errno;
    (void) close(fd);
    return r;
}

static void on_connection(void *context, int fd) {
    const struct endpoints *endpoints = context;
    responder_serve(endpoints->responder, fd);
}

static void stop_listening(struct endpoints *endpoints) {
    acceptor_close(&endpoints->acceptor);
    endpoints->address = address_of(NULL, NULL);
}

/* Takes `fd` over, or passes on the error that it is. */
static int listen_on(struct endpoints *endpoints, const struct address *address, int fd) {
    if (fd < 0)
        return fd;
    endpoints->acceptor = (struct acceptor){ fd, on_connection, .context = endpoints };
    endpoints->address = *address;
    int r = endpoints->responder ? 0 : responder_new(endpoints->daemon, &endpoints->responder);
    if (r >= 0)
        r = acceptor_start(&endpoints->acceptor, endpoints->daemon->loop);
    if (r < 0)
        stop_listening(endpoints);
    return r;
}

struct endpoints *endpoints_new(const struct daemon *daemon, const json_t *handed) {
    struct endpoints *endpoints = xmalloc(sizeof *endpoints);
    *endpoints = (struct endpoints){ .daemon = daemon, .acceptor.fd = -1 };
    struct address address =
        address_of(json_get_text(handed, "host"), json_get_text(handed, "port"));
    if (handed) /* endpoints_follow makes up for a failure */
        (void) listen_on(endpoints, &address, descriptor_take_over(handed));
    return endpoints;
}

void endpoints_free(struct endpoints *endpoints) {
    if (!endpoints)
        return;
    stop_listening(endpoints);
    responder_free(endpoints->responder);
    free(endpoints);
}

int endpoints_follow(struct endpoints *endpoints, const struct settings *settings,
                     struct cause *cause) {
    const struct address old = endpoints->address,
                         wanted = address_of(settings->listen_host, settings->listen_port);
    if (strcmp(old.host, wanted.host) == 0 && strcmp(old.port, wanted.port) == 0)
        return 0;
    stop_listening(endpoints); /* first, since the two may overlap */
    int r = *wanted.host != '\0' ? listen_on(endpoints, &wanted, open_socket(&wanted)) : 0;
    if (r >= 0)
        return 0;
    if (*old.host != '\0')
        (void) listen_on(endpoints, &old, open_socket(&old));
    return cause_set(cause, r, "cannot listen on %s, port %s: %s", wanted.host, wanted.port,
                     strerror(-r));
}

json_t *endpoints_hand_over(const struct endpoints *endpoints) {
    if (endpoints->acceptor.fd < 0)
        return NULL;
    json_t *handed = descriptor_hand_over(endpoints->acceptor.fd);
    json_put_text(handed, "host", endpoints->address.host);
    json_put_text(handed, "port", endpoints->address.port);
    return handed;
}

#include "heartbeat/admission.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

TAILQ_HEAD(tickets, ticket);

struct server {
    TAILQ_ENTRY(server) link;
    struct tickets prompt, suspect;
    struct tickets flying; /* newest first */
    char name[];
};

void admission_init(struct admission *admission) {
    *admission = (struct admission){ .servers.compare = compare_text };
    TAILQ_INIT(&admission->turns);
}

static struct server *server_get(struct admission *admission, const char *name) {
    struct server *server = INDEX_FIND_OWNER(&admission->servers, name, struct server, name);
    if (server)
        return server;
    server = xmalloc(sizeof *server + strlen(name) + 1);
    memcpy(server->name, name, strlen(name) + 1);
    TAILQ_INIT(&server->prompt);
    TAILQ_INIT(&server->suspect);
    TAILQ_INIT(&server->flying);
    (void) index_add(&admission->servers, server->name);
    return server;
}

static struct ticket *first_waiting(const struct server *server) {
    return TAILQ_FIRST(TAILQ_EMPTY(&server->prompt) ? &server->suspect : &server->prompt);
}

static struct tickets *waiting_list(const struct ticket *ticket) {
    return ticket->is_suspect ? &ticket->server->suspect : &ticket->server->prompt;
}

void admission_enter(struct admission *admission, struct ticket *ticket, const char *server_name,
                     bool is_suspect) {
    struct server *server = server_get(admission, server_name);
    *ticket = (struct ticket){ .server = server, .is_suspect = is_suspect };
    if (!first_waiting(server))
        TAILQ_INSERT_TAIL(&admission->turns, server, link);
    TAILQ_INSERT_TAIL(waiting_list(ticket), ticket, link);
}

/* Also sends the server to the back of the turns. */
static void stop_waiting(struct admission *admission, struct ticket *ticket) {
    TAILQ_REMOVE(waiting_list(ticket), ticket, link);
    TAILQ_REMOVE(&admission->turns, ticket->server, link);
    if (first_waiting(ticket->server))
        TAILQ_INSERT_TAIL(&admission->turns, ticket->server, link);
}

void admission_leave(struct admission *admission, struct ticket *ticket) {
    struct server *server = ticket->server;
    if (!server)
        return;
    if (ticket->in_flight) {
        TAILQ_REMOVE(&server->flying, ticket, link);
        admission->in_flight--;
    } else {
        stop_waiting(admission, ticket);
    }
    *ticket = (struct ticket){ 0 };
    if (first_waiting(server) || !TAILQ_EMPTY(&server->flying))
        return;
    index_remove(&admission->servers, server->name);
    free(server);
}

static size_t ceiling_for(const struct ticket *ticket) {
    if (TAILQ_EMPTY(&ticket->server->flying))
        return ticket->is_suspect ? REQUESTS_SHARED : REQUESTS_MAX;
    return ticket->is_suspect ? REQUESTS_SUSPECT : REQUESTS_SHARED;
}

static int64_t window_opens_us(const struct server *server) {
    const struct ticket *ticket = TAILQ_FIRST(&server->flying);
    for (int i = 1; ticket && i < SERVER_WINDOW; i++)
        ticket = TAILQ_NEXT(ticket, link);
    return ticket ? ticket->started_us + STALL_US : 0;
}

struct ticket *admission_next(struct admission *admission, int64_t now_us, int64_t *ret_us) {
    *ret_us = NEVER;
    struct server *server;
    TAILQ_FOREACH(server, &admission->turns, link) {
        struct ticket *ticket = first_waiting(server);
        if (admission->in_flight >= ceiling_for(ticket))
            continue;
        if (window_opens_us(server) > now_us) {
            *ret_us = MIN(*ret_us, window_opens_us(server));
            continue;
        }
        stop_waiting(admission, ticket);
        TAILQ_INSERT_HEAD(&server->flying, ticket, link);
        ticket->in_flight = true;
        ticket->started_us = now_us;
        admission->in_flight++;
        return ticket;
    }
    return NULL;
}

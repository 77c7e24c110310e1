/* Which waiting request starts next. Requests in flight are bounded, and shared out so that hung
 * ones leave room for the rest. No I/O and no clock. */
#pragma once

#include "base/clock.h"
#include "base/index.h"

#include <stdbool.h>
#include <sys/queue.h>

enum {
    /* Each holds two descriptors at most, while it looks a name up or connects. */
    REQUESTS_MAX = 112,
    /* The last few are kept for servers that have nothing in flight and have not been hanging. */
    REQUESTS_SHARED = 104,
    /* A URL that hung last time does not join others of its server past this. */
    REQUESTS_SUSPECT = 64,
    /* A server gets this many at once, not counting those that have taken over STALL_US. */
    SERVER_WINDOW = 8,
};
#define STALL_US (100 * MILLISECOND_US)

/* Zeroed, it is neither waiting nor in flight. */
struct ticket {
    struct server *server;
    TAILQ_ENTRY(ticket) link;
    bool is_suspect, in_flight;
    int64_t started_us;
};

struct admission {
    struct index servers;
    TAILQ_HEAD(, server) turns; /* the servers that have something waiting */
    size_t in_flight;
};

void admission_init(struct admission *admission);
void admission_enter(struct admission *admission, struct ticket *ticket, const char *server_name,
                     bool is_suspect);
/* Whether it waits, is in flight or neither. */
void admission_leave(struct admission *admission, struct ticket *ticket);
/* The ticket that is now in flight. If there is none, `ret_us` is when there will be one without
 * any leaving, or NEVER. */
struct ticket *admission_next(struct admission *admission, int64_t now_us, int64_t *ret_us);

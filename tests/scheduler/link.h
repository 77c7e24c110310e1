/* A daemon's side of the exchanges, as src/cluster/cluster.c has it, and the network in between.
 * Times are steady, unless they say otherwise. */
#pragma once

#include "scheduler/arbiter.h"

struct host;

/* What the network does to a host's exchanges. */
enum reach {
    REACH_GOOD,
    REACH_FLAKY, /* it loses or holds back some of each */
    REACH_DEAF,  /* it loses every reply */
    REACH_NONE,
};

struct link {
    struct standing standing;
    int64_t renewed_us, held_since_us;
    struct write *queue;
    size_t queue_count, claim_count;

    struct request request; /* unanswered, if it `is_repeat` */
    uint64_t call;          /* the one in flight, or 0 */
    struct reply reply;     /* to that call, if it has `answers` */
    int64_t sent_us, sent_wall_us, ends_us;
    int64_t poll_us, retry_us, backoff_us;
};

/* A request on its way. It outlives its call, and the daemon. */
struct packet {
    struct request request;
    struct host *sender;
    uint64_t call;
    int64_t arrives_us;
};

struct network {
    struct packet *packets; /* in order of arrival */
    size_t count;
};

/* An upgrade keeps the lease. */
void link_open(struct host *host, bool is_upgrade);
void link_close(struct link *link);
void link_write(struct host *host, const struct action *action);
bool link_is_settled(const struct link *link);
bool link_is_failing(const struct link *link);
void link_leave(struct host *host);

int64_t link_next_turn(const struct link *link);
void link_check_lease(struct host *host);
/* Takes the call's outcome, if that is due. */
void link_receive(struct host *host);
void link_send(struct host *host);

int64_t network_next_turn(const struct network *network);
void network_turn(struct world *world);
void network_free(struct network *network);

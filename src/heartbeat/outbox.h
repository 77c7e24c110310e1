/* All saved pings that wait to be sent, and their durable copies. */
#pragma once

#include "heartbeat/heartbeat.h"
#include "heartbeat/ping.h"

struct outbox {
    struct heartbeat_callbacks callbacks;
    struct pings pings; /* oldest first */
    size_t depth, bytes;
    int64_t last_serial;
    int64_t released_serial; /* later rows are not yet committed */
};

void outbox_init(struct outbox *outbox, const struct heartbeat_callbacks *callbacks);
/* Gives the ping a serial if it has none, and saves it. */
void outbox_save(struct outbox *outbox, const char *job, struct ping *ping);
void outbox_drop(struct outbox *outbox, int64_t serial);

/* A ping without a serial is only rewritten and freed. */

void outbox_count(struct outbox *outbox, struct ping *ping);
void outbox_update(struct outbox *outbox, const char *job, struct ping *ping, const json_t *row);
/* Frees the ping, and drops its row. */
void outbox_remove(struct outbox *outbox, struct ping *ping);

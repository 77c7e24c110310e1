#include "heartbeat/outbox.h"

#include <stdlib.h>
#include <string.h>

void outbox_init(struct outbox *outbox, const struct heartbeat_callbacks *callbacks) {
    *outbox = (struct outbox){ .callbacks = *callbacks };
    TAILQ_INIT(&outbox->pings);
}

void outbox_save(struct outbox *outbox, const char *job, struct ping *ping) {
    if (ping->serial == 0)
        ping->serial = ++outbox->last_serial;
    outbox->callbacks.save(outbox->callbacks.context, ping->serial, job, ping->row);
}

void outbox_drop(struct outbox *outbox, int64_t serial) {
    outbox->callbacks.drop(outbox->callbacks.context, serial);
}

void outbox_count(struct outbox *outbox, struct ping *ping) {
    if (ping->serial == 0)
        return;
    const struct ping *first = TAILQ_FIRST(&outbox->pings);
    if (first && ping->serial < first->serial)
        TAILQ_INSERT_HEAD(&outbox->pings, ping, in_outbox);
    else
        TAILQ_INSERT_TAIL(&outbox->pings, ping, in_outbox);
    outbox->depth++;
    outbox->bytes += strlen(ping->row);
}

void outbox_update(struct outbox *outbox, const char *job, struct ping *ping, const json_t *row) {
    CLEANUP(freep) char *old = ping->row;
    ping->row = must(json_dumps(row, JSON_COMPACT));
    if (ping->serial == 0)
        return;
    outbox->bytes += strlen(ping->row) - strlen(old);
    outbox_save(outbox, job, ping);
}

void outbox_remove(struct outbox *outbox, struct ping *ping) {
    if (ping->serial != 0) {
        TAILQ_REMOVE(&outbox->pings, ping, in_outbox);
        outbox->depth--;
        outbox->bytes -= strlen(ping->row);
        outbox_drop(outbox, ping->serial);
    }
    ping_free(ping);
}

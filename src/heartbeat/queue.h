/* One URL's pings: their order, their collapsing and their bounds. No I/O and no clock. */
#pragma once

#include "base/clock.h"
#include "heartbeat/outbox.h"
#include "heartbeat/pace.h"

enum {
    QUEUE_MAX_PINGS = 10000,
    OUTBOX_MAX_BYTES = 64 * 1024 * 1024,
    /* A queue that is behind leaves room for those whose monitors work. */
    OUTBOX_BEHIND_MAX_BYTES = 48 * 1024 * 1024,
    DOUBTFUL_MAX_TRIES = 5,
};
/* A monitor that answers, but more slowly than its job runs, falls no further behind than this. */
#define PING_LATE_US (5 * MINUTE_US)
/* The `waiting_since_us` of a ping from before this process. */
#define LONG_AGO (INT64_MIN / 2)

/* The part of a queue that is one job's. */
struct backlog {
    const char *job;
    struct pings pings;
};

struct queue {
    struct outbox *outbox;
    bool keeps_all; /* never collapses */
    struct pings pings;
    size_t length;
    struct ping *sending;
    struct pace pace;
    int64_t held_until_us; /* pings from before this time have been held up */
};

void backlog_init(struct backlog *backlog, const char *job);
void queue_init(struct queue *queue, struct outbox *outbox, uint64_t seed);

/* Takes over a ping that the outbox counts. Yields how many pings were lost to make room. */
size_t queue_add(struct queue *queue, struct backlog *backlog, struct ping *ping, int64_t now_us);
/* Takes a ping out again, even one being sent. The outbox still counts it. */
void queue_take(struct queue *queue, struct ping *ping);
/* To be called for every run that ends, before its outcome, if it has one, is added. */
void backlog_end_run(struct backlog *backlog, sd_id128_t run_id);
/* Says that nothing can be sent, for a reason outside the queue. The next delivery ends it. */
void queue_hold(struct queue *queue, struct backlog *backlog, int64_t now_us);

/* When queue_begin will have something, as things stand; or NEVER. */
int64_t queue_ready_us(const struct queue *queue);
/* The ping to send now, or NULL. */
struct ping *queue_begin(struct queue *queue, int64_t now_us);
/* Yields what became of the ping: delivered, retry or refused. Only for a retry does it live on. */
enum verdict_kind queue_finish(struct queue *queue, const struct reply *reply,
                               enum verdict_kind verdict, int64_t now_us);

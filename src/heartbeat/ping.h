/* A ping, and its saved form: one JSON object, which every later release must read.
 *
 *   event       the event as the log has it
 *   queued_us   when it was queued
 *   output      the output's tail, if it is to be sent
 *   folded, folded_bad, open_run   see struct folded; missing while zero
 *
 * and its address, as address.h says. */
#pragma once

#include "model/event.h"

#include <sys/queue.h>

enum ping_kind {
    PING_START,
    PING_SUCCESS,
    PING_FAILURE, /* every other result */
};

/* The earlier outcomes that a ping stands in for. */
struct folded {
    int64_t count, bad_count;
    sd_id128_t open_run; /* the oldest of those runs that the monitor may have heard start */
};

struct ping {
    char *row;
    int64_t serial; /* 0 if it is not saved */
    int64_t queued_us;
    enum ping_kind kind;
    sd_id128_t run_id;
    struct folded folded;

    /* The queue's. */
    struct backlog *backlog;
    TAILQ_ENTRY(ping) in_outbox, in_queue, in_backlog;
    int64_t waiting_since_us;
    uint32_t doubts, crashes; /* doubtful verdicts, and replies of status 500 */
    bool may_have_arrived;    /* a request for it went unanswered */
    bool run_has_ended;       /* of a start */
    bool start_is_unsent;     /* of an outcome */
    bool without_output;      /* it was refused with the output */
};
TAILQ_HEAD(pings, ping);

/* A row for every monitor. Takes a reference to `event`. */
json_t *row_new(json_t *event, int64_t now_us);
/* Adds the last `limit` bytes or fewer, as valid UTF-8. */
void row_put_output(json_t *row, const char *output, size_t size, size_t limit);
void row_put_folded(json_t *row, const struct folded *folded);
/* NULL if `text` is not a row. */
json_t *row_parse(const char *text);
enum heartbeat_event row_event(const json_t *row);

struct ping *ping_new(const json_t *row);
void ping_free(struct ping *ping);

/* A ping as services see it. It points into its row. */
struct message {
    enum ping_kind kind;
    json_t *event;
    const char *run_id;  /* or NULL */
    const char *output;  /* or NULL */
    int exit_status;     /* 1 to 255 for a failure that has one, else 0 */
    int64_t duration_ms; /* -1 if there is none */
    struct folded folded;
};
struct message message_of_row(const json_t *row);
/* The summary, which begins with the result, then as much of the output's end as fits in `limit`
 * bytes. The caller frees it. */
char *message_text(const struct message *message, size_t limit);

/* HTTP without blocking: libcurl's multi interface in the event loop. */
#pragma once

#include "heartbeat/admission.h"
#include "heartbeat/alarm.h"
#include "heartbeat/exchange.h"

struct http;

/* A standing wish to make requests, one at a time. It lives inside its owner. */
struct call {
    /* Asked only when its turn comes, so that what is sent is the latest. False gives the turn
     * up, and then `finish` is called without a reply. */
    bool (*prepare)(struct call *call, struct request *request);
    /* The call is idle again by now. */
    void (*finish)(struct call *call, const struct reply *reply);

    struct http *http;
    struct alarm alarm;
    char *server;
    struct ticket ticket;
    struct transfer *transfer;
    bool timed_out;
};

/* libcurl is not set up until the first request. */
struct http *http_new(sd_event *loop);
/* Every call must be idle. */
void http_free(struct http *http);
/* Certificates are read afresh after this. `ca_file` may be NULL. */
void http_trust(struct http *http, const char *ca_file);

/* Set `prepare` and `finish`, and zero the rest, first. */
void call_init(struct call *call, struct http *http);
/* Asks for a turn with `server` at `time_us` or, for NEVER, for none. Does nothing to a call that
 * is already in line or in flight. Never calls back before it returns. */
void call_schedule(struct call *call, const char *server, int64_t time_us);
/* Makes it idle, with no call to `finish`. An idle call holds nothing. */
void call_cancel(struct call *call);

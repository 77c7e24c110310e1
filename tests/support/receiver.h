/* An HTTP server on loopback that records requests and replies as it is told. It runs in threads
 * of the test. Nothing needs freeing.
 *
 *   struct receiver *monitor = receiver_start();
 *   receiver_script(monitor, (struct scripted){ .target = "/start", .times = 2, .status = 503 });
 *   scratch_write("jobs.d/a.ini", "... heartbeat = %s/a\n", receiver_url(monitor));
 *   ck_assert_str_eq(receiver_wait(monitor, 3, "/a/start")->method, "POST");
 */
#pragma once

#include "base/json.h"
#include "support/wait.h"

struct received {
    const char *method;
    const char *target; /* as it was sent, query included */
    json_t *headers;    /* by lower-case name: json_get_text(headers, "authorization") */
    const char *body;
    size_t body_size;
    int64_t steady_us;
};

/* The oldest rule that fits a request answers it. With none, the reply is 200 and "OK". */
struct scripted {
    const char *method; /* NULL fits any */
    const char *target; /* a part of it; NULL fits any */
    unsigned times;     /* 0 for ever */

    unsigned status;    /* 0 for 200 */
    const char *body;   /* NULL for "OK"; like the other texts, it is not copied */
    const char *header; /* "Retry-After: 1" */
    bool stall;         /* no reply until receiver_forget_script or receiver_down */
    bool reset;         /* a TCP reset for a reply */
};

struct receiver *receiver_start(void);
/* HTTPS, from the texts of a PEM key and certificate. */
struct receiver *receiver_start_tls(const char *key, const char *certificate);
/* "http://127.0.0.1:PORT" */
const char *receiver_url(const struct receiver *receiver);

void receiver_script(struct receiver *receiver, struct scripted rule);
void receiver_forget_script(struct receiver *receiver);
/* Drops its connections and refuses new ones. Port, script and record are kept. */
void receiver_down(struct receiver *receiver);
void receiver_up(struct receiver *receiver);

/* These look at the requests whose target holds `part`; "" is in all. `nth` counts from 1. */
size_t receiver_count(struct receiver *receiver, const char *part);
/* NULL if it has not come. */
const struct received *receiver_find(struct receiver *receiver, size_t nth, const char *part);
const struct received *receiver_wait(struct receiver *receiver, size_t nth, const char *part);

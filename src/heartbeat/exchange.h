/* A request, its reply, and what the reply means. */
#pragma once

#include "base/cause.h"
#include "base/json.h"
#include "base/text.h"

struct request {
    char *url;
    char *body; /* NULL for a GET */
    struct strings headers;
    size_t reply_limit; /* in bytes; 0 for the little that a ping's reply needs */
};

/* These make it a POST, and take the body over. */
void request_post_text(struct request *request, char *body);
void request_post_json(struct request *request, json_t *body);
/* Also fit for CLEANUP. */
void request_free(struct request *request);

struct reply {
    int status; /* 0 if none came whole; then `error` says why, with no secret in it */
    const char *error;
    bool was_sent, timed_out;
    const char *body; /* cut at the request's limit */
    int64_t retry_after_us;
    size_t body_limit; /* the Ping-Body-Limit header, or 0 */
};

enum verdict_kind {
    VERDICT_DELIVERED,
    VERDICT_RETRY,
    VERDICT_DOUBTFUL, /* a refusal that may pass: worth a few more tries */
    VERDICT_REFUSED,
};

struct verdict {
    enum verdict_kind kind;
    bool monitor_is_unknown;
    const char *why; /* our own words or NULL: a reply's may echo the URL */
};

/* For a 404 that is not the service's: some reverse proxies say so while the service is down. */
extern const struct verdict verdict_no_backend;
/* Whether it is the 404 of Traefik and its like, which have no route to a stopped container. */
bool reply_lacks_backend(const struct reply *reply);

/* What the status alone says. */
struct verdict verdict_of_status(const struct reply *reply);
/* "HTTP 404: the service knows no such monitor". */
struct cause verdict_describe(const struct verdict *verdict, const struct reply *reply);

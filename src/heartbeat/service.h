/* The monitoring services. Each is two pure functions: message to request, reply to verdict. */
#pragma once

#include "base/clock.h"
#include "heartbeat/expectation.h"
#include "heartbeat/pace.h"
#include "heartbeat/ping.h"
#include "heartbeat/url.h"

enum {
    TEXT_MAX_BYTES = 10000,      /* what a self-hosted Healthchecks keeps of a body */
    QUERY_TEXT_MAX_BYTES = 1000, /* three times as long once encoded; servers take 8 KiB */
};

/* What a service is given to build a request from. */
struct parcel {
    struct message message;
    const char *text;                      /* within the service's limit */
    const struct expectation *expectation; /* if the service wants it */
    uint8_t rank;                          /* among the job's URLs of this service, from 0 */
};

struct service {
    enum heartbeat_type type;
    const char *hosts, *paths; /* extended glob patterns that tell its URLs; or NULL */
    bool path_is_common;       /* anyone's own server may have one like it */
    bool hears_starts;
    bool keeps_all; /* a backlog is replayed, not collapsed */
    bool needs_token;
    bool wants_expectation;
    size_t text_limit;
    struct rate rate;
    bool rate_is_hosted_only; /* only `hosts` have the limit */

    /* The request comes with the user's URL in it. */
    void (*build)(const struct parcel *parcel, struct request *request);
    struct verdict (*judge)(const struct reply *reply);
};

extern const struct service service_healthchecks, service_uptime_kuma, service_cronitor,
    service_sentry, service_betterstack, service_deadmanssnitch, service_gatus, service_generic,
    service_webhook;

/* A URL that tells its service does so whatever `type` says: one type serves all of a job's URLs,
 * and in the wrong protocol a failure can read as a success. Only `generic`, whose failures have a
 * path of their own, overrides a path. */
const struct service *service_find(const struct url *url, enum heartbeat_type type);
bool service_is_hosted_at(const struct service *service, const struct url *url);
struct rate service_rate(const struct service *service, const struct url *url);

/* For services that take a failure as /N, or as /fail if it has no exit status. */
void request_add_exit_status(struct request *request, const struct message *message);
/* Sets a query key to a number; removes it if the number is negative. */
void request_set_number(struct request *request, const char *key, int64_t number);

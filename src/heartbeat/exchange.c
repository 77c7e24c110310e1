#include "heartbeat/exchange.h"

#include <stdlib.h>

void request_post_text(struct request *request, char *body) {
    request->body = body;
    strings_add(&request->headers, xstrdup("Content-Type: text/plain; charset=utf-8"));
}

void request_post_json(struct request *request, json_t *body) {
    request->body = must(json_dumps(body, JSON_COMPACT | JSON_REAL_PRECISION(15)));
    json_decref(body);
    strings_add(&request->headers, xstrdup("Content-Type: application/json"));
}

void request_free(struct request *request) {
    free(request->url);
    free(request->body);
    strings_free(&request->headers);
    *request = (struct request){ 0 };
}

const struct verdict verdict_no_backend = {
    VERDICT_RETRY,
    .why = "another server answers in the service's place",
};

bool reply_lacks_backend(const struct reply *reply) {
    return reply->status == 404 && text_starts_with(reply->body, "404 page not found");
}

struct verdict verdict_of_status(const struct reply *reply) {
    int status = reply->status;
    if (status / 100 == 2)
        return (struct verdict){ .kind = VERDICT_DELIVERED };
    if (status == 429)
        return (struct verdict){ VERDICT_RETRY, .why = "rate limited" };
    if (status == 407)
        return (struct verdict){ VERDICT_RETRY, .why = "the proxy wants a password" };
    if (status < 200 || status == 408 || status >= 500)
        return (struct verdict){ .kind = VERDICT_RETRY };
    if (status / 100 == 3)
        return (struct verdict){ VERDICT_REFUSED, .why = "a redirect; use the URL it leads to" };
    if (status == 401 || status == 403)
        return (struct verdict){ VERDICT_REFUSED, .why = "the key or token was not accepted" };
    if (status == 404 || status == 410)
        return (struct verdict){ VERDICT_REFUSED, true, "the service knows no such URL" };
    return (struct verdict){ .kind = VERDICT_REFUSED };
}

struct cause verdict_describe(const struct verdict *verdict, const struct reply *reply) {
    struct cause cause;
    if (reply->status == 0)
        (void) cause_set(&cause, 0, "%s", reply->error);
    else if (verdict->why)
        (void) cause_set(&cause, 0, "HTTP %d: %s", reply->status, verdict->why);
    else
        (void) cause_set(&cause, 0, "HTTP %d", reply->status);
    return cause;
}

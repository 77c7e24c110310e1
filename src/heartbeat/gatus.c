/* Gatus's external endpoints. */
#include "heartbeat/service.h"

#include <inttypes.h>

static void build(const struct parcel *parcel, struct request *request) {
    const struct message *message = &parcel->message;
    bool success = message->kind == PING_SUCCESS;
    CLEANUP(freep) char *duration = xasprintf("%" PRId64 "ms", message->duration_ms);
    url_set(&request->url, "success", success ? "true" : "false");
    url_set(&request->url, "error", success ? NULL : parcel->text);
    url_set(&request->url, "duration", message->duration_ms >= 0 ? duration : NULL);
    request_post_text(request, xstrdup(""));
}

static struct verdict judge(const struct reply *reply) {
    if (reply_lacks_backend(reply))
        return verdict_no_backend;
    struct verdict verdict = verdict_of_status(reply);
    if (verdict.kind == VERDICT_DELIVERED && reply->body[0] == '<')
        return (struct verdict){ VERDICT_RETRY, .why = "the reply is not that of Gatus" };
    return verdict;
}

const struct service service_gatus = {
    .type = HEARTBEAT_GATUS,
    .paths = "*/api/v1/endpoints/+([!/])/external",
    .needs_token = true,
    .text_limit = QUERY_TEXT_MAX_BYTES,
    .build = build,
    .judge = judge,
};

/* Uptime Kuma's push monitors. The URL that it shows already says status=up, and any path that it
 * does not know gets its web page, with status 200. */
#include "heartbeat/service.h"

static void build(const struct parcel *parcel, struct request *request) {
    url_trim_path(&request->url);
    url_set(&request->url, "status", parcel->message.kind == PING_SUCCESS ? "up" : "down");
    url_set(&request->url, "msg", parcel->text);
    request_set_number(request, "ping", parcel->message.duration_ms);
}

static struct verdict judge(const struct reply *reply) {
    struct verdict verdict = verdict_of_status(reply);
    CLEANUP(json_decrefp) json_t *answer = json_loads(reply->body, 0, NULL);
    const char *complaint = json_get_text(answer, "msg");
    if (complaint && text_starts_with(complaint, "Monitor not found"))
        return (struct verdict){ VERDICT_REFUSED, true, "the monitor is unknown or paused" };
    /* Its internal errors are 404s too, always in JSON. */
    if (reply->status == 404 && !answer)
        return verdict_no_backend;
    if (reply->status != 404 &&
        (verdict.kind != VERDICT_DELIVERED || json_get_boolean(answer, "ok")))
        return verdict;
    if (answer)
        return (struct verdict){ VERDICT_DOUBTFUL, .why = "the push was not recorded" };
    return (struct verdict){ VERDICT_REFUSED, .why = "this is not a push URL" };
}

const struct service service_uptime_kuma = {
    .type = HEARTBEAT_UPTIME_KUMA,
    .paths = "*/api/push/+([!/])",
    .text_limit = QUERY_TEXT_MAX_BYTES,
    .build = build,
    .judge = judge,
};

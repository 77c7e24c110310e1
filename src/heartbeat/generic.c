/* Any other URL, in the convention that most monitors share. */
#include "heartbeat/service.h"

static void build(const struct parcel *parcel, struct request *request) {
    enum ping_kind kind = parcel->message.kind;
    if (kind != PING_SUCCESS)
        url_add_segment(&request->url, kind == PING_START ? "start" : "fail");
    request_post_text(request, xstrdup(parcel->text));
}

const struct service service_generic = {
    .type = HEARTBEAT_GENERIC,
    .hears_starts = true,
    .text_limit = TEXT_MAX_BYTES,
    .build = build,
    .judge = verdict_of_status,
};

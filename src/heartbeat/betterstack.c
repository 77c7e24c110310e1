/* Better Stack's heartbeats. */
#include "heartbeat/service.h"

static void build(const struct parcel *parcel, struct request *request) {
    if (parcel->message.kind != PING_SUCCESS)
        request_add_exit_status(request, &parcel->message);
    request_post_text(request, xstrdup(parcel->text));
}

const struct service service_betterstack = {
    .type = HEARTBEAT_BETTERSTACK,
    .hosts = "@(uptime.betterstack.com|betteruptime.com)",
    .paths = "/api/v1/heartbeat/+([!/])",
    .path_is_common = true,
    .text_limit = TEXT_MAX_BYTES,
    .build = build,
    .judge = verdict_of_status,
};

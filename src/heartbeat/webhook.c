/* The event as the log has it. It carries its own time, so a backlog is worth replaying. */
#include "heartbeat/service.h"

static void build(const struct parcel *parcel, struct request *request) {
    json_t *body = json_copy(parcel->message.event);
    json_put_text(body, "output", parcel->message.output);
    request_post_json(request, body);
}

const struct service service_webhook = {
    .type = HEARTBEAT_WEBHOOK,
    .hears_starts = true,
    .keeps_all = true,
    .text_limit = TEXT_MAX_BYTES,
    .build = build,
    .judge = verdict_of_status,
};

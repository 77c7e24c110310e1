/* Dead Man's Snitch. Status 0 is success, so a failure without a status is sent as 1. */
#include "heartbeat/service.h"

#include <sys/param.h>

static void build(const struct parcel *parcel, struct request *request) {
    const struct message *message = &parcel->message;
    request_set_number(request, "s",
                       message->kind == PING_SUCCESS ? 0 : MAX(message->exit_status, 1));
    url_set(&request->url, "m", parcel->text);
}

const struct service service_deadmanssnitch = {
    .type = HEARTBEAT_DEADMANSSNITCH,
    .hosts = "nosnch.in",
    .text_limit = 256,
    .build = build,
    .judge = verdict_of_status,
};

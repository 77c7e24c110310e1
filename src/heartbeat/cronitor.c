/* Cronitor's telemetry API. A 200 proves only receipt: the key is checked later. */
#include "heartbeat/service.h"

#include <fnmatch.h>

static const char *const states[] = {
    [PING_START] = "run",
    [PING_SUCCESS] = "complete",
    [PING_FAILURE] = "fail",
};

#define SEGMENT "/+([!/])"
#define STATE "/@(run|complete|fail|ok)"

/* A URL without a key takes its state in the path, as older ones with a key may. One that is there
 * already must not contradict ours. */
static void put_state_in_path(char **url, const char *state) {
    CLEANUP(url_free) struct url parts = { 0 };
    if (url_parse(*url, &parts, &(struct cause){ "" }) < 0)
        return;
    bool has_state =
        fnmatch("?(/@(p|ping)" SEGMENT ")" SEGMENT STATE, parts.path, FNM_EXTMATCH) == 0;
    bool is_bare_code = service_is_hosted_at(&service_cronitor, &parts) &&
                        fnmatch(SEGMENT, parts.path, FNM_EXTMATCH) == 0;
    if (has_state)
        url_drop_segment(url);
    if (has_state || is_bare_code)
        url_add_segment(url, state);
}

static void build(const struct parcel *parcel, struct request *request) {
    const struct message *message = &parcel->message;
    put_state_in_path(&request->url, states[message->kind]);
    url_set(&request->url, "state", states[message->kind]);
    url_set(&request->url, "series", message->run_id);
    bool has_status = message->kind == PING_SUCCESS || message->exit_status > 0;
    request_set_number(request, "status_code", has_status ? message->exit_status : -1);
    if (message->duration_ms >= 0) {
        CLEANUP(freep)
        char *metric = xasprintf("duration:%.3f", (double) message->duration_ms / 1e3);
        url_set(&request->url, "metric", metric);
    }
    url_set(&request->url, "message", message->kind == PING_START ? NULL : parcel->text);
}

const struct service service_cronitor = {
    .type = HEARTBEAT_CRONITOR,
    .hosts = "?(*.)cronitor.@(link|io)",
    .hears_starts = true,
    .text_limit = QUERY_TEXT_MAX_BYTES,
    .rate = { 5, SECOND_US },
    .build = build,
    .judge = verdict_of_status,
};

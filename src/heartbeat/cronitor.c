/* Cronitor's telemetry API. A 200 proves only receipt: the key is checked later. */
#include "heartbeat/service.h"

#include <fnmatch.h>

static const char *const states[] = {
    [PING_START] = "run",
    [PING_SUCCESS] = "complete",
    [PING_FAILURE] = "fail",
};

/* Older URLs are /CODE/STATE, and that state must not contradict ours. */
static void drop_state_from_path(char **url) {
    if (fnmatch("+([!/])//+([!/])/+([!/?])/@(run|complete|fail|ok)?(/)?([?]*)", *url,
                FNM_EXTMATCH) == 0)
        url_drop_segment(url);
}

static void build(const struct parcel *parcel, struct request *request) {
    const struct message *message = &parcel->message;
    drop_state_from_path(&request->url);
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

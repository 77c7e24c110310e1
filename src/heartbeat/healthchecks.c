/* Healthchecks, hosted or not. It answers 200 to some pings that it has not recorded. */
#include "heartbeat/service.h"

#include <string.h>

#define UUID_PATTERN "????????[-]????[-]????[-]????[-]????????????"
#define PING_KEY_PATTERN "??????????????????????"

static void build(const struct parcel *parcel, struct request *request) {
    const struct message *message = &parcel->message;
    url_trim_path(&request->url);
    if (message->kind == PING_START)
        url_add_segment(&request->url, "start");
    if (message->kind == PING_FAILURE)
        request_add_exit_status(request, message);
    /* A success under another run's id would leave the open run to raise a false alarm. */
    bool ends_any_run =
        message->kind == PING_SUCCESS && !sd_id128_is_null(message->folded.open_run);
    url_set(&request->url, "rid", ends_any_run ? NULL : message->run_id);
    request_post_text(request, xstrdup(parcel->text));
}

static bool body_is(const struct reply *reply, const char *word) {
    if (!text_starts_with(reply->body, word))
        return false;
    const char *rest = reply->body + strlen(word);
    return rest[strspn(rest, " \r\n")] == '\0';
}

static struct verdict judge(const struct reply *reply) {
    struct verdict verdict = verdict_of_status(reply);
    if (reply->status == 400 && body_is(reply, "invalid url format"))
        verdict.why = "a slug may hold only a-z, 0-9, - and _";
    if (reply_lacks_backend(reply))
        return verdict_no_backend;
    if (reply->status == 409)
        verdict.why = "several checks have this slug";
    if (verdict.kind != VERDICT_DELIVERED || body_is(reply, "OK") || body_is(reply, "Created"))
        return verdict;
    if (body_is(reply, "OK (not found)"))
        return (struct verdict){ VERDICT_REFUSED, true, "the service knows no such check" };
    if (text_starts_with(reply->body, "OK") && strstr(reply->body, "rate"))
        return (struct verdict){ VERDICT_RETRY, .why = "rate limited" };
    return (struct verdict){ VERDICT_RETRY, .why = "the reply is not that of Healthchecks" };
}

const struct service service_healthchecks = {
    .type = HEARTBEAT_HEALTHCHECKS,
    .hosts = "hc-ping.com",
    .paths = "*/ping/@(" UUID_PATTERN "|" PING_KEY_PATTERN "/+([!/]))",
    .hears_starts = true,
    .text_limit = TEXT_MAX_BYTES,
    .rate = { 5, MINUTE_US },
    .rate_is_hosted_only = true,
    .build = build,
    .judge = judge,
};

/* Sentry Crons. It answers 202 to everything, also to the check-ins that its rate limit drops. */
#include "heartbeat/service.h"

#include <sys/param.h>

enum {
    MARGIN_MAX_MINUTES = 40320,
    RUNTIME_MAX_MINUTES = 10080,
    DURATION_MAX_MS = INT32_MAX, /* with a longer one, the whole check-in is dropped */
};

static const char *const statuses[] = {
    [PING_START] = "in_progress",
    [PING_SUCCESS] = "ok",
    [PING_FAILURE] = "error",
};

static json_t *schedule_of(const struct expectation *expectation) {
    if (expectation->cron[0] != '\0')
        return json_pack("{ssss}", "type", "crontab", "value", expectation->cron);
    json_int_t minutes = howmany(expectation->gap, 60);
    return json_pack("{sssIss}", "type", "interval", "value", minutes, "unit", "minute");
}

static json_t *config_of(const struct expectation *expectation) {
    int64_t grace_minutes = howmany(expectation->grace, 60);
    json_t *config = json_object();
    json_put(config, "schedule", schedule_of(expectation));
    json_put_text(config, "timezone", expectation->zone);
    json_put_integer(config, "checkin_margin", MIN(grace_minutes, MARGIN_MAX_MINUTES));
    json_put_integer(config, "max_runtime", MIN(grace_minutes, RUNTIME_MAX_MINUTES));
    return config;
}

/* A run whose outcome was folded away would time out, so this ping ends it. Sentry keeps only the
 * first outcome for an id, and gives one without an id to the newest open run. So a failure goes
 * without, in case that run has ended; a success must not, in case the newest is yet to fail. */
static void put_id(json_t *body, const struct parcel *parcel) {
    const struct message *message = &parcel->message;
    sd_id128_t id = message->folded.open_run;
    if (!sd_id128_is_null(id) && message->kind != PING_SUCCESS)
        return;
    if (sd_id128_is_null(id) &&
        (!message->run_id || sd_id128_from_string(message->run_id, &id) < 0))
        return;
    /* An id belongs to the first monitor that gets it, and any other drops the check-in. */
    id.bytes[sizeof id.bytes - 1] ^= parcel->rank;
    json_put_text(body, "check_in_id", SD_ID128_TO_UUID_STRING(id));
}

static void build(const struct parcel *parcel, struct request *request) {
    const struct message *message = &parcel->message;
    /* A POST's query is ignored. */
    CLEANUP(freep) char *environment = url_get(request->url, "environment");
    url_set(&request->url, "status", NULL);
    url_set(&request->url, "check_in_id", NULL);

    json_t *body = json_object();
    json_put_text(body, "status", statuses[message->kind]);
    put_id(body, parcel);
    if (message->duration_ms >= 0)
        json_put(body, "duration",
                 json_real((double) MIN(message->duration_ms, DURATION_MAX_MS) / 1e3));
    json_put_text(body, "environment", environment);
    json_put(body, "monitor_config", config_of(parcel->expectation));
    request_post_json(request, body);
}

const struct service service_sentry = {
    .type = HEARTBEAT_SENTRY,
    .paths = "*/api/+([0-9])/cron/+([!/])/+([!/])",
    .hears_starts = true,
    .wants_expectation = true,
    .rate = { 6, MINUTE_US },
    .build = build,
    .judge = verdict_of_status,
};

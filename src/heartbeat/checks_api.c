#include "heartbeat/checks_api.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    REPLY_MAX_VALUES = 160000, /* a full list of real checks has fewer */
};

void check_name(struct check *check, const char *node_name, const char *job_name) {
    /* A slug has few characters to choose from, so a hash keeps a.b apart from A-b. */
    uint64_t hash = hash_text(hash_text(HASH_START, node_name ? node_name : ""), job_name);
    (void) snprintf(check->name, sizeof check->name, "%.40s%s%.48s", node_name ? node_name : "",
                    node_name ? "/" : "", job_name);
    (void) snprintf(check->slug, sizeof check->slug, "%.90s-%08" PRIx32, check->name,
                    (uint32_t) (hash ^ hash >> 32));
    for (char *at = check->slug; *at != '\0'; at++) {
        unsigned char byte = (unsigned char) *at;
        *at = (char) (isascii(byte) && (isalnum(byte) || byte == '_') ? tolower(byte) : '-');
    }
}

void check_forget(struct check *check) {
    free(TAKE(check->ping_url));
    url_free(&check->ping_parts);
    check->was_looked_up = check->was_created = check->needs_channels = check->by_gap = false;
    check->not_before_us = 0;
}

/* The fields that are ours to keep up. */
static json_t *timing_of(const struct check *check, int64_t now) {
    struct expectation expectation =
        check->by_gap ? expectation_by_gap(check->job, now) : expectation_of(check->job, now);
    json_t *timing = json_object();
    json_put_text(timing, "schedule", expectation.cron);
    json_put_text(timing, "tz", expectation.zone);
    if (expectation.cron[0] == '\0')
        json_put_integer(timing, "timeout", expectation.gap);
    json_put_integer(timing, "grace", expectation.grace);
    return timing;
}

void checks_api_request(const char *api_url, const char *api_key, enum api_step step,
                        const struct check *check, int64_t now, struct request *request) {
    request->url = xstrdup(api_url);
    request->reply_limit = CHECK_LIST_MAX_BYTES;
    strings_add(&request->headers, xasprintf("X-Api-Key: %s", api_key));
    if (step == API_LIST_ONE)
        url_set(&request->url, "slug", check->slug);
    if (step != API_UPSERT)
        return;
    json_t *body = timing_of(check, now);
    json_put_text(body, "name", check->name);
    json_put_text(body, "slug", check->slug);
    json_put(body, "unique", json_pack("[s]", "slug"));
    /* On an update this would replace a person's choice. */
    if (check->needs_channels)
        json_put_text(body, "channels", "*");
    request_post_json(request, body);
}

/* A value may take three bytes of a reply, and two hundred once it is parsed. */
static json_t *parse_reply(const char *body) {
    size_t values = 0;
    for (const char *at = body; (at = strpbrk(at, ",{[")); at++)
        values++;
    return values <= REPLY_MAX_VALUES ? json_loads(body, 0, NULL) : NULL;
}

json_t *checks_api_parse_list(const char *body) {
    CLEANUP(json_decrefp) json_t *answer = parse_reply(body);
    json_t *entries = json_object_get(answer, "checks"), *entry;
    if (!json_is_array(entries))
        return NULL;
    json_t *by_slug = json_object();
    size_t i;
    json_array_foreach(entries, i, entry) {
        const char *slug = json_get_text(entry, "slug");
        if (slug && !json_object_get(by_slug, slug))
            json_put(by_slug, slug, json_incref(entry));
    }
    return by_slug;
}

/* We ping no check before it has its channels, so this one's creation was cut short. */
static bool is_unfinished(const json_t *entry) {
    const char *channels = json_get_text(entry, "channels");
    const json_t *pings = json_object_get(entry, "n_pings");
    return channels && *channels == '\0' && pings && json_integer_value(pings) == 0;
}

static int take_ping_url(struct check *check, const json_t *entry) {
    const char *text = json_get_text(entry, "ping_url");
    struct url parts;
    struct cause cause;
    if (!text || url_parse(text, &parts, &cause) < 0)
        return -EBADMSG;
    free(check->ping_url);
    url_free(&check->ping_parts);
    check->ping_url = xstrdup(text);
    check->ping_parts = parts;
    return 0;
}

bool check_take_listed(struct check *check, const json_t *entry, int64_t now) {
    check->was_looked_up = true;
    check->needs_channels = !entry || is_unfinished(entry);
    if (check->needs_channels || take_ping_url(check, entry) < 0)
        return false;
    CLEANUP(json_decrefp) json_t *timing = timing_of(check, now);
    const char *key;
    json_t *value;
    json_object_foreach(timing, key, value) {
        if (!json_equal(value, json_object_get(entry, key)))
            return false;
    }
    return true;
}

int check_take_upserted(struct check *check, const struct reply *reply) {
    CLEANUP(json_decrefp) json_t *entry = parse_reply(reply->body);
    if (!json_get_text(entry, "ping_url"))
        return -EBADMSG;
    check->needs_channels =
        !check->needs_channels && (reply->status == 201 || is_unfinished(entry));
    /* Hosts that create a check at once get one each, but an update always finds the oldest. */
    bool may_have_twin = reply->status == 201 && !check->was_created && job_is_shared(check->job);
    check->was_created |= reply->status == 201;
    return check->needs_channels || may_have_twin ? -EAGAIN : take_ping_url(check, entry);
}

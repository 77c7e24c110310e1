/* A monitor's reply: three digits of status, and the body. Nothing is sent anywhere. */
#include "fuzz/fuzz.h"

#include "heartbeat/checks_api.h"
#include "heartbeat/service.h"

#include <errno.h>
#include <stdlib.h>

#define NOW 1806195000

static const struct service *const services[] = {
    &service_healthchecks, &service_uptime_kuma, &service_cronitor,
    &service_sentry,       &service_betterstack, &service_deadmanssnitch,
    &service_gatus,        &service_generic,     &service_webhook,
};
static struct config *config;

void fuzz_setup(void) {
    static const char job[] = "[a]\nschedule = @daily\ncommand = true\ntimezone = UTC\n";
    config = fuzz_load(fuzz_write("a.ini", job, strlen(job)), false, false);
    REQUIRE(config->job_count == 1);
}

static void check_verdict(const struct service *service, const struct reply *reply) {
    struct verdict verdict = service->judge(reply);
    REQUIRE(verdict.kind != VERDICT_DELIVERED || reply->status / 100 == 2);
    REQUIRE(!verdict.monitor_is_unknown || verdict.kind == VERDICT_REFUSED);
    /* A body may echo the URL, which is a secret. */
    REQUIRE(!strstr(verdict_describe(&verdict, reply).text, "SECRET"));
}

/* What a server names as the place for pings goes into a request line. */
static void check_ping_url(struct check *check) {
    if (check->ping_url) {
        REQUIRE(strncasecmp(check->ping_url, "http", 4) == 0 && !strpbrk(check->ping_url, "\r\n "));
        url_add_segment(&check->ping_url, "start");
        url_set(&check->ping_url, "rid", "a b&c");
        CLEANUP(freep) char *value = url_get(check->ping_url, "rid");
        CLEANUP(url_free) struct url parts = { 0 };
        struct cause cause;
        REQUIRE(value && url_parse(check->ping_url, &parts, &cause) == 0);
        REQUIRE_SAME(value, "a b&c");
        REQUIRE_SAME(parts.server, check->ping_parts.server);
        REQUIRE(text_ends_with(parts.path, "/start"));
    }
    check_forget(check);
}

static void check_management(const struct reply *reply) {
    struct check check = { .job = config->jobs[0] };
    int r = check_take_upserted(&check, reply);
    REQUIRE(r == 0 ? check.ping_url != NULL : r == -EAGAIN || r == -EBADMSG);
    check_ping_url(&check);

    CLEANUP(json_decrefp) json_t *list = checks_api_parse_list(reply->body);
    const char *slug;
    json_t *entry;
    json_object_foreach(list, slug, entry) {
        REQUIRE_SAME(json_get_text(entry, "slug"), slug);
        REQUIRE(!check_take_listed(&check, entry, NOW) || check.ping_url);
        check_ping_url(&check);
    }
}

void fuzz_one(char *text, UNUSED size_t size) {
    if (strspn(text, "0123456789") != 3)
        return;
    char *body;
    struct reply reply = { .status = (int) strtol(text, &body, 10), .error = "none came" };
    reply.body = reply.status == 0 ? "" : body + (*body == ' ');
    for (size_t i = 0; i < COUNT_OF(services); i++)
        check_verdict(services[i], &reply);
    if (reply.status / 100 == 2)
        check_management(&reply);
}

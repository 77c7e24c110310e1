#include "heartbeat/service.h"

#include <fnmatch.h>
#include <inttypes.h>

static const struct service *const services[] = {
    &service_healthchecks, &service_uptime_kuma, &service_cronitor,
    &service_sentry,       &service_betterstack, &service_deadmanssnitch,
    &service_gatus,        &service_generic,     &service_webhook,
};

static bool matches(const char *pattern, const char *text) {
    return pattern && fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

bool service_is_hosted_at(const struct service *service, const struct url *url) {
    return matches(service->hosts, url->host);
}

static bool path_tells(const struct service *service, const struct url *url,
                       enum heartbeat_type type) {
    bool yields =
        type == HEARTBEAT_GENERIC || (type != HEARTBEAT_FROM_URL && service->path_is_common);
    return !yields && matches(service->paths, url->path);
}

const struct service *service_find(const struct url *url, enum heartbeat_type type) {
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (service_is_hosted_at(services[i], url))
            return services[i];
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (path_tells(services[i], url, type))
            return services[i];
    for (size_t i = 0; i < COUNT_OF(services); i++)
        if (services[i]->type == type)
            return services[i];
    return &service_generic;
}

struct rate service_rate(const struct service *service, const struct url *url) {
    bool applies = !service->rate_is_hosted_only || service_is_hosted_at(service, url);
    return applies ? service->rate : (struct rate){ 0 };
}

void request_add_exit_status(struct request *request, const struct message *message) {
    CLEANUP(freep) char *status = xasprintf("%d", message->exit_status);
    url_add_segment(&request->url, message->exit_status > 0 ? status : "fail");
}

void request_set_number(struct request *request, const char *key, int64_t number) {
    CLEANUP(freep) char *text = number < 0 ? NULL : xasprintf("%" PRId64, number);
    url_set(&request->url, key, text);
}

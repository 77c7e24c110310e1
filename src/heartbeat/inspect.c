#include "heartbeat/inspect.h"

#include <errno.h>
#include <string.h>

static size_t count_pings(const struct monitor *monitor) {
    size_t count = 0;
    const struct ping *ping;
    TAILQ_FOREACH(ping, &monitor->backlog.pings, in_backlog)
        count++;
    return count;
}

json_t *inspect_monitor(const struct monitors *all, const struct job *job, size_t place) {
    CLEANUP(target_free) struct target target = { 0 };
    struct cause cause;
    bool is_valid = target_of(job, place, all->settings, &target, &cause) >= 0;
    const struct monitor *monitor = is_valid ? monitor_find(all, &target) : NULL;
    const char *origin = target.is_auto ? all->provisioner.site.origin : target.parts.origin;
    enum monitor_state state = is_valid ? MONITOR_UNUSED : MONITOR_REFUSED;
    const char *error = is_valid ? NULL : cause.text;

    json_t *status = json_object();
    json_put(status, "monitor", json_text(monitor ? monitor_origin(monitor) : origin));
    json_put(status, "type",
             json_text(is_valid ? heartbeat_type_names[target.service->type] : NULL));
    json_put_text(status, "state", monitor_state_names[monitor ? monitor->health.state : state]);
    json_put_integer(status, "pending", monitor ? (int64_t) count_pings(monitor) : 0);
    json_put(status, "error", json_text(monitor ? monitor->health.error : error));
    return status;
}

/* Names may hold dots and capitals, and Healthchecks refuses each ping to such a slug. */
static bool fills_slug_badly(const char *written, const struct target *target) {
    if (target->is_auto || target->service != &service_healthchecks)
        return false;
    const char *placeholder = strchr(written, '{'), *slug = strrchr(target->parts.path, '/');
    return placeholder && slug &&
           slug[strspn(slug, "/abcdefghijklmnopqrstuvwxyz0123456789-_")] != '\0';
}

int heartbeat_check_job(const struct job *job, const struct settings *settings,
                        struct cause *cause) {
    for (size_t place = 0; place < job->options->heartbeats.count; place++) {
        CLEANUP(target_free) struct target target = { 0 };
        int r = target_of(job, place, settings, &target, cause);
        if (r < 0)
            return r;
        if (target.service->needs_token && !job->options->heartbeat_token)
            return cause_set(cause, -EINVAL, "the %s monitor at %s needs heartbeat_token",
                             heartbeat_type_names[target.service->type], target.parts.origin);
        if (fills_slug_badly(job->options->heartbeats.items[place], &target))
            return cause_set(cause, -EINVAL,
                             "once filled in, the slug at %s holds more than a-z, 0-9, - and _",
                             target.parts.origin);
    }
    return 0;
}

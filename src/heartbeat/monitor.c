#include "heartbeat/monitor.h"

#include "heartbeat/line.h"

#include <stdlib.h>
#include <string.h>

json_t *monitor_address(const struct monitor *monitor) {
    return address_new(&monitor->job->options->heartbeats, monitor->place, monitor->is_retired);
}

void monitor_readdress(struct monitor *monitor) {
    CLEANUP(json_decrefp) json_t *address = monitor_address(monitor);
    struct ping *ping;
    TAILQ_FOREACH(ping, &monitor->backlog.pings, in_backlog) {
        CLEANUP(json_decrefp) json_t *row = row_parse(ping->row);
        if (address_put(row, address))
            outbox_update(&monitor->all->outbox, monitor->job->name, ping, row);
    }
}

bool monitor_is_own(const struct monitor *monitor) {
    return strcmp(monitor->job->name, DAEMON_JOB_NAME) == 0;
}

const char *monitor_origin(const struct monitor *monitor) {
    if (!monitor->check)
        return monitor->target.parts.origin;
    const char *site = monitor->all->provisioner.site.origin;
    return monitor->check->ping_url ? monitor->check->ping_parts.origin : site ? site : "auto";
}

static void say(const struct monitor *monitor, enum log_level level, const char *event,
                const char *news) {
    bool is_own = monitor_is_own(monitor);
    log_say(level, event, is_own ? NULL : monitor->job->name, "%sheartbeat to %s: %s",
            is_own ? "the daemon's " : "", monitor_origin(monitor), news);
}

void monitor_fail(struct monitor *monitor, enum monitor_state state, const char *error,
                  const char *consequence, enum loss loss) {
    struct complaints *complaints = &monitor->all->complaints;
    if (!health_fail(&monitor->health, complaints, state, error, loss, clock_steady_us()))
        return;
    bool is_last = loss == LOSS_NONE && complaints->count == COMPLAINTS_PER_MINUTE;
    CLEANUP(freep)
    char *news =
        xasprintf("%s; %s%s", error, consequence,
                  is_last ? " (for other monitors in this minute, see hbcron status)" : "");
    say(monitor, loss != LOSS_NONE || state == MONITOR_REFUSED ? LEVEL_ERROR : LEVEL_WARNING,
        "heartbeat.failed", news);
}

void monitor_recover(struct monitor *monitor) {
    if (health_recover(&monitor->health))
        say(monitor, LEVEL_INFO, "heartbeat.recovered", "it works again");
}

static void on_check_changed(struct check *check, const char *error, bool is_refusal) {
    struct monitor *monitor = check->owner;
    if (error)
        monitor_fail(monitor, is_refusal ? MONITOR_REFUSED : MONITOR_RETRYING, error,
                     "will try again", LOSS_NONE);
    else if (monitor->health.error && TAILQ_EMPTY(&monitor->backlog.pings))
        monitor_recover(monitor);
    if (check->ping_url)
        line_wake(monitor->line);
    else
        line_hold(monitor);
}

void monitors_init(struct monitors *all, sd_event *loop,
                   const struct heartbeat_callbacks *callbacks) {
    *all = (struct monitors){
        .http = http_new(loop),
        .by_target.compare = target_compare,
        .lines.compare = line_compare,
    };
    outbox_init(&all->outbox, callbacks);
    provisioner_init(&all->provisioner, all->http);
    all->provisioner.changed = on_check_changed;
    TAILQ_INIT(&all->list);
    TAILQ_INIT(&all->unreleased);
}

struct monitor *monitor_find(const struct monitors *all, const struct target *target) {
    return index_find(&all->by_target, target);
}

static struct monitor *monitor_new(struct monitors *all, struct job *job, struct target *target) {
    struct monitor *monitor = xcalloc(1, sizeof *monitor);
    monitor->target = *target;
    *target = (struct target){ 0 };
    monitor->all = all;
    monitor->job = job_ref(job);
    monitor->text_limit = monitor->target.service->text_limit;
    backlog_init(&monitor->backlog, job->name);
    (void) index_add(&all->by_target, &monitor->target);
    TAILQ_INSERT_TAIL(&all->list, monitor, link);
    line_join(monitor);
    if (monitor->target.is_auto) {
        monitor->check = xcalloc(1, sizeof *monitor->check);
        *monitor->check = (struct check){ .job = job, .owner = monitor };
        check_name(monitor->check, job_is_shared(job) ? NULL : all->settings->node_name, job->name);
    }
    return monitor;
}

static void redefine(struct monitor *monitor, struct job *job) {
    CLEANUP(job_unrefp) struct job *old = monitor->job;
    monitor->job = job_ref(job);
    monitor->target.job_name = monitor->backlog.job = job->name;
    struct check *check = monitor->check;
    if (check)
        check->job = job;
    if ((!check && !monitor->expectation) || expectation_hash(old) == expectation_hash(job))
        return;
    free(TAKE(monitor->expectation));
    if (!check || (!check->ping_url && !check->is_waiting))
        return;
    /* A request in flight has the old schedule. */
    provisioner_withdraw(&monitor->all->provisioner, check);
    check->by_gap = false;
    check->not_before_us = 0;
    provisioner_submit(&monitor->all->provisioner, check, !TAILQ_EMPTY(&monitor->backlog.pings));
}

struct monitor *monitor_get(struct monitors *all, struct job *job, size_t place) {
    CLEANUP(target_free) struct target target = { 0 };
    struct cause cause;
    if (target_of(job, place, all->settings, &target, &cause) < 0)
        return NULL;
    struct monitor *monitor = monitor_find(all, &target);
    if (!monitor)
        monitor = monitor_new(all, job, &target);
    else if (monitor->job != job)
        redefine(monitor, job);
    monitor->place = place;
    monitor->is_retired = false;
    return monitor;
}

/* Hands back its pings. */
static void monitor_free(struct monitor *monitor, struct pings *ret) {
    struct monitors *all = monitor->all;
    line_leave(monitor, ret);
    if (monitor->check) {
        provisioner_withdraw(&all->provisioner, monitor->check);
        check_forget(monitor->check);
    }
    index_remove(&all->by_target, &monitor->target);
    TAILQ_REMOVE(&all->list, monitor, link);
    target_free(&monitor->target);
    health_free(&monitor->health);
    job_unref(monitor->job);
    free(monitor->check);
    free(monitor->expectation);
    free(monitor);
}

void monitor_remove(struct monitor *monitor, struct monitor *heir) {
    struct outbox *outbox = &monitor->all->outbox;
    struct pings pings;
    monitor_free(monitor, &pings);
    for (struct ping *ping = TAILQ_FIRST(&pings), *next; ping; ping = next) {
        next = TAILQ_NEXT(ping, in_backlog);
        ping->waiting_since_us = LONG_AGO;
        ping->doubts = 0;
        if (heir)
            line_add(heir, ping);
        else
            outbox_remove(outbox, ping);
    }
    if (heir)
        monitor_readdress(heir);
}

void monitors_free(struct monitors *all) {
    for (struct monitor *monitor; (monitor = TAILQ_FIRST(&all->list));) {
        struct pings pings;
        monitor_free(monitor, &pings);
        for (struct ping *ping = TAILQ_FIRST(&pings), *next; ping; ping = next) {
            next = TAILQ_NEXT(ping, in_backlog);
            ping_free(ping);
        }
    }
    provisioner_free(&all->provisioner);
    http_free(all->http);
}

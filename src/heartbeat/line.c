#include "heartbeat/line.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* How long the pings of a monitor that was taken out of the configuration are still tried. */
#define RETIRED_PATIENCE_US HOUR_US

enum {
    CRASHES_WITH_OUTPUT_MAX = 3,
};

struct line {
    char *url;
    const struct service *service;
    struct monitors *all;
    size_t users;
    struct queue queue;
    struct call call;
    bool carries_output; /* of the request in flight */
    bool is_unreleased;
    TAILQ_ENTRY(line) link;
};

int line_compare(const void *a, const void *b) {
    const struct line *left = a, *right = b;
    int order = strcmp(left->url, right->url);
    return order != 0 ? order : (int) left->service->type - (int) right->service->type;
}

static struct monitor *monitor_of(const struct ping *ping) {
    return CONTAINER_OF(ping->backlog, struct monitor, backlog);
}

/* Zeroed while a check's URL is not known. */
static const struct url *destination(const struct monitor *monitor) {
    return monitor->check ? &monitor->check->ping_parts : &monitor->target.parts;
}

void line_wake(struct line *line) {
    const struct ping *first = TAILQ_FIRST(&line->queue.pings);
    const struct monitor *monitor = first ? monitor_of(first) : NULL;
    const char *server = monitor ? destination(monitor)->server : NULL;
    if (monitor && !server)
        provisioner_submit(&line->all->provisioner, monitor->check, true);
    call_schedule(&line->call, server, server ? queue_ready_us(&line->queue) : NEVER);
}

static uint8_t rank_of(const struct monitor *monitor) {
    uint8_t rank = 0;
    for (size_t place = 0; place < monitor->place; place++) {
        CLEANUP(target_free) struct target other = { 0 };
        (void) target_of(monitor->job, place, monitor->all->settings, &other,
                         &(struct cause){ "" });
        if (other.service == monitor->target.service)
            rank++;
    }
    return rank;
}

static void build_request(struct monitor *monitor, const struct message *message,
                          struct request *request) {
    const struct service *service = monitor->target.service;
    if (service->wants_expectation && !monitor->expectation) {
        struct expectation expectation = expectation_of(monitor->job, clock_wall_us() / SECOND_US);
        monitor->expectation = xmemdup(&expectation, sizeof expectation);
    }
    CLEANUP(freep) char *text = message_text(message, monitor->text_limit);
    request->url = xstrdup(monitor->check ? monitor->check->ping_url : monitor->target.url);
    service->build(&(struct parcel){ *message, text, monitor->expectation, rank_of(monitor) },
                   request);

    /* No hosted service takes one, so it is meant for another of the job's URLs. */
    const char *token = monitor->job->options->heartbeat_token;
    if (token && !monitor->check && !service_is_hosted_at(service, &monitor->target.parts))
        strings_add(&request->headers, xasprintf("Authorization: Bearer %s", token));
}

static bool prepare(struct call *call, struct request *request) {
    struct line *line = CONTAINER_OF(call, struct line, call);
    const struct ping *first = TAILQ_FIRST(&line->queue.pings);
    if (!first || !destination(monitor_of(first))->server)
        return false;
    const struct ping *ping = queue_begin(&line->queue, clock_steady_us());
    if (!ping)
        return false;
    struct monitor *monitor = monitor_of(ping);
    line->queue.pace.rate = service_rate(line->service, destination(monitor));

    CLEANUP(json_decrefp) json_t *row = row_parse(ping->row);
    struct message message = message_of_row(row);
    if (ping->without_output || monitor->job->options->heartbeat_output == HEARTBEAT_OUTPUT_NEVER)
        message.output = NULL;
    line->carries_output = message.output != NULL;
    build_request(monitor, &message, request);
    return true;
}

/* Yields whether something can be done about a refusal, and does it. */
static bool mend(struct line *line, const struct reply *reply, const struct verdict *verdict) {
    struct ping *ping = line->queue.sending;
    struct check *check = monitor_of(ping)->check;
    /* Size limits and firewalls object to output, and the result matters more. */
    int status = reply->status;
    if (line->carries_output &&
        (status == 400 || status == 403 || status == 413 || status == 414 || status == 431)) {
        ping->without_output = true;
        return true;
    }
    if (!check || !verdict->monitor_is_unknown)
        return false;
    provisioner_withdraw(&line->all->provisioner, check);
    check_forget(check);
    return true;
}

static bool is_past_hope(const struct monitor *monitor) {
    const struct ping *newest = TAILQ_LAST(&monitor->backlog.pings, pings);
    return monitor->is_retired && newest &&
           clock_wall_us() - newest->queued_us > RETIRED_PATIENCE_US;
}

/* Yields whether the monitor is to be removed. */
static bool take_reply(struct line *line, struct monitor *monitor, const struct reply *reply) {
    struct verdict verdict = line->service->judge(reply);
    if (verdict.kind == VERDICT_REFUSED && mend(line, reply, &verdict))
        verdict.kind = VERDICT_DOUBTFUL;
    /* Output can also crash a server's handler, and would then block the line for good. */
    struct ping *ping = line->queue.sending;
    if (reply->status == 500 && ++ping->crashes >= CRASHES_WITH_OUTPUT_MAX)
        ping->without_output = true;
    if (reply->body_limit > 0)
        monitor->text_limit = MIN(reply->body_limit, line->service->text_limit);

    bool is_failed_run = ping->kind == PING_FAILURE && ping->serial != 0;
    enum verdict_kind fate = queue_finish(&line->queue, reply, verdict.kind, clock_steady_us());
    if (fate == VERDICT_DELIVERED) {
        monitor_recover(monitor);
        return false;
    }
    struct cause error = verdict_describe(&verdict, reply);
    if (fate == VERDICT_REFUSED) {
        monitor_fail(monitor, MONITOR_REFUSED, error.text,
                     is_failed_run ? "a failure is dropped" : "the ping is dropped",
                     is_failed_run ? LOSS_FAILURE : LOSS_PINGS);
        return false;
    }
    bool gives_up = is_past_hope(monitor);
    monitor_fail(monitor, MONITOR_RETRYING, error.text,
                 gives_up ? "it is no longer configured, so its pings are dropped"
                          : "will try again",
                 gives_up ? LOSS_FAILURE : LOSS_NONE);
    return gives_up;
}

static void finish(struct call *call, const struct reply *reply) {
    struct line *line = CONTAINER_OF(call, struct line, call);
    struct monitor *monitor = reply ? monitor_of(line->queue.sending) : NULL;
    if (monitor && (take_reply(line, monitor, reply) ||
                    (monitor->is_retired && TAILQ_EMPTY(&monitor->backlog.pings))))
        monitor_remove(monitor, NULL);
    else
        line_wake(line);
}

void line_join(struct monitor *monitor) {
    struct monitors *all = monitor->all;
    const struct target *target = &monitor->target;
    struct line key = { .url = target->url, .service = target->service, .all = all };
    struct line *line = index_find(&all->lines, &key);
    if (!line) {
        line = xmemdup(&key, sizeof key);
        line->url = xstrdup(key.url);
        queue_init(&line->queue, &all->outbox, hash_text(HASH_START, key.url));
        line->queue.keeps_all = key.service->keeps_all;
        line->call = (struct call){ .prepare = prepare, .finish = finish };
        call_init(&line->call, all->http);
        (void) index_add(&all->lines, line);
    }
    line->users++;
    monitor->line = line;
}

static void line_free(struct line *line) {
    call_cancel(&line->call);
    if (line->is_unreleased)
        TAILQ_REMOVE(&line->all->unreleased, line, link);
    index_remove(&line->all->lines, line);
    pace_free(&line->queue.pace);
    free(line->url);
    free(line);
}

void line_leave(struct monitor *monitor, struct pings *ret) {
    struct line *line = TAKE(monitor->line);
    TAILQ_INIT(ret);
    for (struct ping *ping; (ping = TAILQ_FIRST(&monitor->backlog.pings));) {
        if (ping == line->queue.sending)
            call_cancel(&line->call);
        queue_take(&line->queue, ping);
        TAILQ_INSERT_TAIL(ret, ping, in_backlog);
    }
    if (--line->users > 0)
        line_wake(line);
    else
        line_free(line);
}

void line_add(struct monitor *monitor, struct ping *ping) {
    struct line *line = monitor->line;
    /* A start may have been queued for another service, and here it would count as an outcome. */
    if (ping->kind == PING_START && !line->service->hears_starts) {
        outbox_remove(&line->all->outbox, ping);
        return;
    }
    if (!line->is_unreleased && ping->serial > line->all->outbox.released_serial) {
        TAILQ_INSERT_TAIL(&line->all->unreleased, line, link);
        line->is_unreleased = true;
    }
    if (queue_add(&line->queue, &monitor->backlog, ping, clock_steady_us()) > 0)
        monitor_fail(monitor, MONITOR_RETRYING, "too many events are waiting",
                     "the oldest are dropped", LOSS_PINGS);
    line_wake(line);
}

void line_hold(struct monitor *monitor) {
    queue_hold(&monitor->line->queue, &monitor->backlog, clock_steady_us());
}

void line_forgive(struct line *line) {
    pace_forgive(&line->queue.pace, clock_steady_us());
    line_wake(line);
}

void line_hurry(struct line *line) {
    pace_hurry(&line->queue.pace);
    line_wake(line);
}

void lines_release(struct monitors *all) {
    all->outbox.released_serial = all->outbox.last_serial;
    for (struct line *line; (line = TAILQ_FIRST(&all->unreleased));) {
        TAILQ_REMOVE(&all->unreleased, line, link);
        line->is_unreleased = false;
        line_wake(line);
    }
}

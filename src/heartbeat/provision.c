#include "heartbeat/provision.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define DEFAULT_SITE "https://healthchecks.io"
/* For a check that the service turned down, as when the account is full. */
#define REFUSED_WAIT_US (15 * MINUTE_US)

/* The hosted service allows about 100. */
static const struct rate api_rate = { 90, MINUTE_US };

/* The first that may go now, or else the one that may go soonest. */
static struct check *next_check(const struct provisioner *provisioner, int64_t now_us) {
    struct check *check, *soonest = NULL;
    TAILQ_FOREACH(check, &provisioner->waiting, link) {
        if (check->not_before_us <= now_us)
            return check;
        if (!soonest || check->not_before_us < soonest->not_before_us)
            soonest = check;
    }
    return soonest;
}

static void schedule(struct provisioner *provisioner) {
    const struct check *check = next_check(provisioner, clock_steady_us());
    int64_t time_us = NEVER;
    if (check && provisioner->api_key)
        time_us = MAX(check->not_before_us, pace_ready_us(&provisioner->pace));
    call_schedule(&provisioner->call, provisioner->site.server, time_us);
}

static bool prepare(struct call *call, struct request *request) {
    struct provisioner *provisioner = CONTAINER_OF(call, struct provisioner, call);
    int64_t now_us = clock_steady_us();
    struct check *check = next_check(provisioner, now_us);
    if (!check || check->not_before_us > now_us)
        return false;
    /* The whole list may be what the last request failed on. */
    bool wants_all =
        TAILQ_NEXT(TAILQ_FIRST(&provisioner->waiting), link) && provisioner->pace.failures == 0;
    provisioner->step = check->was_looked_up ? API_UPSERT : wants_all ? API_LIST_ALL : API_LIST_ONE;
    provisioner->current = check;
    checks_api_request(provisioner->api_url, provisioner->api_key, provisioner->step, check,
                       clock_wall_us() / SECOND_US, request);
    return true;
}

static void stop_waiting(struct provisioner *provisioner, struct check *check) {
    if (check->is_waiting)
        TAILQ_REMOVE(&provisioner->waiting, check, link);
    check->is_waiting = false;
}

/* The list only saves requests: without one, each check is upserted. */
static void take_list(struct provisioner *provisioner, const struct check *asked,
                      const struct reply *reply) {
    CLEANUP(json_decrefp) json_t *entries = checks_api_parse_list(reply->body);
    int64_t now = clock_wall_us() / SECOND_US;
    for (struct check *check = TAILQ_FIRST(&provisioner->waiting), *next; check; check = next) {
        next = TAILQ_NEXT(check, link);
        if (check->was_looked_up || (provisioner->step == API_LIST_ONE && check != asked))
            continue;
        check->was_looked_up = true;
        if (entries && check_take_listed(check, json_object_get(entries, check->slug), now))
            stop_waiting(provisioner, check);
        if (check->ping_url)
            provisioner->changed(check, NULL, false);
    }
}

static void turn_down(struct provisioner *provisioner, struct check *check,
                      const struct reply *reply) {
    if (reply->status == 400 && !check->by_gap) {
        check->by_gap = true;
        return;
    }
    check->by_gap = false;
    check->not_before_us = clock_steady_us() + REFUSED_WAIT_US;
    provisioner->changed(check,
                         reply->status == 400
                             ? "cannot set the check up: HTTP 400"
                             : "cannot set the check up: HTTP 403: the account may have no more",
                         true);
}

/* Yields a verdict on the API as a whole. */
static struct verdict take_reply(struct provisioner *provisioner, struct check *check,
                                 const struct reply *reply) {
    static const struct verdict answered = { .kind = VERDICT_DELIVERED };
    struct verdict verdict = verdict_of_status(reply);
    if (reply->status == 401)
        return (struct verdict){ VERDICT_REFUSED, .why = "healthchecks_api_key is not a read-write "
                                                         "key of this site" };
    if (provisioner->step != API_UPSERT) {
        if (verdict.kind == VERDICT_RETRY && reply->status != 501)
            return verdict;
        take_list(provisioner, check, reply);
        return answered;
    }
    if (reply->status == 400 || reply->status == 403) {
        turn_down(provisioner, check, reply);
        return answered;
    }
    int r = verdict.kind == VERDICT_DELIVERED ? check_take_upserted(check, reply) : -EAGAIN;
    if (r == -EBADMSG)
        return (struct verdict){ VERDICT_RETRY, .why = "the reply is not that of Healthchecks" };
    if (r == 0) {
        stop_waiting(provisioner, check);
        provisioner->changed(check, NULL, false);
    }
    return verdict;
}

static void tell_failure(struct provisioner *provisioner, const struct verdict *verdict,
                         const struct reply *reply) {
    CLEANUP(freep)
    char *error = xasprintf("cannot set the check up: %s", verdict_describe(verdict, reply).text);
    struct check *check;
    TAILQ_FOREACH(check, &provisioner->waiting, link)
        provisioner->changed(check, error, verdict->kind == VERDICT_REFUSED);
}

static void finish(struct call *call, const struct reply *reply) {
    struct provisioner *provisioner = CONTAINER_OF(call, struct provisioner, call);
    struct check *check = TAKE(provisioner->current);
    if (reply) {
        struct verdict verdict = take_reply(provisioner, check, reply);
        bool failed = verdict.kind != VERDICT_DELIVERED;
        pace_record(&provisioner->pace, reply, failed, clock_steady_us());
        if (failed) {
            /* It may be this check that the service fails on, so others go first next time. */
            stop_waiting(provisioner, check);
            provisioner_submit(provisioner, check, check->is_urgent);
            tell_failure(provisioner, &verdict, reply);
        }
    }
    call_cancel(call); /* the callbacks may have scheduled it by the old pace */
    schedule(provisioner);
}

void provisioner_init(struct provisioner *provisioner, struct http *http) {
    *provisioner = (struct provisioner){
        .call = { .prepare = prepare, .finish = finish },
        .pace = { .rate = api_rate, .seed = (uint64_t) clock_wall_us() },
    };
    call_init(&provisioner->call, http);
    TAILQ_INIT(&provisioner->waiting);
}

static void forget_site(struct provisioner *provisioner) {
    call_cancel(&provisioner->call);
    provisioner->current = NULL;
    free(TAKE(provisioner->api_url));
    free(TAKE(provisioner->api_key));
    url_free(&provisioner->site);
}

void provisioner_free(struct provisioner *provisioner) {
    forget_site(provisioner);
    pace_free(&provisioner->pace);
}

bool provisioner_configure(struct provisioner *provisioner, const struct settings *settings) {
    const char *key = settings->healthchecks_api_key;
    CLEANUP(freep)
    char *api_url = xstrdup(settings->healthchecks_url ? settings->healthchecks_url : DEFAULT_SITE);
    url_add_segment(&api_url, "api/v3/checks/");
    if (key && provisioner->api_key && strcmp(key, provisioner->api_key) == 0 &&
        strcmp(api_url, provisioner->api_url) == 0) {
        pace_forgive(&provisioner->pace, clock_steady_us());
        schedule(provisioner);
        return false;
    }
    forget_site(provisioner);
    pace_hurry(&provisioner->pace);
    struct cause cause;
    if (key && url_parse(api_url, &provisioner->site, &cause) >= 0) {
        provisioner->api_url = TAKE(api_url);
        provisioner->api_key = xstrdup(key);
    }
    return true;
}

void provisioner_hurry(struct provisioner *provisioner) {
    pace_hurry(&provisioner->pace);
    schedule(provisioner);
}

void provisioner_submit(struct provisioner *provisioner, struct check *check, bool is_urgent) {
    if (check->is_urgent && check->is_waiting)
        return;
    stop_waiting(provisioner, check);
    check->is_waiting = true;
    check->is_urgent = is_urgent;
    /* Urgent ones keep their order, so that none starves. */
    struct check *before = is_urgent ? TAILQ_FIRST(&provisioner->waiting) : NULL;
    while (before && before->is_urgent)
        before = TAILQ_NEXT(before, link);
    if (before)
        TAILQ_INSERT_BEFORE(before, check, link);
    else
        TAILQ_INSERT_TAIL(&provisioner->waiting, check, link);
    schedule(provisioner);
}

void provisioner_withdraw(struct provisioner *provisioner, struct check *check) {
    stop_waiting(provisioner, check);
    if (provisioner->current == check) {
        provisioner->current = NULL;
        call_cancel(&provisioner->call);
    }
    schedule(provisioner);
}

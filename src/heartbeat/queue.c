#include "heartbeat/queue.h"

void backlog_init(struct backlog *backlog, const char *job) {
    backlog->job = job;
    TAILQ_INIT(&backlog->pings);
}

void queue_init(struct queue *queue, struct outbox *outbox, uint64_t seed) {
    *queue = (struct queue){
        .outbox = outbox,
        .pace = { .seed = seed },
        .held_until_us = LONG_AGO,
    };
    TAILQ_INIT(&queue->pings);
}

static void append(struct queue *queue, struct backlog *backlog, struct ping *ping) {
    ping->backlog = backlog;
    TAILQ_INSERT_TAIL(&queue->pings, ping, in_queue);
    TAILQ_INSERT_TAIL(&backlog->pings, ping, in_backlog);
    queue->length++;
}

void queue_take(struct queue *queue, struct ping *ping) {
    if (queue->sending == ping)
        queue->sending = NULL;
    TAILQ_REMOVE(&queue->pings, ping, in_queue);
    TAILQ_REMOVE(&ping->backlog->pings, ping, in_backlog);
    queue->length--;
}

static void discard(struct queue *queue, struct ping *ping) {
    queue_take(queue, ping);
    outbox_remove(queue->outbox, ping);
}

/* What a backlog collapses to. `bad` and `outcome` may be the same ping, and any may be NULL. */
struct survivors {
    struct ping *bad, *outcome, *start;
};

static struct survivors find_survivors(const struct queue *queue, const struct backlog *backlog) {
    struct survivors survivors = { 0 };
    struct ping *ping;
    TAILQ_FOREACH(ping, &backlog->pings, in_backlog) {
        if (ping == queue->sending)
            continue;
        if (ping->kind == PING_FAILURE)
            survivors.bad = ping;
        if (ping->kind != PING_START)
            survivors.outcome = ping;
        else if (!ping->run_has_ended)
            survivors.start = ping;
    }
    return survivors;
}

static void fold_start(const struct ping *start) {
    struct ping *outcome = TAILQ_NEXT(start, in_backlog);
    while (outcome && !sd_id128_equal(outcome->run_id, start->run_id))
        outcome = TAILQ_NEXT(outcome, in_backlog);
    if (outcome)
        outcome->start_is_unsent = !start->may_have_arrived;
}

static void add_folded(struct folded *into, const struct folded *newer) {
    into->count += newer->count;
    into->bad_count += newer->bad_count;
    if (sd_id128_is_null(into->open_run))
        into->open_run = newer->open_run;
}

static void fold_outcome(const struct ping *ping, struct folded *into) {
    add_folded(into, &ping->folded);
    add_folded(into, &(struct folded){ 1, ping->kind == PING_FAILURE,
                                       ping->start_is_unsent ? SD_ID128_NULL : ping->run_id });
}

static void inherit(struct queue *queue, struct ping *heir, struct folded *folded) {
    if (folded->count == 0)
        return;
    add_folded(folded, &heir->folded);
    heir->folded = *folded;
    *folded = (struct folded){ 0 };
    CLEANUP(json_decrefp) json_t *row = row_parse(heir->row);
    row_put_folded(row, &heir->folded);
    outbox_update(queue->outbox, heir->backlog->job, heir, row);
}

static void collapse(struct queue *queue, struct backlog *backlog) {
    struct survivors survivors = find_survivors(queue, backlog);
    struct folded folded = { 0 };
    for (struct ping *ping = TAILQ_FIRST(&backlog->pings), *next; ping; ping = next) {
        next = TAILQ_NEXT(ping, in_backlog);
        if (ping == queue->sending || ping == survivors.start)
            continue;
        if (ping == survivors.bad || ping == survivors.outcome) {
            inherit(queue, ping, &folded);
            continue;
        }
        if (ping->kind == PING_START)
            fold_start(ping);
        else
            fold_outcome(ping, &folded);
        discard(queue, ping);
    }
    /* The start goes last: an outcome would stop the monitor's watch on the live run. */
    if (survivors.start && TAILQ_NEXT(survivors.start, in_backlog)) {
        queue_take(queue, survivors.start);
        append(queue, backlog, survivors.start);
    }
}

static bool is_behind(const struct queue *queue, const struct ping *ping, int64_t now_us) {
    return ping->waiting_since_us <= queue->held_until_us ||
           now_us - ping->waiting_since_us > PING_LATE_US;
}

static bool is_full(const struct queue *queue, int64_t now_us) {
    size_t most = is_behind(queue, TAILQ_FIRST(&queue->pings), now_us) ? OUTBOX_BEHIND_MAX_BYTES
                                                                       : OUTBOX_MAX_BYTES;
    return queue->length > QUEUE_MAX_PINGS || queue->outbox->bytes > most;
}

static void collapse_if_behind(struct queue *queue, struct backlog *backlog, int64_t now_us) {
    const struct ping *first = TAILQ_FIRST(&backlog->pings);
    if (first && !queue->keeps_all && (is_behind(queue, first, now_us) || is_full(queue, now_us)))
        collapse(queue, backlog);
}

/* The oldest ping that is no failure, or else the oldest; never the newest. */
static struct ping *least_missed(const struct queue *queue) {
    struct ping *ping, *oldest = NULL;
    TAILQ_FOREACH(ping, &queue->pings, in_queue) {
        if (ping == queue->sending || !TAILQ_NEXT(ping, in_queue))
            continue;
        if (ping->kind != PING_FAILURE)
            return ping;
        oldest = oldest ? oldest : ping;
    }
    return oldest;
}

size_t queue_add(struct queue *queue, struct backlog *backlog, struct ping *ping, int64_t now_us) {
    append(queue, backlog, ping);
    collapse_if_behind(queue, backlog, now_us);
    if (!queue->keeps_all)
        return 0;
    /* Two for one at most, so that a queue gives up only its share of a full outbox. */
    size_t lost = 0;
    for (struct ping *victim; lost < 2 && is_full(queue, now_us) && (victim = least_missed(queue));
         lost++)
        discard(queue, victim);
    return lost;
}

void backlog_end_run(struct backlog *backlog, sd_id128_t run_id) {
    struct ping *ping = TAILQ_LAST(&backlog->pings, pings);
    while (ping && !(ping->kind == PING_START && sd_id128_equal(ping->run_id, run_id)))
        ping = TAILQ_PREV(ping, pings, in_backlog);
    if (ping)
        ping->run_has_ended = true;
}

void queue_hold(struct queue *queue, struct backlog *backlog, int64_t now_us) {
    queue->held_until_us = NEVER;
    collapse_if_behind(queue, backlog, now_us);
}

int64_t queue_ready_us(const struct queue *queue) {
    const struct ping *first = TAILQ_FIRST(&queue->pings);
    if (!first || queue->sending || first->serial > queue->outbox->released_serial)
        return NEVER;
    return pace_ready_us(&queue->pace);
}

struct ping *queue_begin(struct queue *queue, int64_t now_us) {
    /* Collapsing one job's pings may bring another job's to the front. */
    const struct backlog *collapsed = NULL;
    while (queue_ready_us(queue) <= now_us) {
        struct ping *first = TAILQ_FIRST(&queue->pings);
        if (first->backlog == collapsed)
            return queue->sending = first;
        collapsed = first->backlog;
        collapse_if_behind(queue, first->backlog, now_us);
    }
    return NULL;
}

enum verdict_kind queue_finish(struct queue *queue, const struct reply *reply,
                               enum verdict_kind verdict, int64_t now_us) {
    struct ping *ping = TAKE(queue->sending);
    if (verdict == VERDICT_DOUBTFUL)
        verdict = ++ping->doubts < DOUBTFUL_MAX_TRIES ? VERDICT_RETRY : VERDICT_REFUSED;
    pace_record(&queue->pace, reply, verdict == VERDICT_RETRY, now_us);
    if (verdict == VERDICT_RETRY) {
        bool unanswered = reply->status == 0 || reply->status == 504;
        ping->may_have_arrived |= reply->was_sent && unanswered;
        queue_hold(queue, ping->backlog, now_us);
        return verdict;
    }
    discard(queue, ping);
    if (queue->held_until_us == NEVER)
        queue->held_until_us = now_us;
    if (pace_ready_us(&queue->pace) > now_us)
        queue->held_until_us = pace_ready_us(&queue->pace);
    return verdict;
}

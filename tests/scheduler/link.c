#include "scheduler/link.h"

#include "scheduler/world.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define TIMEOUT_US (LEASE_US / 4)

static int64_t given_up_us(const struct link *link) {
    return link->renewed_us + LEASE_US * 2 / 3;
}

static void set_lease(struct host *host, bool has_lease) {
    host->link.standing.has_lease = has_lease;
    scheduler_set_standing(host->scheduler, host->link.standing, host_read_clock(host));
}

void link_open(struct host *host, bool is_upgrade) {
    struct link *link = &host->link;
    if (!is_upgrade)
        *link = (struct link){ .request.member =
                                   arbiter_enrol(&host->world->arbiter, host_number(host)) };
    link->held_since_us = link->poll_us = 0;
    link->standing = (struct standing){ .has_lease = link->standing.has_lease };
    set_lease(host, link->standing.has_lease);
}

void link_close(struct link *link) {
    free(link->queue);
    free(link->request.writes);
    reply_free(&link->reply);
    *link = (struct link){ 0 };
}

static struct write *add_write(struct host *host, enum write_kind kind, const char *name) {
    struct write *write = APPEND(host->link.queue, host->link.queue_count);
    write->kind = kind;
    write->job = job_number(name);
    write->host = host_number(host);
    write->made_us = host->world->now.steady_us;
    return write;
}

void link_write(struct host *host, const struct action *action) {
    const struct run_record *run = action->run;
    enum write_kind kind = action->kind == ACTION_JOIN     ? WRITE_JOIN
                           : action->kind == ACTION_RETIRE ? WRITE_RETIRE
                           : run->fence == 0               ? WRITE_BEGIN
                                                           : WRITE_CONTINUE;
    struct write *write = add_write(host, kind, action->name);
    if (action->state)
        write->state = *action->state;
    if (action->kind != ACTION_SHARED_CLAIM)
        return;
    host->link.claim_count++;
    write->record = *run;
    write->terms = *action->terms;
    write->lock = lock_letter(TAKE(write->terms.lock));
    write->is_perishable = kind == WRITE_BEGIN && run->trigger != TRIGGER_START;
}

bool link_is_settled(const struct link *link) {
    return !link->request.is_repeat && link->queue_count == 0;
}

bool link_is_failing(const struct link *link) {
    return link->backoff_us > 0;
}

void link_leave(struct host *host) {
    if (host->link.renewed_us > 0 && link_is_settled(&host->link) && host->reach == REACH_GOOD)
        arbiter_end_lease(&host->world->arbiter, host->link.request.member);
}

static int64_t send_us(const struct link *link) {
    return link_is_settled(link) ? link->poll_us : link->retry_us;
}

int64_t link_next_turn(const struct link *link) {
    if (link->request.member == 0)
        return NEVER;
    int64_t next_us = link->call > 0 ? link->ends_us : send_us(link);
    return link->standing.has_lease ? MIN(next_us, given_up_us(link)) : next_us;
}

void link_check_lease(struct host *host) {
    struct link *link = &host->link;
    if (!link->standing.has_lease || host->world->now.steady_us < given_up_us(link))
        return;
    if (host->world->sabotage == SABOTAGE_KEEP_LEASE)
        link->renewed_us = host->world->now.steady_us;
    else
        set_lease(host, false);
}

static void deliver(struct host *host, const struct write *write, const struct answer *answer) {
    struct moment now = host_read_clock(host);
    if (write->kind == WRITE_BEGIN || write->kind == WRITE_CONTINUE) {
        host->link.claim_count--;
        scheduler_answer(host->scheduler, &answer->claim, now);
    } else if (write->kind == WRITE_JOIN) {
        scheduler_joined(host->scheduler, job_name(write->job), answer->claim.cursor, now);
    } else if (write->kind == WRITE_ADOPT && answer->holds) {
        scheduler_take_over(host->scheduler, &answer->adopted, now);
    }
}

static void fail(struct host *host) {
    struct link *link = &host->link;
    link->standing.failed_us = host_now(host).wall_us;
    link->held_since_us = 0;
    link->backoff_us = MIN(MAX(50 * MILLISECOND_US, 2 * link->backoff_us), TIMEOUT_US / 3);
    link->retry_us = host->world->now.steady_us + link->backoff_us;

    CLEANUP(freep) struct write *writes = TAKE(link->queue);
    size_t count = link->queue_count;
    link->queue_count = 0;
    for (size_t i = 0; i < count; i++)
        if (!writes[i].is_perishable)
            *APPEND(link->queue, link->queue_count) = writes[i];
    for (size_t i = 0; i < count; i++)
        if (writes[i].is_perishable)
            deliver(host, &writes[i],
                    &(struct answer){ .claim = { writes[i].record.id, VERDICT_UNAVAILABLE } });
}

static void take_news(struct host *host, const struct row *row) {
    const struct run_record *run = &row->record;
    bool is_forsaken = host->link.reply.now_us - row->orphaned_us > 10 * LEASE_US;
    if (row->holder > 0)
        scheduler_stop(host->scheduler, run->id, row->stop, host_read_clock(host));
    else if (scheduler_wants_orphan(host->scheduler, run->id, run->job, is_forsaken))
        add_write(host, WRITE_ADOPT, run->job)->record.id = run->id;
}

static void succeed(struct host *host) {
    struct link *link = &host->link;
    if (link->reply.had_expired && link->standing.has_lease)
        set_lease(host, false);
    if (link->held_since_us == 0)
        link->held_since_us = link->sent_us + 1;
    link->request.is_repeat = false;
    link->backoff_us = link->retry_us = 0;
    link->renewed_us = link->sent_us;
    int64_t ahead_us = link->sent_wall_us - link->reply.now_us;
    link->standing.ahead_us = ahead_us > 5 * MILLISECOND_US ? ahead_us : 0;
    set_lease(host, host->world->now.steady_us < given_up_us(link));
    for (size_t i = 0; i < link->request.count; i++)
        deliver(host, &link->request.writes[i], &link->reply.answers[i]);
    for (size_t i = 0; i < link->reply.news_count; i++)
        take_news(host, &link->reply.news[i]);
    reply_free(&link->reply);
}

void link_receive(struct host *host) {
    if (host->link.call == 0 || host->link.ends_us > host->world->now.steady_us)
        return;
    link_check_lease(host);
    host->link.call = 0;
    if (host->link.reply.answers)
        succeed(host);
    else
        fail(host);
}

static bool is_unlucky(const struct host *host) {
    return host->reach == REACH_FLAKY && world_one_in(host->world, 5);
}

static void post(struct host *host) {
    struct world *world = host->world;
    struct network *network = &world->network;
    int64_t delay_us = world_random(world, is_unlucky(host) ? 2 * LEASE_US : world->latency_us);
    struct packet packet = { host->link.request, host, host->link.call,
                             world->now.steady_us + delay_us };
    packet.request.writes =
        xmemdup(packet.request.writes, packet.request.count * sizeof(struct write));
    struct packet *place = APPEND(network->packets, network->count);
    for (; place > network->packets && place[-1].arrives_us > packet.arrives_us; place--)
        place[0] = place[-1];
    *place = packet;
}

void link_send(struct host *host) {
    struct link *link = &host->link;
    struct request *request = &link->request;
    struct world *world = host->world;
    int64_t now_us = world->now.steady_us;
    if (request->member == 0 || link->call > 0 || now_us < send_us(link))
        return;
    if (!request->is_repeat) {
        free(request->writes);
        request->writes = link->queue ? TAKE(link->queue) : xcalloc(1, sizeof *link->queue);
        request->count = link->queue_count;
        request->serial++;
        link->queue_count = 0;
    }
    request->polls = now_us >= link->poll_us;
    request->takes_over =
        request->polls && link->held_since_us > 0 && now_us - link->held_since_us >= TIMEOUT_US;
    if (request->polls)
        link->poll_us = now_us + SECOND_US;
    link->call = ++world->last_call;
    link->sent_us = now_us;
    link->sent_wall_us = host_now(host).wall_us;
    /* A connection may be reset, or fall silent. */
    bool is_reset = host->reach != REACH_GOOD && world->work_us > 0 && world_one_in(world, 2);
    link->ends_us = now_us + (is_reset ? 2 * world->latency_us + MILLISECOND_US : TIMEOUT_US);
    if (host->reach != REACH_NONE && !is_unlucky(host))
        post(host);
    request->is_repeat = true;
}

int64_t network_next_turn(const struct network *network) {
    return network->count > 0 ? network->packets[0].arrives_us : NEVER;
}

void network_turn(struct world *world) {
    struct network *network = &world->network;
    struct packet packet = network->packets[0];
    memmove(network->packets, network->packets + 1, --network->count * sizeof packet);
    struct link *link = &packet.sender->link;
    CLEANUP(reply_free) struct reply reply = { 0 };
    bool is_answered = !world->arbiter.is_down && arbiter_exchange(world, &packet.request, &reply);
    free(packet.request.writes);

    int64_t back_us = world->now.steady_us + world_random(world, world->latency_us);
    if (link->call != packet.call || back_us > link->ends_us ||
        packet.sender->reach >= REACH_DEAF || is_unlucky(packet.sender))
        return;
    link->ends_us = back_us;
    if (is_answered) {
        link->reply = reply;
        reply = (struct reply){ 0 };
    }
}

void network_free(struct network *network) {
    for (size_t i = 0; i < network->count; i++)
        free(network->packets[i].request.writes);
    free(network->packets);
}

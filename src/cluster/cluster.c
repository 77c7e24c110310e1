/* One exchange is in flight at a time, and has a serial. If its reply is lost it is sent again
 * under the same serial: the database then repeats its answers or, if the first never arrived,
 * applies this one and will ignore the first. So each write counts once, and we learn how. */
#include "cluster/cluster.h"

#include "base/clock.h"
#include "cluster/batch.h"
#include "cluster/database.h"
#include "cluster/lease.h"
#include "cluster/packing.h"
#include "cluster/worker.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#define FIRST_BACKOFF_US (50 * MILLISECOND_US)
#define CLOCK_SLACK_US (5 * MILLISECOND_US)

enum {
    FORSAKEN_LEASES = 10,
};

struct cluster {
    struct cluster_callbacks callbacks;
    struct worker *worker;
    sd_id128_t host;
    char node[NODE_NAME_MAX + 1];
    struct lease lease;
    struct standing standing;

    struct writes queue, batch;
    uint64_t write_count;
    int64_t serial;
    bool is_unanswered;    /* `batch` has been sent under `serial`, */
    bool may_have_arrived; /* and a try that failed got as far as the wire */
    int64_t sent_us, sent_wall_us;
    int64_t poll_us, retry_us, backoff_us;
    bool is_failing, is_leaving;
    struct cause error;
};

static uint32_t random_number(void) {
    uint32_t number = 0;
    return getrandom(&number, sizeof number, GRND_NONBLOCK) > 0 ? number : 0;
}

static void add_write(struct cluster *cluster, const char *job, struct write write) {
    COPY_TEXT(write.job, job);
    write.order = cluster->write_count++;
    writes_add(&cluster->queue, write);
}

void cluster_claim(struct cluster *cluster, const struct run_record *run,
                   const struct claim_terms *terms, uint64_t fingerprint, uint32_t keep_runs) {
    bool is_new = run->fence == 0;
    add_write(cluster, run->job,
              (struct write){ .kind = is_new ? WRITE_BEGIN : WRITE_CONTINUE,
                              .run_id = run->id,
                              .is_perishable = is_new && run->trigger != TRIGGER_START,
                              .fields = claim_pack(run, terms, fingerprint, keep_runs) });
}

void cluster_join(struct cluster *cluster, const char *job, uint64_t fingerprint, int64_t since) {
    json_t *fields =
        json_pack("{sIsI}", "fingerprint", (json_int_t) fingerprint, "since", (json_int_t) since);
    add_write(cluster, job, (struct write){ .kind = WRITE_JOIN, .fields = fields });
}

void cluster_retire(struct cluster *cluster, const char *job) {
    add_write(cluster, job, (struct write){ .kind = WRITE_RETIRE, .fields = json_object() });
}

static void deliver(const struct cluster *cluster, const struct write *write, const json_t *said) {
    const struct cluster_callbacks *to = &cluster->callbacks;
    struct claim_answer answer = answer_unpack(said, write->run_id);
    struct run_record record;
    if (write->kind == WRITE_BEGIN || write->kind == WRITE_CONTINUE) {
        to->on_answer(to->context, &answer);
    } else if (write->kind == WRITE_JOIN) {
        to->on_joined(to->context, write->job, answer.cursor);
    } else if (record_unpack(json_object_get(said, "record"), &record)) {
        record.fence = answer.fence;
        to->on_orphan(to->context, &record);
    } else if (write->kind == WRITE_ADOPT && answer.verdict == VERDICT_WON) {
        log_say(LEVEL_ERROR, "cluster.failed", write->job, "the record of run %s is damaged",
                SD_ID128_TO_UUID_STRING(write->run_id));
    }
}

static void deliver_all(const struct cluster *cluster, const struct writes *writes,
                        const json_t *answers) {
    CLEANUP(freep) const json_t **by_place = xcalloc(writes->count, sizeof *by_place);
    for (size_t i = 0; i < json_array_size(answers); i++) {
        size_t place = (size_t) json_get_integer(json_array_get(answers, i), "n");
        if (place < writes->count)
            by_place[place] = json_array_get(answers, i);
    }
    for (size_t i = 0; i < writes->count; i++)
        deliver(cluster, &writes->items[i], by_place[i]);
}

static void take_news(struct cluster *cluster, const json_t *reply) {
    const struct cluster_callbacks *to = &cluster->callbacks;
    size_t i;
    const json_t *item;
    sd_id128_t id;
    json_array_foreach(json_object_get(reply, "stops"), i, item) {
        const char *why = json_get_text(item, "why");
        if (id_unpack(item, &id) && why)
            to->on_stop(to->context, id,
                        strcmp(why, "replaced") == 0 ? STOP_REPLACED : STOP_REQUESTED);
    }
    json_array_foreach(json_object_get(reply, "orphans"), i, item) {
        const char *job = json_get_text(item, "job");
        bool is_forsaken =
            json_get_integer(item, "age_us") / FORSAKEN_LEASES > cluster->lease.length_us;
        if (id_unpack(item, &id) && job && !cluster->is_leaving &&
            to->wants_orphan(to->context, id, job, is_forsaken))
            add_write(cluster, job,
                      (struct write){ .kind = WRITE_ADOPT, .run_id = id, .fields = json_object() });
    }
}

static void set_lease(struct cluster *cluster, bool has_lease) {
    if (!has_lease && cluster->standing.has_lease && !cluster->is_leaving)
        log_say(LEVEL_ERROR, "cluster.lease_lost", NULL,
                "the lease was not renewed in time; stopping this host's cluster runs");
    cluster->standing.has_lease = has_lease;
    cluster->callbacks.on_standing(cluster->callbacks.context, cluster->standing);
}

void cluster_check_lease(struct cluster *cluster) {
    if (cluster->standing.has_lease && lease_clock_us() >= lease_given_up_us(&cluster->lease))
        set_lease(cluster, false);
}

/* The database read its clock after we sent, so we are ahead by at least this much. */
static int64_t measure_ahead_us(const struct cluster *cluster, const json_t *reply) {
    int64_t ahead_us = cluster->sent_wall_us - json_get_integer(reply, "now_us");
    return ahead_us > CLOCK_SLACK_US ? ahead_us : 0;
}

static void drop_perishable(const struct cluster *cluster, struct writes *writes) {
    CLEANUP(writes_free) struct writes perished = writes_take_perishable(writes);
    deliver_all(cluster, &perished, NULL);
}

static void on_failure(struct cluster *cluster, const struct cause *cause) {
    if (!cluster->is_failing || strcmp(cause->text, cluster->error.text) != 0)
        log_say(LEVEL_ERROR, "cluster.failed", NULL, "%s; cluster jobs wait", cause->text);
    cluster->is_failing = true;
    cluster->error = *cause;
    cluster->standing.failed_us = clock_wall_us();
    cluster->lease.held_since_us = 0;
    int64_t longest_us = lease_timeout_us(&cluster->lease) / 3;
    cluster->backoff_us = MIN(MAX(FIRST_BACKOFF_US, 2 * cluster->backoff_us), longest_us);
    cluster->retry_us =
        lease_clock_us() + cluster->backoff_us / 2 + random_number() % (cluster->backoff_us / 2);
    if (!cluster->may_have_arrived)
        drop_perishable(cluster, &cluster->batch);
    drop_perishable(cluster, &cluster->queue);
}

static void on_reply(void *context, int error, const json_t *reply, const struct cause *cause) {
    struct cluster *cluster = context;
    cluster_check_lease(cluster);
    if (error < 0) {
        cluster->may_have_arrived |= error != -ENOTCONN;
        on_failure(cluster, cause);
        return;
    }
    /* The database's clock is the one that counts, and it may have jumped. */
    if (json_get_boolean(reply, "had_expired") && cluster->standing.has_lease)
        set_lease(cluster, false);
    if (cluster->lease.held_since_us == 0) {
        cluster->lease.held_since_us = cluster->sent_us;
        log_say(LEVEL_INFO, "cluster.connected", NULL, "in the cluster, as %s", cluster->node);
    }
    cluster->is_failing = cluster->is_unanswered = cluster->may_have_arrived = false;
    cluster->backoff_us = cluster->retry_us = 0;
    cluster->lease.renewed_us = cluster->sent_us;
    cluster->standing.ahead_us = measure_ahead_us(cluster, reply);
    set_lease(cluster, lease_clock_us() < lease_given_up_us(&cluster->lease));

    CLEANUP(writes_free) struct writes answered = cluster->batch;
    cluster->batch = (struct writes){ 0 };
    deliver_all(cluster, &answered, json_object_get(reply, "answers"));
    take_news(cluster, reply);
}

static void send_exchange(struct cluster *cluster, int64_t now_us) {
    bool is_repeat = cluster->is_unanswered, polls = now_us >= cluster->poll_us;
    if (!is_repeat) {
        cluster->batch = writes_take_batch(&cluster->queue, random_number());
        cluster->serial++;
    }
    if (polls)
        cluster->poll_us = now_us + lease_interval_us(&cluster->lease);
    cluster->is_unanswered = true;
    cluster->sent_us = now_us;
    cluster->sent_wall_us = clock_wall_us();
    bool ends = cluster->is_leaving && cluster->queue.count == 0;
    worker_call(cluster->worker,
                json_pack("{ss so sI sI sb sb so}", "host", SD_ID128_TO_UUID_STRING(cluster->host),
                          "node", json_text(cluster->node), "serial", (json_int_t) cluster->serial,
                          "lease_us", (json_int_t) (ends ? -1 : cluster->lease.length_us), "polls",
                          polls, "takes_over",
                          polls && lease_may_take_over(&cluster->lease, now_us), "writes",
                          writes_to_json(&cluster->batch, !is_repeat)));
}

int64_t cluster_advance(struct cluster *cluster) {
    int64_t now_us = lease_clock_us();
    int64_t send_us =
        cluster->is_unanswered || cluster->queue.count > 0 ? cluster->retry_us : cluster->poll_us;
    if (!worker_is_busy(cluster->worker) && now_us >= send_us)
        send_exchange(cluster, now_us);
    int64_t next_us = worker_is_busy(cluster->worker) ? NEVER : send_us;
    if (cluster->standing.has_lease)
        next_us = MIN(next_us, lease_given_up_us(&cluster->lease));
    return time_after(next_us, clock_steady_us() - now_us);
}

int64_t cluster_grace_us(const struct cluster *cluster) {
    if (cluster->standing.has_lease)
        return NEVER;
    int64_t left_us = lease_deadline_us(&cluster->lease) - lease_clock_us();
    return MAX(0, left_us);
}

const char *cluster_error(const struct cluster *cluster) {
    return cluster->is_failing ? cluster->error.text : NULL;
}

static bool is_idle(const struct cluster *cluster) {
    return !cluster->is_unanswered && cluster->queue.count == 0;
}

/* A renewal or a join may be left unanswered: the next program makes its own. */
static bool is_settled(const struct cluster *cluster) {
    return writes_only_join(&cluster->batch) && writes_only_join(&cluster->queue);
}

static bool exchange_until(struct cluster *cluster, bool (*is_done)(const struct cluster *),
                           int64_t until_us) {
    while (!is_done(cluster) && !cluster->is_failing && clock_steady_us() < until_us) {
        (void) cluster_advance(cluster);
        worker_await(cluster->worker, until_us);
    }
    return is_done(cluster);
}

bool cluster_settle(struct cluster *cluster, int64_t until_us) {
    return exchange_until(cluster, is_settled, until_us);
}

void cluster_leave(struct cluster *cluster, int64_t until_us) {
    if (!exchange_until(cluster, is_idle, until_us) || cluster->lease.renewed_us == 0)
        return;
    cluster->is_leaving = true;
    send_exchange(cluster, lease_clock_us());
    worker_await(cluster->worker, until_us);
}

json_t *cluster_hand_over(const struct cluster *cluster) {
    json_t *handed = json_object();
    json_put_text(handed, "id", SD_ID128_TO_UUID_STRING(cluster->host));
    json_put_integer(handed, "serial", cluster->serial);
    json_put_integer(handed, "lease_us", cluster->lease.length_us);
    if (cluster->standing.has_lease)
        json_put_integer(handed, "renewed_us", cluster->lease.renewed_us);
    return handed;
}

int cluster_new(sd_event *loop, const struct settings *settings,
                const struct cluster_callbacks *callbacks, const json_t *handed,
                struct cluster **ret, struct cause *cause) {
    int r = database_check_url(settings->cluster, cause);
    if (r < 0)
        return r;
    CLEANUP(freep) struct cluster *cluster = xmalloc(sizeof *cluster);
    *cluster = (struct cluster){
        .callbacks = *callbacks,
        .serial = json_get_integer(handed, "serial"),
        .lease.length_us =
            handed ? json_get_integer(handed, "lease_us") : settings->cluster_lease_us,
        .lease.renewed_us = json_get_integer(handed, "renewed_us"),
    };
    COPY_TEXT(cluster->node, settings->node_name);
    struct worker_setup setup = {
        .loop = loop,
        .url = settings->cluster,
        .function = "hbcron_exchange",
        .timeout_us = lease_timeout_us(&cluster->lease),
        .on_reply = on_reply,
        .context = cluster,
    };
    if ((!id_unpack(handed, &cluster->host) && (r = sd_id128_randomize(&cluster->host)) < 0) ||
        (r = worker_new(&setup, &cluster->worker)) < 0)
        return cause_set(cause, r, "cannot set the cluster up: %s", strerror(-r));
    if (cluster->lease.renewed_us > 0)
        set_lease(cluster, true);
    *ret = TAKE(cluster);
    return 0;
}

void cluster_free(struct cluster *cluster) {
    if (!cluster)
        return;
    worker_free(cluster->worker);
    writes_free(&cluster->queue);
    writes_free(&cluster->batch);
    free(cluster);
}

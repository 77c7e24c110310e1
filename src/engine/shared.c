/* Between the scheduler and the cluster. The local ledger keeps a copy of each cluster run that
 * this host has a part in, once the cluster has it: for its output, its pings and its survivors. */
#include "engine/internal.h"

#include <stdlib.h>
#include <string.h>

static void on_answer(void *context, const struct claim_answer *answer) {
    struct engine *engine = context;
    engine->shared_claim_count--;
    scheduler_answer(engine->scheduler, answer, engine_now());
}

static void on_joined(void *context, const char *job, int64_t cursor) {
    const struct engine *engine = context;
    scheduler_joined(engine->scheduler, job, cursor, engine_now());
}

static void on_standing(void *context, struct standing standing) {
    struct engine *engine = context;
    engine->has_lease = standing.has_lease;
    scheduler_set_standing(engine->scheduler, standing, engine_now());
}

static void on_stop(void *context, sd_id128_t run_id, enum stop_reason reason) {
    const struct engine *engine = context;
    scheduler_stop(engine->scheduler, run_id, reason, engine_now());
}

static bool wants_orphan(void *context, sd_id128_t run_id, const char *job, bool is_forsaken) {
    const struct engine *engine = context;
    return scheduler_wants_orphan(engine->scheduler, run_id, job, is_forsaken);
}

static void on_orphan(void *context, const struct run_record *record) {
    const struct engine *engine = context;
    log_say(LEVEL_WARNING, "cluster.takeover", record->job, "taking over run %s from %s",
            SD_ID128_TO_UUID_STRING(record->id), record->node);
    scheduler_take_over(engine->scheduler, record, engine_now());
}

int shared_open(struct engine *engine, struct cause *cause) {
    const struct settings *settings = &engine->config->settings;
    if (!settings->cluster)
        return 0;
    struct cluster_callbacks callbacks = {
        on_answer, on_joined, on_standing, on_stop, wants_orphan, on_orphan, engine,
    };
    engine->cluster_url = xstrdup(settings->cluster);
    return cluster_new(engine->setup.loop, settings, &callbacks,
                       json_object_get(engine->setup.handed, "cluster"), &engine->cluster, cause);
}

void shared_reconfigure(struct engine *engine) {
    const char *url = engine->config->settings.cluster;
    struct cause cause;
    if (engine->cluster && (!url || strcmp(url, engine->cluster_url) != 0))
        log_say(LEVEL_WARNING, "config.warning", NULL, "a change of cluster takes a restart");
    if (engine->cluster)
        return;
    free(TAKE(engine->cluster_url));
    if (shared_open(engine, &cause) < 0)
        log_say(LEVEL_ERROR, "cluster.failed", NULL, "%s; cluster jobs wait", cause.text);
}

void shared_perform(struct engine *engine, const struct action *action) {
    if (!engine->cluster)
        return;
    if (action->kind == ACTION_JOIN) {
        cluster_join(engine->cluster, action->name, action->state->fingerprint,
                     action->state->cursor);
    } else if (action->kind == ACTION_RETIRE) {
        cluster_retire(engine->cluster, action->name);
    } else {
        engine->shared_claim_count++;
        cluster_claim(engine->cluster, action->run, action->terms,
                      action->state ? action->state->fingerprint : 0,
                      action->job->options->keep_runs);
    }
}

const char *engine_cluster_url(const struct engine *engine) {
    return engine->cluster ? engine->cluster_url : NULL;
}

const char *engine_cluster_error(const struct engine *engine) {
    return engine->cluster ? cluster_error(engine->cluster) : NULL;
}

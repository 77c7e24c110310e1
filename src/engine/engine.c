/* The engine's life: start and recovery, new configuration, hand-over and end. */
#include "engine/internal.h"

#include "config/inspect.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* A day's slack, for the clock of the machine that built us. */
#define EARLIEST_US ((int64_t) BUILD_EPOCH * SECOND_US - DAY_US)

/* The longest that the cluster may hold up an upgrade or an exit. */
#define SETTLE_US (2 * SECOND_US)

static sd_id128_t new_id(UNUSED void *context) {
    sd_id128_t id;
    if (sd_id128_randomize(&id) < 0)
        abort();
    return id;
}

/* To a container's first process, each start is a boot. */
static uint64_t read_boot(void) {
    sd_id128_t id;
    if (getpid() == 1 || sd_id128_get_boot(&id) < 0)
        id = new_id(NULL);
    return hash_bytes(HASH_START, &id, sizeof id) | 1;
}

static void save_ping(void *context, int64_t serial, const char *job, const char *ping) {
    struct engine *engine = context;
    store_put_ping(engine->store, serial, job, ping);
    commit_want(engine, URGENCY_LOW);
}

static void drop_ping(void *context, int64_t serial) {
    struct engine *engine = context;
    store_drop_ping(engine->store, serial);
    commit_want(engine, URGENCY_LOW);
}

void engine_tell_trouble(struct engine *engine) {
    const char *trouble = NULL;
    engine->clock_was_wrong = scheduler_clock_is_wrong(engine->scheduler);
    if (engine->ledger_is_failing)
        trouble = "the ledger cannot be written";
    else if (engine->clock_was_wrong)
        trouble = "the clock is wrong";
    else if (engine->config->error_count > 0)
        trouble = "the configuration has errors";
    heartbeat_set_trouble(engine->heartbeat, trouble);
}

static void recall_job(void *context, const char *name, const struct job_state *state) {
    const struct engine *engine = context;
    scheduler_recall(engine->scheduler, name, state);
}

static int adopt(struct engine *engine, struct cause *cause) {
    const struct config *config = engine->config;
    uint32_t capacity = processes_capacity(engine->processes);
    uint32_t max_running = config->settings.max_running;
    struct job_list list = {
        .jobs = config->jobs,
        .count = config->job_count,
        .is_complete = config->error_count == 0,
        .has_cluster = engine->cluster,
        .node_name = config->settings.node_name,
        .max_running = max_running > 0 ? MIN(max_running, capacity) : capacity,
    };
    scheduler_adopt(engine->scheduler, &list, engine_now());
    return store_each_job(engine->store, recall_job, engine, cause);
}

static void configure_helpers(struct engine *engine) {
    const struct config *config = engine->config;
    processes_hide_variables(engine->processes, &config->secret_variables);
    heartbeat_configure(engine->heartbeat, &config->settings, config->jobs, config->job_count,
                        config->error_count == 0, engine->setup.only_job);
    engine_tell_trouble(engine);
}

struct config *engine_load_config(const struct config_sources *sources,
                                  const struct config *previous) {
    struct config *config = config_load(sources, previous);
    for (size_t i = 0; i < config->job_count; i++) {
        struct cause cause;
        if (heartbeat_check_job(config->jobs[i], &config->settings, &cause) < 0)
            config_add_problem(config, i, true, "%s", cause.text);
    }
    return config;
}

void engine_reconfigure(struct engine *engine, struct config *config) {
    engine_notice_exits(engine);
    CLEANUP(config_freep) struct config *old = engine->config;
    engine->config = config;
    shared_reconfigure(engine);
    struct cause cause;
    if (adopt(engine, &cause) < 0)
        log_say(LEVEL_ERROR, "ledger.failed", NULL, "%s; new jobs start from now", cause.text);
    configure_helpers(engine);
}

static void restore_ping(void *context, int64_t serial, const char *job, const char *ping) {
    const struct engine *engine = context;
    heartbeat_restore(engine->heartbeat, serial, job, ping);
}

static void restore_run(void *context, const struct stored_run *run) {
    struct engine *engine = context;
    const char *only_job = engine->setup.only_job;
    /* Under a mark no record can be left for later: our first commit clears it. */
    if (only_job && strcmp(only_job, run->record.job) != 0 &&
        store_get_mark(engine->store).until_us == 0)
        return;
    struct trace *trace = trace_get(engine, run->record.id);
    trace->session = run->session;
    buffer_add(&trace->output, run->output, run->output_size);
    enum fate fate = !engine->setup.handed                                    ? FATE_UNKNOWN
                     : processes_have_step(engine->processes, run->record.id) ? FATE_RUNNING
                                                                              : FATE_NOT_STARTED;
    scheduler_restore(engine->scheduler, &run->record, fate);
}

static void put_session(void *key, void *context) {
    const struct trace *trace = key;
    store_put_session(context, trace->run_id, &trace->session);
}

static void record_all(void *context) {
    struct engine *engine = context;
    scheduler_record_all(engine->scheduler);
    index_each(&engine->traces, put_session, engine->store);
    heartbeat_save_all(engine->heartbeat);
}

static void make_scheduler(struct engine *engine) {
    const json_t *handed = engine->setup.handed;
    struct mark mark = store_get_mark(engine->store);
    engine->boot = handed ? (uint64_t) json_get_integer(handed, "boot") : read_boot();
    engine->scheduler = scheduler_new(&(struct scheduler_setup){
        .perform = engine_perform,
        .new_id = new_id,
        .context = engine,
        .earliest_us = EARLIEST_US,
        .boot = engine->boot,
        .on_request_only = engine->setup.only_job,
        .is_upgrade = handed,
        .unrecorded_until_us = mark.until_us,
        .unrecorded_boot = mark.until_us > 0 ? mark.boot : 0,
    });
}

static int open_parts(struct engine *engine, struct cause *cause) {
    const struct engine_setup *setup = &engine->setup;
    struct process_callbacks callbacks = children_callbacks(engine);
    int r = processes_new(setup->loop, &callbacks, &engine->processes);
    if (r >= 0)
        r = loop_open(engine);
    if (r < 0)
        return cause_set(cause, r, "cannot set up the event loop: %s", strerror(-r));
    if (setup->handed) {
        r = processes_take_over(engine->processes, json_object_get(setup->handed, "children"),
                                cause);
        if (r < 0)
            return r;
    }
    r = store_open(setup->state_dir, &engine->store, cause);
    if (r < 0)
        return r;
    engine->heartbeat =
        heartbeat_new(setup->loop, &(struct heartbeat_callbacks){ save_ping, drop_ping, engine });
    make_scheduler(engine);
    store_on_loss(engine->store, record_all, engine);
    return shared_open(engine, cause);
}

static void dismantle(struct engine *engine) {
    cluster_free(engine->cluster);
    free(engine->cluster_url);
    scheduler_free(engine->scheduler);
    if (engine->heartbeat)
        heartbeat_free(engine->heartbeat);
    store_close(engine->store);
    if (engine->processes)
        processes_free(engine->processes);
    config_free(engine->config);
    sd_event_source_disable_unref(engine->timer_source);
    sd_event_source_disable_unref(engine->relief_source);
    closep(&engine->timer_fd);
    index_clear(&engine->traces, trace_free);
    while (engine->pending.result_count > 0)
        json_decref(engine->pending.results[--engine->pending.result_count]);
    free(engine->pending.results);
    free(engine->pending.claims);
    free(engine);
}

static int recover(struct engine *engine, struct cause *cause) {
    configure_helpers(engine);
    int r = store_each_ping(engine->store, restore_ping, engine, cause);
    if (r >= 0)
        r = adopt(engine, cause);
    if (r >= 0)
        r = store_each_unfinished(engine->store, restore_run, engine, cause);
    return r;
}

int engine_new(const struct engine_setup *setup, struct config *config, struct engine **ret,
               struct cause *cause) {
    struct engine *engine = xmalloc(sizeof *engine);
    *engine = (struct engine){
        .setup = *setup,
        .config = config,
        .timer_fd = -1,
        .pending.from_us = NEVER,
        .traces.compare = compare_id128,
    };
    int r = open_parts(engine, cause);
    if (r >= 0)
        r = recover(engine, cause);
    if (r < 0) {
        dismantle(engine);
        return r;
    }
    engine->setup.handed = NULL;
    /* New jobs' cursors are durable before anyone hears that we have started. */
    scheduler_tick(engine->scheduler, engine_now());
    commit_now(engine);
    *ret = engine;
    return 0;
}

void engine_free(struct engine *engine) {
    if (!engine)
        return;
    if (engine->cluster && processes_count(engine->processes) == 0)
        cluster_leave(engine->cluster, clock_steady_us() + SETTLE_US);
    if (store_has_writes(engine->store))
        commit_now(engine);
    dismantle(engine);
}

const struct scheduler *engine_scheduler(const struct engine *engine) {
    return engine->scheduler;
}

const struct config *engine_config(const struct engine *engine) {
    return engine->config;
}

struct store *engine_store(const struct engine *engine) {
    return engine->store;
}

struct heartbeat *engine_heartbeat(const struct engine *engine) {
    return engine->heartbeat;
}

const char *engine_ledger_error(const struct engine *engine) {
    return engine->ledger_is_failing ? engine->ledger_error.text : NULL;
}

const struct lateness *engine_lateness(const struct engine *engine) {
    return &engine->lateness;
}

int engine_hand_over(struct engine *engine, json_t **ret, struct cause *cause) {
    record_all(engine); /* for the output so far */
    int64_t until_us = clock_steady_us() + SETTLE_US;
    do {
        if (engine->cluster && !cluster_settle(engine->cluster, until_us))
            return cause_set(cause, -ETIMEDOUT, "claims are waiting for the cluster's database");
        commit_now(engine);
        if (engine->ledger_is_failing)
            return cause_set(cause, -EIO, "%s", engine->ledger_error.text);
        scheduler_tick(engine->scheduler, engine_now());
    } while (store_has_writes(engine->store) || engine->shared_claim_count > 0 ||
             scheduler_closing_count(engine->scheduler) > 0);

    *ret = json_object();
    json_put_integer(*ret, "boot", (int64_t) engine->boot);
    if (engine->cluster)
        json_put(*ret, "cluster", cluster_hand_over(engine->cluster));
    json_put(*ret, "children", processes_hand_over(engine->processes));
    return 0;
}

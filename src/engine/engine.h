/* Performs the scheduler's actions with the ledger, children and monitors, and brings their
 * outcomes back as its inputs. It decides nothing about jobs. */
#pragma once

#include "config/config.h"
#include "heartbeat/heartbeat.h"
#include "process/process.h"
#include "scheduler/scheduler.h"
#include "store/history.h"

struct engine;

/* Either function may be NULL. Neither may call the engine, but to look. */
struct engine_listener {
    /* A run's end is told only once it is durable. */
    void (*on_event)(void *context, const struct event *event);
    /* Of steps, not of hooks. */
    void (*on_output)(void *context, const struct child_tag *tag, enum stream stream,
                      const char *bytes, size_t size);
    void *context;
};

/* config_load, and what only the monitors' code can find wrong. Such a job still runs. */
struct config *engine_load_config(const struct config_sources *sources,
                                  const struct config *previous);

struct engine_setup {
    sd_event *loop;
    const char *state_dir; /* the caller holds its lock */
    const char *only_job;  /* without a daemon: no occurrences, and only this job's recovery */
    const json_t *handed;  /* from engine_hand_over, after an upgrade */
    struct engine_listener listener;
};

/* Takes `config` over, also on failure. Recovers what an earlier program left. Signals must be
 * blocked, and no thread started. */
int engine_new(const struct engine_setup *setup, struct config *config, struct engine **ret,
               struct cause *cause);
/* Commits what it can. */
void engine_free(struct engine *engine);
DEFINE_CLEANUP(struct engine *, engine_free)

/* Takes `config` over. */
void engine_reconfigure(struct engine *engine, struct config *config);

/* Waits for one event of the loop, or until the steady time `until_us`, and does what follows. */
void engine_step(struct engine *engine, int64_t until_us);

/* Starts what is due, from within work that keeps the loop waiting. `context` is the engine. */
void engine_keep_time(void *context);

/* Requests. What they cause happens in the step at hand, or the next. */
int engine_run(struct engine *engine, const struct run_request *request, sd_id128_t *ret,
               struct cause *cause);
/* Until a wall time or NEVER; 0 resumes. It is durable once this returns 0. */
int engine_pause(struct engine *engine, const char *name, int64_t until_us, struct cause *cause);
/* Yields how many runs it ends. */
int engine_kill(struct engine *engine, const char *name);

const struct scheduler *engine_scheduler(const struct engine *engine);
const struct config *engine_config(const struct engine *engine);
struct store *engine_store(const struct engine *engine);
struct heartbeat *engine_heartbeat(const struct engine *engine);
/* The tail of an unfinished run's output so far; its size is 0 if there is none. */
const char *engine_output(const struct engine *engine, sd_id128_t run_id, size_t *ret_size);

/* Makes the output of the run's step at hand wait in its pipes, or lets it go on. */
void engine_hold_run(struct engine *engine, sd_id128_t run_id, bool hold);

/* Whether even the mark cannot be written, so that no run can start. */
bool engine_is_stuck(const struct engine *engine);
/* Why the ledger cannot be written; NULL if it can. */
const char *engine_ledger_error(const struct engine *engine);

/* The cluster that it is in, and why that cannot be reached; each may be NULL. */
const char *engine_cluster_url(const struct engine *engine);
const char *engine_cluster_error(const struct engine *engine);

/* Starts no more runs. */
void engine_drain(struct engine *engine);
/* Drains, and waits for running jobs until the steady time `*until_us`, which a signal
 * may bring forward meanwhile. Then stops those that remain. `on_wait` may be NULL; it is told how
 * many there are, every few seconds. */
void engine_wind_down(struct engine *engine, const int64_t *until_us,
                      void (*on_wait)(size_t running));
/* Gives pings and hooks until `*until_us` likewise, and then stops the hooks. */
void engine_flush(struct engine *engine, const int64_t *until_us);

/* For an upgrade: brings the ledger up to date and describes the children. No step may come between
 * this and exec. */
int engine_hand_over(struct engine *engine, json_t **ret, struct cause *cause);

/* How long after they were due scheduled runs have started. */
enum {
    LATENESS_BUCKETS = 8,
};
extern const int64_t lateness_bounds_us[LATENESS_BUCKETS];
struct lateness {
    uint64_t at_most[LATENESS_BUCKETS]; /* each includes those before it */
    uint64_t count;
    int64_t sum_us;
};
const struct lateness *engine_lateness(const struct engine *engine);

/* The state folder: its lock, and the ledger and outbox in SQLite.
 *
 * Writes gather in memory and reach the disk together, synced, at store_commit. If that fails they
 * stay for the next one, so a full disk delays records and loses none. */
#pragma once

#include "base/cause.h"
#include "model/run.h"

struct store;

/* Makes the folder if need be, private to its owner, and takes its lock. Yields the descriptor
 * that holds it; -EBUSY if another process does, unless `wait`. The lock belongs to the process:
 * no child has it, it outlives an exec that keeps the descriptor, and closing any descriptor of
 * its file ends it. So take it once. */
int store_lock(const char *folder, bool wait, struct cause *cause);

/* For the holder of the lock. Creates or migrates the ledger; sets a corrupt one aside, says so in
 * the log and starts afresh; refuses a newer format with -EPROTO. A full disk is no failure. */
int store_open(const char *folder, struct store **ret, struct cause *cause);
/* For anyone else, beside a daemon or without one. -ENOENT if there is no ledger yet. */
int store_open_to_read(const char *folder, struct store **ret, struct cause *cause);
/* Drops what was not committed. */
void store_close(struct store *store);
DEFINE_CLEANUP(struct store *, store_close)

/* A ledger that turns out corrupt, or is deleted, gives way to a fresh one within store_commit,
 * which first calls `refill` to put every job, unfinished run, session and ping again. */
void store_on_loss(struct store *store, void (*refill)(void *context), void *context);

void store_put_job(struct store *store, const char *name, const struct job_state *state);
/* Adds or replaces by id. A finished run is put once, but a missed stretch again as it grows. A
 * NULL `output` keeps what is stored. `keep_runs` is the job's; 0 prunes nothing. */
void store_put_run(struct store *store, const struct run_record *run, const char *output,
                   size_t output_size, uint32_t keep_runs);
/* Forgets an unfinished run. A finished one stays. */
void store_drop_run(struct store *store, sd_id128_t run_id);
/* For an unfinished run that has been put. */
void store_put_session(struct store *store, sd_id128_t run_id, const struct session *session);
/* Adds or replaces by serial. What `ping` says is the heartbeat's business. */
void store_put_ping(struct store *store, int64_t serial, const char *job, const char *ping);
void store_drop_ping(struct store *store, int64_t serial);

/* If the whole folder was deleted, the descriptor of the new one's lock, which stays the store's;
 * or -EBUSY if another process took that first, and then nothing is written any more. Else -ENOENT.
 */
int store_retaken_lock(const struct store *store);

bool store_has_writes(const struct store *store);
/* One transaction, with a bounded piece of pruning. Success also clears the mark. */
int store_commit(struct store *store, struct cause *cause);

/* Says that runs due up to `until_us` may have started without a record. */
struct mark {
    int64_t until_us; /* 0 if there is no mark */
    uint64_t boot;
};
/* Overwrites, and syncs, space that was set aside beforehand. */
int store_set_mark(struct store *store, const struct mark *mark);
struct mark store_get_mark(const struct store *store);

/* The reads below yield 0, or a negative errno with `cause` set. What they pass to `visit` lives
 * until it returns, and `visit` may put writes. Corruption ends a read early but is no failure:
 * the next commit deals with it. */

/* In strcmp order of names, uncommitted writes included. */
int store_each_job(struct store *store,
                   void (*visit)(void *context, const char *name, const struct job_state *state),
                   void *context, struct cause *cause);

struct stored_run {
    struct run_record record;
    struct session session;
    const char *output;
    size_t output_size;
};
/* As committed, oldest first. */
int store_each_unfinished(struct store *store,
                          void (*visit)(void *context, const struct stored_run *run), void *context,
                          struct cause *cause);

/* As committed, by serial. */
int store_each_ping(struct store *store,
                    void (*visit)(void *context, int64_t serial, const char *job, const char *ping),
                    void *context, struct cause *cause);

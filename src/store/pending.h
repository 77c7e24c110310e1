/* Writes that wait for a commit. A later one replaces an earlier one of the same key. */
#pragma once

#include "store/schema.h"

#include <sys/queue.h>

enum {
    PENDING_MAX_BYTES = 32 * 1024 * 1024, /* while the ledger is unwritable: some 50,000 runs */
};

struct pending_run {
    struct run_record record; /* first, since its id is the key */
    bool is_dropped;          /* the stored row goes, before any new record */
    bool has_record, has_session;
    struct session session;
    char *output; /* NULL keeps what is stored */
    size_t output_size;
    uint32_t keep_runs;
    TAILQ_ENTRY(pending_run) link;
};
TAILQ_HEAD(pending_runs, pending_run);

struct pending_ping {
    int64_t serial;
    char *job, *ping; /* NULL to drop it */
};

/* A job whose oldest records were let go. */
struct pending_gap {
    char name[JOB_NAME_MAX + 1];
    int64_t through;
};

struct pending {
    struct index jobs, runs, pings, gaps;
    struct pending_runs unfinished, finished; /* in the order that they became so */
    size_t run_bytes;
    int64_t runs_shed;
    struct pending_run *last_stripped; /* no finished run up to this one has output */
    struct pending_run *last_spared;   /* nor may any up to this one be shed */
};

void pending_init(struct pending *pending);
void pending_clear(struct pending *pending);
size_t pending_count(const struct pending *pending);

void pending_put_job(struct pending *pending, const char *name, const struct job_state *state);
void pending_put_run(struct pending *pending, const struct run_record *record, const char *output,
                     size_t output_size, uint32_t keep_runs);
void pending_drop_run(struct pending *pending, sd_id128_t id, bool may_be_stored);
void pending_put_session(struct pending *pending, sd_id128_t id, const struct session *session);
void pending_put_ping(struct pending *pending, int64_t serial, const char *job, const char *ping);
/* Takes back a put that never reached the disk. */
void pending_forget_ping(struct pending *pending, int64_t serial);

/* Keeps within PENDING_MAX_BYTES by letting go of finished runs' output, and then of the runs,
 * oldest first. One that `sql` has as unfinished stays, or it would be recovered as such. */
void pending_shed(struct pending *pending, struct sql *sql);

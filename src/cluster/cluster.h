/* Claims and leases that hosts share in PostgreSQL. It decides nothing about jobs. There is no
 * leader: the database's transactions are all the agreement there is. */
#pragma once

#include "model/claim.h"
#include "model/settings.h"

#include <systemd/sd-event.h>

/* They come from the loop, or from cluster_advance and cluster_settle. */
struct cluster_callbacks {
    /* Once for each claim, in their order for a job. */
    void (*on_answer)(void *context, const struct claim_answer *answer);
    void (*on_joined)(void *context, const char *job, int64_t cursor);
    void (*on_standing)(void *context, struct standing standing);
    /* Again and again, until the run has ended. */
    void (*on_stop)(void *context, sd_id128_t run_id, enum stop_reason reason);
    /* A run whose host is gone. If it `is_forsaken`, no host with its job has come for it. */
    bool (*wants_orphan)(void *context, sd_id128_t run_id, const char *job, bool is_forsaken);
    void (*on_orphan)(void *context, const struct run_record *record);
    void *context;
};

struct cluster;

/* `handed` is from cluster_hand_over, or NULL. An unreachable database is no failure. */
int cluster_new(sd_event *loop, const struct settings *settings,
                const struct cluster_callbacks *callbacks, const json_t *handed,
                struct cluster **ret, struct cause *cause);
void cluster_free(struct cluster *cluster);

/* These gather until cluster_advance. */
void cluster_claim(struct cluster *cluster, const struct run_record *run,
                   const struct claim_terms *terms, uint64_t fingerprint, uint32_t keep_runs);
/* If the cluster has another fingerprint for the job, or none, its cursor moves up to `since`. */
void cluster_join(struct cluster *cluster, const char *job, uint64_t fingerprint, int64_t since);
/* Hosts that still have the job go on with it. */
void cluster_retire(struct cluster *cluster, const char *job);

/* Gives the lease up if it is about to end. Call it before anything is started. */
void cluster_check_lease(struct cluster *cluster);
/* Sends what has gathered, and renews the lease. Yields the steady time to call it again by. */
int64_t cluster_advance(struct cluster *cluster);
/* The longest that a run may take to stop, if it is to be gone before the lease ends. */
int64_t cluster_grace_us(const struct cluster *cluster);
/* Why the last exchange failed; NULL if it did not. */
const char *cluster_error(const struct cluster *cluster);

/* Blocks until every claim is answered; yields false if that has not happened by `until_us`. */
bool cluster_settle(struct cluster *cluster, int64_t until_us);
/* For an upgrade, once it has settled. */
json_t *cluster_hand_over(const struct cluster *cluster);
/* Ends the lease, so that other hosts take our waiting runs at once. Blocks likewise. */
void cluster_leave(struct cluster *cluster, int64_t until_us);

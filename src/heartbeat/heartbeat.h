/* Tells monitors of events: in order, over outages and restarts, and without ever blocking. */
#pragma once

#include "model/event.h"
#include "model/settings.h"

#include <systemd/sd-event.h>

/* The outbox's durable copy. A row holds no URL, key or token. */
struct heartbeat_callbacks {
    void (*save)(void *context, int64_t serial, const char *job, const char *ping);
    void (*drop)(void *context, int64_t serial);
    void *context;
};

struct heartbeat;

/* Costs next to nothing until there is something to send. */
struct heartbeat *heartbeat_new(sd_event *loop, const struct heartbeat_callbacks *callbacks);
/* Abandons requests in flight; their rows stay. */
void heartbeat_free(struct heartbeat *heartbeat);

/* At start and at each reload. `jobs` is sorted by name; it and `settings` stay valid until the
 * next call returns. A job absent from an incomplete list may only be faulty, so its pings wait.
 * With `only_job`, as in a run without a daemon, other jobs' saved pings wait, their checks are
 * not set up ahead of need, and the daemon's own heartbeat stays silent. */
void heartbeat_configure(struct heartbeat *heartbeat, const struct settings *settings,
                         struct job *const *jobs, size_t job_count, bool list_is_complete,
                         const char *only_job);
/* Each saved row, by serial, after the first heartbeat_configure and before any event. */
void heartbeat_restore(struct heartbeat *heartbeat, int64_t serial, const char *job,
                       const char *ping);

/* Queues and saves the event's pings, if it has any. They wait for heartbeat_release. */
void heartbeat_report(struct heartbeat *heartbeat, const struct event *event);
/* Lets all that is queued go: its rows are committed, or cannot be. Cheap if there is nothing. */
void heartbeat_release(struct heartbeat *heartbeat);
/* Saves every row again, for a ledger that has been replaced. */
void heartbeat_save_all(struct heartbeat *heartbeat);
/* Tries everything now, whatever its backoff, and ends the daemon's own heartbeat. */
void heartbeat_hurry(struct heartbeat *heartbeat);

/* What the daemon's own heartbeat says: NULL for all is well. A change is sent at once. */
void heartbeat_set_trouble(struct heartbeat *heartbeat, const char *trouble);

struct outbox_status {
    size_t depth;      /* without the pings that wait for their job */
    int64_t oldest_us; /* when the oldest ping was queued; 0 if there is none */
};
struct outbox_status heartbeat_outbox_status(const struct heartbeat *heartbeat);

/* An array with {"monitor": scheme and host, "type", "state", "pending", "error"} for each of the
 * job's monitors. The state is "unused", "ok", "retrying" or "refused". */
json_t *heartbeat_job_status(const struct heartbeat *heartbeat, const struct job *job);

/* Pure. Why the job's monitors cannot work as they are set, with no secret in it; else 0. */
int heartbeat_check_job(const struct job *job, const struct settings *settings,
                        struct cause *cause);

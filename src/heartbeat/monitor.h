/* A monitor is one of a job's heartbeats. It exists from the first time that it is needed. Monitors
 * with the same URL share a line, which sends their pings one at a time. */
#pragma once

#include "heartbeat/address.h"
#include "heartbeat/health.h"
#include "heartbeat/provision.h"
#include "heartbeat/queue.h"
#include "heartbeat/target.h"

/* The daemon's own heartbeat is that of a job with a name that no other can have. */
#define DAEMON_JOB_NAME "(daemon)"

struct monitor {
    struct target target;
    struct monitors *all;
    TAILQ_ENTRY(monitor) link;
    struct job *job;
    size_t place;    /* among the job's heartbeats */
    bool is_retired; /* no longer in the configuration: it lasts while it has pings */

    struct line *line;
    struct backlog backlog;
    struct health health;
    size_t text_limit;

    struct check *check;             /* for `auto` */
    struct expectation *expectation; /* kept, for a service that wants it in every ping */
};

struct monitors {
    struct outbox outbox;
    struct http *http;
    struct provisioner provisioner;
    struct complaints complaints;
    const struct settings *settings;

    struct index by_target, lines;
    TAILQ_HEAD(, monitor) list;
    TAILQ_HEAD(, line) unreleased; /* the lines that wait for a commit */
};

void monitors_init(struct monitors *all, sd_event *loop,
                   const struct heartbeat_callbacks *callbacks);
/* The saved rows stay. */
void monitors_free(struct monitors *all);

struct monitor *monitor_find(const struct monitors *all, const struct target *target);
/* Finds or makes it, under this definition of its job. NULL if its URL is not valid. */
struct monitor *monitor_get(struct monitors *all, struct job *job, size_t place);
/* Gives its pings to `heir`, or drops them if that is NULL. */
void monitor_remove(struct monitor *monitor, struct monitor *heir);
json_t *monitor_address(const struct monitor *monitor);
/* Brings its saved pings up to date with its address, so that a restart finds it for them. */
void monitor_readdress(struct monitor *monitor);
bool monitor_is_own(const struct monitor *monitor);
/* Scheme and host. */
const char *monitor_origin(const struct monitor *monitor);
/* Records trouble, and logs it with its `consequence` unless that would flood the log. */
void monitor_fail(struct monitor *monitor, enum monitor_state state, const char *error,
                  const char *consequence, enum loss loss);
void monitor_recover(struct monitor *monitor);

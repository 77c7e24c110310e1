/* The Healthchecks management API: check to request, and answer to check. No I/O and no clock. */
#pragma once

#include "heartbeat/exchange.h"
#include "heartbeat/expectation.h"
#include "heartbeat/url.h"

#include <sys/queue.h>

enum {
    CHECK_NAME_MAX = 100,
    CHECK_LIST_MAX_BYTES = 4 * 1024 * 1024, /* some 5,000 checks; past it, each is upserted */
};

enum api_step {
    API_LIST_ALL,
    API_LIST_ONE,
    API_UPSERT,
};

struct check {
    char name[CHECK_NAME_MAX + 1], slug[CHECK_NAME_MAX + 1];
    const struct job *job;
    void *owner;
    char *ping_url; /* NULL until it is known and the check has its channels */
    struct url ping_parts;

    bool was_looked_up;
    bool was_created; /* by this process */
    bool needs_channels;
    bool by_gap; /* the service would not take its schedule or zone */

    /* The provisioner's. */
    TAILQ_ENTRY(check) link;
    bool is_waiting, is_urgent;
    int64_t not_before_us;
};

/* Distinct jobs get distinct slugs, and a job the same one in every release. `node_name` is NULL
 * for a job that hosts share. */
void check_name(struct check *check, const char *node_name, const char *job_name);
/* Forgets all that the service has said of it. */
void check_forget(struct check *check);

/* `check` is not used for API_LIST_ALL. */
void checks_api_request(const char *api_url, const char *api_key, enum api_step step,
                        const struct check *check, int64_t now, struct request *request);
/* The checks of a list, by slug; NULL if the body is no list. */
json_t *checks_api_parse_list(const char *body);

/* Takes in the check's entry in a list, or NULL if it has none. Yields whether it is up to date. */
bool check_take_listed(struct check *check, const json_t *entry, int64_t now);
/* Takes in the 2xx reply to an upsert. -EAGAIN if another must follow; -EBADMSG for nonsense. */
int check_take_upserted(struct check *check, const struct reply *reply);

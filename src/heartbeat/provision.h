/* `heartbeat = auto`: keeps checks in step with their jobs through the Healthchecks API, one
 * request at a time, and learns their ping URLs. Those are secrets, so each start asks for them
 * anew. */
#pragma once

#include "heartbeat/checks_api.h"
#include "heartbeat/http.h"
#include "heartbeat/pace.h"
#include "model/settings.h"

struct provisioner {
    /* A check has its URL, or else `error` says why it has to wait. */
    void (*changed)(struct check *check, const char *error, bool is_refusal);

    struct call call;
    struct pace pace;
    char *api_url, *api_key;
    struct url site;
    TAILQ_HEAD(, check) waiting;
    struct check *current;
    enum api_step step;
};

void provisioner_init(struct provisioner *provisioner, struct http *http);
/* Every check must have been withdrawn. */
void provisioner_free(struct provisioner *provisioner);
/* Yields whether the site or key has changed, so that all that is known of checks is void. */
bool provisioner_configure(struct provisioner *provisioner, const struct settings *settings);
void provisioner_hurry(struct provisioner *provisioner);

/* Has the check looked up, created or updated. An urgent one, with pings waiting, goes first. */
void provisioner_submit(struct provisioner *provisioner, struct check *check, bool is_urgent);
void provisioner_withdraw(struct provisioner *provisioner, struct check *check);

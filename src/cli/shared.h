/* Commands on cluster jobs. They ask the database themselves, so a slow one holds up no daemon. */
#pragma once

#include "cli/ledger.h"

/* The cluster's URL, for the caller to free: an answering daemon's, or else that of the files. NULL
 * if there is none, or if `job` is given and is not one that hosts share. Fails if the files have
 * such a job and no URL, since this host's part of it must not pass for the whole. */
int shared_find(const struct invocation *invocation, const char *job, char **ret,
                struct cause *cause);

/* Takes `question` over, and yields the exit status. `job` may be NULL. */
int shared_ask(const char *url, const char *job, json_t *question, json_t **ret);

/* Puts the cluster's runs in the place of this host's copies of them, whose output stays. */
int shared_merge_runs(const char *url, const struct history_query *query, struct run_list *list);
/* Puts what the cluster knows into a status document, which then also says how that went. */
void shared_merge_status(const struct invocation *invocation, const char *name, json_t *document);

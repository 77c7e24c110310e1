/* For commands that read the ledger: opening it, and gathering runs. */
#pragma once

#include "cli/cli.h"
#include "cli/table.h"
#include "store/history.h"

/* Yields 0, with NULL if there is no ledger yet; or the exit status, after saying what to do. */
int cli_open_ledger(const struct invocation *invocation, struct store **ret);
/* Yields 0 if the ledger or the configuration has the job; else the exit status, after naming the
 * one that was probably meant. `store` may be NULL. */
int cli_check_job_name(const struct invocation *invocation, struct store *store, const char *name);

/* The instant after which occurrences are still for the schedule; 0 if none is. */
int64_t owed_after(const struct job_state *state);

/* Where runs are recorded. */
struct past {
    struct store *store; /* NULL if there is no ledger yet */
    char *cluster;       /* its URL; NULL if there is none, or once it has failed */
    bool is_partial;     /* it has failed, and that has been said */
};
/* Yields the exit status. `job` may be NULL. */
int past_open(struct past *past, const struct invocation *invocation, const char *job);
/* Also fit for CLEANUP. */
void past_close(struct past *past);

/* Copies, so that a slow pager does not keep the ledger's log from being reused. */
struct run_list {
    struct stored_run *runs; /* each one's output ends in a NUL */
    size_t count;
};
/* Yields the exit status. */
int run_list_read(struct run_list *list, struct past *past, const struct history_query *query);
/* Also fit for CLEANUP. */
void run_list_free(struct run_list *list);

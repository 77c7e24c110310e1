/* For commands that read the ledger: opening it, gathering runs and printing them. */
#pragma once

#include "cli/cli.h"
#include "cli/table.h"
#include "store/history.h"

/* Yields 0, with NULL if there is no ledger yet; or the exit status, after saying what to do. */
int cli_open_ledger(const struct invocation *invocation, struct store **ret);
/* Yields 0 if the ledger or the configuration has the job; else the exit status, after naming the
 * one that was probably meant. `store` may be NULL. */
int cli_check_job_name(const struct invocation *invocation, struct store *store, const char *name);

/* Copies, so that a slow pager does not keep the ledger's log from being reused. */
struct run_list {
    struct stored_run *runs; /* each one's output ends in a NUL */
    size_t count;
};
/* Yields the exit status. `store` may be NULL. */
int run_list_read(struct run_list *list, struct store *store, const struct history_query *query);
/* Also fit for CLEANUP. */
void run_list_free(struct run_list *list);

/* A table no wider than the terminal, or 80 columns, with times in `zone`. */
void run_list_print(const struct run_list *list, const struct zone *zone, bool with_job);
/* The log's fields, with `state`, `started` and `finished`. */
json_t *run_to_json(const struct run_record *run);
enum colour result_colour(enum result result);

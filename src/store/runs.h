/* Writing the rows of runs, keeping each job's summary true to them, and pruning. */
#pragma once

#include "store/pending.h"

/* The scheduled time, or a stretch's last. */
int64_t run_latest(const struct run_record *run);

/* Writes every pending run and gap, within the caller's transaction. */
void runs_write(struct sql *sql, const struct pending *pending);
/* Adds to `summaries` a struct summary_row, as a commit would leave it but for pruning, for each
 * job that `pending` has a result of; or for `job` alone. */
void runs_preview(struct sql *sql, const struct pending *pending, const char *job,
                  struct index *summaries);
/* False also if the ledger cannot be read. */
bool runs_has_unfinished(struct sql *sql, sd_id128_t id);

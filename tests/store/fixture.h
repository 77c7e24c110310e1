/* A store in the scratch folder's state/, and short ways to fill and question it. */
#pragma once

#include "store/history.h"
#include "support/command.h"

#define LEDGER "state/ledger.db"
#define T0 INT64_C(1800000000)

/* Takes the lock, once in a process, and opens. */
struct store *open_store(void);
struct store *open_reader(void);
void commit(struct store *store);

/* With a random id. RESULT_NONE makes it active. */
struct run_record make_run(const char *job, int64_t scheduled, enum result result);
struct run_record put_run(struct store *store, const char *job, int64_t scheduled,
                          enum result result, uint32_t keep_runs);
void put_cursor(struct store *store, const char *job, int64_t cursor);

/* "a=1 b=2 ": names and cursors. */
const char *list_jobs(struct store *store);
/* "a+2:failure a+1:none ": jobs, seconds after T0, and results. */
const char *list_runs(struct store *store, struct history_query query);
/* "1:job:text " */
const char *list_pings(struct store *store);
size_t count_runs(struct store *store, struct history_query query);
/* The first that matches, which must exist, with its output. */
struct stored_run find_run(struct store *store, struct history_query query);
struct job_summary find_summary(struct store *store, const char *job);

/* Through a connection of its own. */
void run_sql(const char *text);
/* Runs `action` on a store in a child process, which then dies of SIGKILL. */
void crash_after(void (*action)(struct store *store));

/* Makes state/ a small tmpfs, for this process and its children. False without the privilege. */
bool mount_small_disk(const char *size);
void fill_disk(void);
void free_disk(void);

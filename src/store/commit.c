/* From pending writes to one transaction. */
#include "base/log.h"
#include "store/folder.h"
#include "store/internal.h"
#include "store/runs.h"

#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <string.h>
#include <sys/param.h>

/* Within one statement SQLite keeps its place in the table, which halves the cost of a row. */
#define FOUR_TIMES(text) text "," text "," text "," text
#define BATCH_VALUES FOUR_TIMES(FOUR_TIMES("({values})"))

enum {
    BATCH_ROWS = 16,
    PAGE_BYTES = 4096,
    CHECKPOINT_LEAST_PAGES = 64, /* on a disk that the log would otherwise fill */
    CHECKPOINT_PAGES = 1000,
    CHECKPOINT_URGENT_PAGES = 4000, /* even if a start has to wait for it */
    TRIM_WRITES = 4000,             /* what so many writes took is worth giving back */
    TRIM_BYTES = 4 * 1024 * 1024,
};

static void write_jobs(struct sql *sql, const struct index *jobs) {
    CLEANUP(freep) void **rows = sql_list_rows(jobs);
    for (size_t done = 0; done < jobs->count && sql->error == 0;) {
        bool is_batch = jobs->count - done >= BATCH_ROWS;
        sqlite3_stmt *put =
            sql_prepare(sql,
                        is_batch ? "REPLACE INTO jobs ({names}) VALUES " BATCH_VALUES
                                 : "REPLACE INTO jobs ({names}) VALUES ({values})",
                        job_columns);
        for (int row = 0, parameter = 1; row < (is_batch ? BATCH_ROWS : 1); row++)
            parameter = sql_bind_row(put, parameter, job_columns, rows[done++]);
        sql_run(sql, put);
    }
}

static void write_ping(void *key, void *context) {
    struct store *store = context;
    const struct pending_ping *ping = key;
    struct sql *sql = &store->ledger.sql;
    sqlite3_stmt *put = sql_prepare(sql,
                                    ping->ping ? "REPLACE INTO outbox VALUES (?, ?, ?)"
                                               : "DELETE FROM outbox WHERE serial = ?",
                                    NULL);
    (void) sqlite3_bind_int64(put, 1, ping->serial);
    if (ping->ping) {
        sql_bind_text(put, 2, ping->job);
        sql_bind_text(put, 3, ping->ping);
    }
    sql_run(sql, put);
    store->written_ping = MAX(store->written_ping, ping->serial);
}

/* A checkpoint costs syncs, and so does the commit after it. So it comes just before a commit
 * that no start is waiting for, if there is one. */
static bool wants_checkpoint(const struct store *store) {
    bool has_claims = false;
    const struct pending_run *run;
    TAILQ_FOREACH(run, &store->pending.unfinished, link)
        has_claims |= run->has_record;
    int pages = store->ledger.log_pages;
    return pages >= (has_claims ? CHECKPOINT_URGENT_PAGES : CHECKPOINT_PAGES) ||
           (pages >= CHECKPOINT_LEAST_PAGES &&
            folder_room(store->ledger.folder) < 2 * (uint64_t) pages * PAGE_BYTES);
}

static int transact(struct store *store, struct cause *cause) {
    int r = store_make_writable(store, cause);
    if (r < 0)
        return r;
    struct sql *sql = &store->ledger.sql;
    if (wants_checkpoint(store))
        ledger_checkpoint(&store->ledger);
    sql_run(sql, sql_prepare(sql, "BEGIN IMMEDIATE", NULL));
    write_jobs(sql, &store->pending.jobs);
    runs_write(sql, &store->pending);
    index_each(&store->pending.pings, write_ping, store);
    if (store->mark.identity != store->settled_mark) {
        sqlite3_stmt *put = sql_prepare(sql, "UPDATE settled_mark SET identity = ?", NULL);
        (void) sqlite3_bind_int64(put, 1, (int64_t) store->mark.identity);
        sql_run(sql, put);
    }
    sql_run(sql, sql_prepare(sql, "COMMIT", NULL));
    /* Only opening anew helps where that failed and SQLite quietly opened to read, or where it
     * could not give a lock back and has lost track. */
    if (sql->error == -EROFS || sqlite3_errcode(sql->db) == SQLITE_PROTOCOL)
        store->ledger.is_writable = false;
    if (!sqlite3_get_autocommit(sql->db))
        (void) sqlite3_exec(sql->db, "ROLLBACK", NULL, NULL, NULL);
    return ledger_finish(&store->ledger, "write", cause);
}

static void settle(struct store *store) {
    struct pending *pending = &store->pending;
    bool was_large = pending_count(pending) >= TRIM_WRITES || pending->run_bytes > TRIM_BYTES;
    if (pending->runs_shed > 0)
        log_say(LEVEL_ERROR, "ledger.overflowed", NULL,
                "history lacks %" PRId64 " runs from while the ledger was unwritable",
                pending->runs_shed);
    pending_clear(pending);
    if (was_large) {
        (void) sqlite3_db_release_memory(store->ledger.sql.db);
        (void) malloc_trim(0);
    }
    store->newest_ping = MAX(store->newest_ping, store->written_ping);
    store->settled_mark = store->mark.identity;
    (void) mark_keep_open(&store->mark, store->ledger.folder);
}

int store_commit(struct store *store, struct cause *cause) {
    const char *folder = store->ledger.folder;
    /* Another try would only fill what little room there is, and take long over it. */
    if (store->last_error == -ENOSPC && folder_room(folder) <= store->pending.run_bytes &&
        !ledger_has_moved(&store->ledger))
        return cause_set(cause, -ENOSPC, "cannot write the ledger %s/" LEDGER_NAME ": %s", folder,
                         strerror(ENOSPC));
    int r = transact(store, cause);
    if (r < 0 && store->ledger.sql.is_corrupt)
        r = transact(store, cause);
    store->last_error = r;
    if (r == 0)
        settle(store);
    return r;
}

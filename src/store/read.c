/* The reads of store.h and history.h. */
#include "store/history.h"
#include "store/internal.h"
#include "store/runs.h"

#include <stdlib.h>
#include <string.h>

int store_finish_read(struct store *store, struct cause *cause) {
    int r = ledger_finish(&store->ledger, "read", cause);
    return store->is_writer && store->ledger.sql.is_corrupt ? 0 : r;
}

struct job_visitor {
    void (*visit)(void *context, const char *name, const struct job_state *state);
    void *context;
};

static void visit_job(void *context, void *key) {
    const struct job_visitor *visitor = context;
    struct job_row row = *(const struct job_row *) key; /* `visit` may put the same job */
    visitor->visit(visitor->context, row.name, &row.state);
}

int store_each_job(struct store *store,
                   void (*visit)(void *context, const char *name, const struct job_state *state),
                   void *context, struct cause *cause) {
    struct sql *sql = &store->ledger.sql;
    struct job_row scratch = { 0 };
    const struct named_rows rows = {
        .statement = sql_prepare(sql, "SELECT {names} FROM jobs ORDER BY name", job_columns),
        .columns = job_columns,
        .scratch = &scratch,
        .changes = &store->pending.jobs,
    };
    sql_each_named(sql, &rows, visit_job, &(struct job_visitor){ visit, context });
    if (sql->db) /* an idle daemon has no use for these pages */
        (void) sqlite3_db_release_memory(sql->db);
    return store_finish_read(store, cause);
}

/* The output comes first in the row, then the record. Yields the place of what follows. */
static int read_run(sqlite3_stmt *statement, struct stored_run *run) {
    const char *output = sqlite3_column_blob(statement, 0);
    *run = (struct stored_run){
        .output = output ? output : "",
        .output_size = output ? (size_t) sqlite3_column_bytes(statement, 0) : 0,
    };
    return sql_read_row(statement, 1, record_columns, &run->record);
}

int store_each_unfinished(struct store *store,
                          void (*visit)(void *context, const struct stored_run *run), void *context,
                          struct cause *cause) {
    struct sql *sql = &store->ledger.sql;
    sqlite3_stmt *select = sql_prepare(sql,
                                       "SELECT output, {names}, boot_id, leader, leader_started_us"
                                       " FROM unfinished ORDER BY scheduled, rowid",
                                       record_columns);
    while (sql_step(sql, select)) {
        struct stored_run run;
        (void) sql_read_row(select, read_run(select, &run), session_columns, &run.session);
        visit(context, &run);
    }
    return store_finish_read(store, cause);
}

static const char *read_text(sqlite3_stmt *statement, int column) {
    const unsigned char *text = sqlite3_column_text(statement, column);
    return text ? (const char *) text : "";
}

int store_each_ping(struct store *store,
                    void (*visit)(void *context, int64_t serial, const char *job, const char *ping),
                    void *context, struct cause *cause) {
    struct sql *sql = &store->ledger.sql;
    sqlite3_stmt *select =
        sql_prepare(sql, "SELECT serial, job, ping FROM outbox ORDER BY serial", NULL);
    while (sql_step(sql, select))
        visit(context, sqlite3_column_int64(select, 0), read_text(select, 1), read_text(select, 2));
    return store_finish_read(store, cause);
}

/* The id that begins with `prefix` and goes on with `filler`; false if none can begin so. */
static bool complete_id(const char *prefix, char filler, sd_id128_t *ret) {
    char digits[SD_ID128_STRING_MAX] = { 0 };
    size_t count = 0;
    memset(digits, filler, sizeof digits - 1);
    for (const char *c = prefix; *c; c++) {
        if (*c != '-' && count == sizeof digits - 1)
            return false;
        if (*c != '-')
            digits[count++] = *c;
    }
    return sd_id128_from_string(digits, ret) >= 0;
}

/* The serials of runs whose ids begin as ?4 to ?5 do, from each block of runs_by_id in turn. */
#define SERIALS_BY_ID                                                                              \
    "WITH RECURSIVE blocks (block) AS (SELECT min(serial) >> 13 FROM runs UNION ALL"               \
    " SELECT (SELECT min(serial) >> 13 FROM runs WHERE serial >= (block + 1) << 13)"               \
    " FROM blocks WHERE block NOT NULL)"                                                           \
    " SELECT serial FROM blocks CROSS JOIN runs INDEXED BY runs_by_id WHERE serial >> 13 = block"  \
    " AND substr(id, 1, 4) BETWEEN substr(?4, 1, 4) AND substr(?5, 1, 4)"

static char *history_text(const struct history_query *query) {
    const char *output = query->with_output ? "output" : "NULL";
    const char *by_job = query->job ? " AND job = ?3" : "";
    const char *by_id = query->id_prefix ? " AND id BETWEEN ?4 AND ?5" : "";
    struct buffer text = { 0 };
    buffer_printf(&text, "SELECT %s, {names}, latest, serial FROM runs %s latest >= ?1%s%s", output,
                  query->id_prefix ? "NOT INDEXED WHERE serial IN (" SERIALS_BY_ID ") AND"
                                   : "WHERE",
                  by_job, by_id);
    if (query->bad_only)
        buffer_add_text(&text, " AND " IS_BAD);
    else /* among runs of the same instant, the unfinished are the newest */
        buffer_printf(&text,
                      " UNION ALL SELECT %s, {names}, scheduled, (1 << 62) + rowid FROM unfinished"
                      " WHERE scheduled >= ?1%s%s",
                      output, by_job, by_id);
    buffer_add_text(&text, " ORDER BY latest DESC, serial DESC LIMIT ?2");
    return buffer_take(&text);
}

int history_each_run(struct store *store, const struct history_query *query,
                     void (*visit)(void *context, const struct stored_run *run), void *context,
                     struct cause *cause) {
    sd_id128_t least, most;
    if (query->id_prefix &&
        !(complete_id(query->id_prefix, '0', &least) && complete_id(query->id_prefix, 'f', &most)))
        return 0;
    struct sql *sql = &store->ledger.sql;
    CLEANUP(freep) char *text = history_text(query);
    sqlite3_stmt *select = sql_prepare(sql, text, record_columns);
    (void) sqlite3_bind_int64(select, 1, query->since == 0 ? INT64_MIN : query->since);
    (void) sqlite3_bind_int64(select, 2, query->limit == 0 ? -1 : query->limit);
    if (query->job)
        sql_bind_text(select, 3, query->job);
    if (query->id_prefix) {
        (void) sqlite3_bind_blob(select, 4, &least, sizeof least, SQLITE_STATIC);
        (void) sqlite3_bind_blob(select, 5, &most, sizeof most, SQLITE_STATIC);
    }
    while (sql_step(sql, select)) {
        struct stored_run run;
        (void) read_run(select, &run);
        visit(context, &run);
    }
    return ledger_finish(&store->ledger, "read", cause);
}

struct summary_visitor {
    void (*visit)(void *context, const struct job_summary *summary);
    void *context;
};

static void visit_summary(void *context, void *key) {
    const struct summary_visitor *visitor = context;
    struct summary_row *row = key;
    row->summary.job = row->name;
    for (size_t i = 0; i < RECENT_RESULTS; i++)
        if (row->summary.recent[i] >= COUNT_OF(result_names))
            row->summary.recent[i] = RESULT_NONE;
    visitor->visit(visitor->context, &row->summary);
}

int history_each_summary(struct store *store, const char *job,
                         void (*visit)(void *context, const struct job_summary *summary),
                         void *context, struct cause *cause) {
    struct sql *sql = &store->ledger.sql;
    struct index changes = { .compare = compare_text };
    struct summary_row scratch = { 0 };
    runs_preview(sql, &store->pending, job, &changes);
    const struct named_rows rows = {
        .statement = sql_prepare(sql,
                                 job ? "SELECT {names} FROM summaries WHERE name = ?"
                                     : "SELECT {names} FROM summaries ORDER BY name",
                                 summary_columns),
        .columns = summary_columns,
        .scratch = &scratch,
        .changes = &changes,
    };
    if (job)
        sql_bind_text(rows.statement, 1, job);
    sql_each_named(sql, &rows, visit_summary, &(struct summary_visitor){ visit, context });
    index_clear(&changes, free);
    return ledger_finish(&store->ledger, "read", cause);
}

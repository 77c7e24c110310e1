#include "store/sql.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    RECOVERY_WAIT_MS = 2000,
};

struct prepared {
    char *text;
    sqlite3_stmt *statement;
};

static int system_errno(sqlite3 *db) {
    if (errno == EDQUOT || errno == ENOSPC) /* SQLite 3.40 keeps none for a failed commit */
        return errno;
    /* ENOENT is from a second try, without O_CREAT, and would pass for there being no ledger. */
    int error = sqlite3_system_errno(db);
    return error > 0 && error != ENOENT ? error : EIO;
}

static int errno_of(sqlite3 *db, int code) {
    if (code == SQLITE_FULL || code == SQLITE_IOERR_SHMSIZE)
        return ENOSPC;
    switch (code & 0xff) {
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        return system_errno(db);
    case SQLITE_BUSY:
        return EBUSY;
    case SQLITE_READONLY:
        return EROFS;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return EBADMSG;
    default:
        return EIO;
    }
}

bool sql_check(struct sql *sql, int code) {
    if (sql->error < 0 || code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return sql->error == 0;
    /* SQLite calls a read that the disk failed corruption too, though the next may succeed. */
    if ((code & 0xff) == SQLITE_CORRUPT && (errno == EIO || errno == ENXIO || errno == ERANGE)) {
        sql->error = cause_set(&sql->cause, -EIO, "%s", strerror(EIO));
        return false;
    }
    int kind = code & 0xff, error = errno_of(sql->db, code);
    bool is_systems = kind == SQLITE_FULL || kind == SQLITE_IOERR || kind == SQLITE_CANTOPEN;
    sql->is_corrupt |= kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB;
    sql->error = cause_set(&sql->cause, -error, "%s",
                           is_systems ? strerror(error) : sqlite3_errmsg(sql->db));
    return false;
}

int sql_finish(struct sql *sql, struct cause *cause) {
    int r = sql->error;
    if (r < 0)
        *cause = sql->cause;
    sql->error = 0;
    return r;
}

void sql_close(struct sql *sql) {
    for (size_t i = 0; i < sql->prepared_count; i++) {
        (void) sqlite3_finalize(sql->prepared[i].statement);
        free(sql->prepared[i].text);
    }
    free(sql->prepared);
    (void) sqlite3_close(sql->db);
    *sql = (struct sql){ 0 };
}

static char *expand(const char *text, const struct column *columns) {
    struct buffer out = { 0 };
    for (const char *brace; (brace = strchr(text, '{')); text = strchr(brace, '}') + 1) {
        bool wants_values = text_starts_with(brace, "{values}");
        const char *prefix = text_starts_with(brace, "{excluded}") ? "excluded." : "";
        buffer_add(&out, text, (size_t) (brace - text));
        for (const struct column *column = columns; column->name; column++)
            buffer_printf(&out, "%s%s%s", column == columns ? "" : ", ", prefix,
                          wants_values ? "?" : column->name);
    }
    buffer_add_text(&out, text);
    return buffer_take(&out);
}

/* A read-only connection cannot begin while a writer is setting up the log's index, and SQLite's
 * own waiting does not cover that. */
static bool waited_for_writer(int code, int *waits) {
    if ((code != SQLITE_READONLY_RECOVERY && code != SQLITE_READONLY_CANTINIT) ||
        ++*waits > RECOVERY_WAIT_MS)
        return false;
    (void) sqlite3_sleep(1);
    return true;
}

sqlite3_stmt *sql_prepare(struct sql *sql, const char *text, const struct column *columns) {
    if (!sql->db || sql->error < 0)
        return NULL;
    for (size_t i = 0; i < sql->prepared_count; i++)
        if (strcmp(sql->prepared[i].text, text) == 0 &&
            !sqlite3_stmt_busy(sql->prepared[i].statement))
            return sql->prepared[i].statement;
    CLEANUP(freep) char *expanded = columns ? expand(text, columns) : xstrdup(text);
    sqlite3_stmt *statement = NULL;
    int code, waits = 0;
    errno = 0;
    do
        code = sqlite3_prepare_v2(sql->db, expanded, -1, &statement, NULL);
    while (waited_for_writer(code, &waits));
    if (sql_check(sql, code))
        *APPEND(sql->prepared, sql->prepared_count) = (struct prepared){ xstrdup(text), statement };
    return statement;
}

bool sql_step(struct sql *sql, sqlite3_stmt *statement) {
    int code, waits = 0;
    errno = 0;
    do
        code = statement && sql->error == 0 ? sqlite3_step(statement) : SQLITE_DONE;
    while (waited_for_writer(code, &waits));
    if (code == SQLITE_ROW)
        return true;
    (void) sql_check(sql, code);
    (void) sqlite3_reset(statement);
    return false;
}

void sql_run(struct sql *sql, sqlite3_stmt *statement) {
    while (sql_step(sql, statement))
        continue;
}

int64_t sql_integer(struct sql *sql, sqlite3_stmt *statement) {
    int64_t value = sql_step(sql, statement) ? sqlite3_column_int64(statement, 0) : 0;
    (void) sqlite3_reset(statement);
    return value;
}

void sql_script(struct sql *sql, const char *text) {
    errno = 0;
    if (sql->db && sql->error == 0)
        (void) sql_check(sql, sqlite3_exec(sql->db, text, NULL, NULL, NULL));
}

void sql_bind_text(sqlite3_stmt *statement, int parameter, const char *text) {
    (void) sqlite3_bind_text(statement, parameter, text, -1, SQLITE_STATIC);
}

int sql_bind_row(sqlite3_stmt *statement, int first, const struct column *columns,
                 const void *row) {
    for (const struct column *column = columns; column->name; column++, first++) {
        const char *field = (const char *) row + column->offset;
        switch (column->kind) {
        case COLUMN_INTEGER:
            (void) sqlite3_bind_int64(statement, first, column_get_integer(column, row));
            break;
        case COLUMN_TEXT:
            sql_bind_text(statement, first, field);
            break;
        case COLUMN_BYTES:
            (void) sqlite3_bind_blob(statement, first, field, (int) column->size, SQLITE_STATIC);
            break;
        }
    }
    return first;
}

static void read_field(sqlite3_stmt *statement, int place, const struct column *column, void *row) {
    if (column->kind == COLUMN_INTEGER) {
        column_set_integer(column, row, sqlite3_column_int64(statement, place));
        return;
    }
    const void *bytes = sqlite3_column_blob(statement, place);
    column_set_bytes(column, row, bytes, (size_t) sqlite3_column_bytes(statement, place));
}

int sql_read_row(sqlite3_stmt *statement, int first, const struct column *columns, void *row) {
    for (const struct column *column = columns; column->name; column++, first++)
        read_field(statement, first, column, row);
    return first;
}

static void list_row(void *row, void *context) {
    void ***end = context;
    *(*end)++ = row;
}

void **sql_list_rows(const struct index *rows) {
    void **list = xcalloc(rows->count + 1, sizeof *list), **end = list;
    index_each(rows, list_row, &end);
    return list;
}

void sql_each_named(struct sql *sql, const struct named_rows *rows,
                    void (*visit)(void *context, void *row), void *context) {
    CLEANUP(freep) void **changes = sql_list_rows(rows->changes); /* `visit` may add more */
    void **change = changes;
    while (sql_step(sql, rows->statement)) {
        (void) sql_read_row(rows->statement, 0, rows->columns, rows->scratch);
        while (*change && strcmp(*change, rows->scratch) < 0)
            visit(context, *change++);
        visit(context, *change && strcmp(*change, rows->scratch) == 0 ? *change++ : rows->scratch);
    }
    while (*change)
        visit(context, *change++);
}

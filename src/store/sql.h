/* Statements, and structs as rows. The first failure sticks, and later statements do nothing, so a
 * transaction is written straight down and checked once, with sql_finish. */
#pragma once

#include "base/cause.h"
#include "base/index.h"
#include "model/column.h"

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

struct sql {
    sqlite3 *db; /* without one, there are no rows */
    struct prepared *prepared;
    size_t prepared_count;

    int error; /* a negative errno */
    struct cause cause;
    bool is_corrupt; /* until sql_close */
};

/* Notes `code` if it is a failure. Yields whether all is well so far. */
bool sql_check(struct sql *sql, int code);
/* Yields the failure, if any, and forgets it. */
int sql_finish(struct sql *sql, struct cause *cause);
void sql_close(struct sql *sql);

/* In `text`, {names} stands for the names of `columns`, {values} for a parameter each, and
 * {excluded} for an upsert's new values. The statement is kept for the next call with the same
 * text; NULL after a failure. */
sqlite3_stmt *sql_prepare(struct sql *sql, const char *text, const struct column *columns);
/* Whether there is another row. A caller that stops early resets the statement. */
bool sql_step(struct sql *sql, sqlite3_stmt *statement);
/* For a statement whose rows do not matter. */
void sql_run(struct sql *sql, sqlite3_stmt *statement);
/* The first value of the first row, or 0. */
int64_t sql_integer(struct sql *sql, sqlite3_stmt *statement);
/* Runs statements that are not worth keeping. */
void sql_script(struct sql *sql, const char *text);

/* Binds `row`, which must outlive the statement's run, from parameter `first` on. Yields the next.
 */
int sql_bind_row(sqlite3_stmt *statement, int first, const struct column *columns, const void *row);
void sql_bind_text(sqlite3_stmt *statement, int parameter, const char *text);
/* Reads values from `first` on. Yields the place of the next. */
int sql_read_row(sqlite3_stmt *statement, int first, const struct column *columns, void *row);

/* In order, ending with NULL. The caller frees the list. */
void **sql_list_rows(const struct index *rows);

/* Rows that begin with their name, and come in its order. */
struct named_rows {
    sqlite3_stmt *statement;
    const struct column *columns;
    void *scratch;               /* room for one */
    const struct index *changes; /* stand in for stored rows of the same name */
};
void sql_each_named(struct sql *sql, const struct named_rows *rows,
                    void (*visit)(void *context, void *row), void *context);

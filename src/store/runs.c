#include "store/runs.h"

#include "base/clock.h"

#include <string.h>
#include <sys/param.h>

enum {
    BAD_RUNS_KEPT = 20,
    PRUNE_EXTRA_ROWS = 256,        /* in a commit, beyond one for each result */
    CLOCK_STEP_SECONDS = 3 * 3600, /* a record further ahead was made under a wrong clock */
};

/* Where a finished record already is, which is usual only for a stretch. */
struct earlier_row {
    int64_t serial; /* 0 if there is none */
    int64_t missed_count;
};

int64_t run_latest(const struct run_record *run) {
    return run->result == RESULT_MISSED ? MAX(run->scheduled, run->last_missed) : run->scheduled;
}

static sqlite3_stmt *prepare_for_id(struct sql *sql, const char *text, const struct column *columns,
                                    const sd_id128_t *id) {
    sqlite3_stmt *statement = sql_prepare(sql, text, columns);
    (void) sqlite3_bind_blob(statement, 1, id, sizeof *id, SQLITE_STATIC);
    return statement;
}

bool runs_has_unfinished(struct sql *sql, sd_id128_t id) {
    bool found =
        sql_integer(sql, prepare_for_id(sql, "SELECT 1 FROM unfinished WHERE id = ?", NULL, &id));
    (void) sql_finish(sql, &(struct cause){ 0 });
    return found;
}

static void bind_output(sqlite3_stmt *statement, int parameter, const struct pending_run *run) {
    (void) sqlite3_bind_blob(statement, parameter, run->output, (int) run->output_size,
                             SQLITE_STATIC);
}

static void delete_unfinished(struct sql *sql, const struct pending_run *run) {
    sql_run(sql, prepare_for_id(sql, "DELETE FROM unfinished WHERE id = ?", NULL, &run->record.id));
}

static void write_unfinished(struct sql *sql, const struct pending_run *run) {
    if (run->is_dropped)
        delete_unfinished(sql, run);
    if (run->has_record) {
        sqlite3_stmt *put = sql_prepare(
            sql,
            "INSERT INTO unfinished (output, {names}) VALUES (?1, {values}) ON CONFLICT (id)"
            " DO UPDATE SET (output, {names}) = (coalesce(?1, output), {excluded})",
            record_columns);
        bind_output(put, 1, run);
        sql_bind_row(put, 2, record_columns, &run->record);
        sql_run(sql, put);
    }
    if (run->has_session) {
        sqlite3_stmt *put = prepare_for_id(
            sql, "UPDATE unfinished SET (id, {names}) = (?1, {values}) WHERE id = ?1",
            session_columns, &run->record.id);
        sql_bind_row(put, 2, session_columns, &run->session);
        sql_run(sql, put);
    }
}

static struct earlier_row find_earlier(struct sql *sql, const struct run_record *run) {
    sqlite3_stmt *find = prepare_for_id(sql,
                                        "SELECT serial, missed_count FROM runs WHERE id = ?"
                                        " AND job = ? AND latest BETWEEN ? AND ?",
                                        NULL, &run->id);
    sql_bind_text(find, 2, run->job);
    (void) sqlite3_bind_int64(find, 3, run->scheduled);
    (void) sqlite3_bind_int64(find, 4, run_latest(run));
    struct earlier_row row = { 0 };
    if (sql_step(sql, find))
        row = (struct earlier_row){ sqlite3_column_int64(find, 0), sqlite3_column_int64(find, 1) };
    (void) sqlite3_reset(find);
    return row;
}

static void load_summary(struct sql *sql, const char *job, struct summary_row *row) {
    sqlite3_stmt *find =
        sql_prepare(sql, "SELECT {names} FROM summaries WHERE name = ?", summary_columns);
    *row = (struct summary_row){ 0 };
    COPY_TEXT(row->name, job);
    sql_bind_text(find, 1, job);
    if (sql_step(sql, find))
        (void) sql_read_row(find, 0, summary_columns, row);
    (void) sqlite3_reset(find);
}

static void save_summary(struct sql *sql, const struct summary_row *row) {
    sqlite3_stmt *put =
        sql_prepare(sql, "REPLACE INTO summaries ({names}) VALUES ({values})", summary_columns);
    sql_bind_row(put, 1, summary_columns, row);
    sql_run(sql, put);
}

static void summarize(struct summary_row *row, const struct run_record *run,
                      const struct earlier_row *earlier) {
    struct job_summary *summary = &row->summary;
    if (run->result == RESULT_MISSED)
        summary->counts[RESULT_MISSED] += run->missed_count - earlier->missed_count;
    if (earlier->serial != 0) {
        if (summary->recent[0] == run->result)
            summary->last_finished_us = run->finished_us;
        return;
    }
    row->kept++;
    memmove(summary->recent + 1, summary->recent, RECENT_RESULTS - 1);
    summary->recent[0] = (uint8_t) run->result;
    summary->last_finished_us = run->finished_us;
    if (run->result != RESULT_MISSED)
        summary->counts[run->result]++;
    if (run->result != RESULT_MISSED && run->attempt > 0)
        summary->last_duration_us = run->duration_us;
    if (run->result == RESULT_SUCCESS)
        summary->last_success_us = run->finished_us;
}

/* A place in a job's order of records. */
struct place {
    int64_t latest, serial;
};

static struct place read_place(sqlite3_stmt *statement) {
    return (struct place){ sqlite3_column_int64(statement, 0), sqlite3_column_int64(statement, 1) };
}

static struct place oldest_bad_run_to_keep(struct sql *sql, const char *job) {
    sqlite3_stmt *find = sql_prepare(sql,
                                     "SELECT latest, serial FROM runs INDEXED BY bad_runs_by_job"
                                     " WHERE job = ? AND " IS_BAD
                                     " ORDER BY latest DESC, serial DESC LIMIT 1 OFFSET ?",
                                     NULL);
    sql_bind_text(find, 1, job);
    (void) sqlite3_bind_int(find, 2, BAD_RUNS_KEPT - 1);
    struct place place = sql_step(sql, find) ? read_place(find) : (struct place){ INT64_MIN, 0 };
    (void) sqlite3_reset(find);
    return place;
}

struct pruning {
    struct summary_row *row;
    int64_t keep_runs;
    int64_t allowance; /* rows that may still go in this commit */
};

/* Deletes the job's oldest records later than `after`. Yields the latest time among them, or 0. */
static int64_t prune(struct sql *sql, struct pruning *pruning, int64_t after) {
    struct summary_row *row = pruning->row;
    int64_t excess = row->kept - pruning->keep_runs, through = 0;
    if (excess <= 0)
        return 0;
    sqlite3_stmt *oldest = sql_prepare(sql,
                                       "SELECT latest, serial, " IS_BAD " FROM runs WHERE job = ?"
                                       " AND latest > ? ORDER BY latest, serial",
                                       NULL);
    sql_bind_text(oldest, 1, row->name);
    (void) sqlite3_bind_int64(oldest, 2, after);
    struct place bound = { 0 };
    for (; excess > 0 && pruning->allowance > 0 && sql_step(sql, oldest); excess--) {
        struct place place = read_place(oldest);
        bool is_bad = sqlite3_column_int(oldest, 2);
        if (is_bad && bound.latest == 0)
            bound = oldest_bad_run_to_keep(sql, row->name);
        if (is_bad && (place.latest > bound.latest ||
                       (place.latest == bound.latest && place.serial >= bound.serial)))
            continue;
        sqlite3_stmt *drop = sql_prepare(sql, "DELETE FROM runs WHERE serial = ?", NULL);
        (void) sqlite3_bind_int64(drop, 1, place.serial);
        sql_run(sql, drop);
        through = place.latest;
        row->kept--;
        pruning->allowance--;
    }
    (void) sqlite3_reset(oldest);
    return through;
}

static void insert_finished(struct sql *sql, const struct pending_run *run, int64_t serial) {
    sqlite3_stmt *put = sql_prepare(sql,
                                    "REPLACE INTO runs (serial, latest, output, {names}) VALUES"
                                    " (nullif(?1, 0), ?2, ?3, {values})",
                                    record_columns);
    sqlite3_stmt *stored =
        prepare_for_id(sql, "SELECT output FROM unfinished WHERE id = ?", NULL, &run->record.id);
    bool was_unfinished = sql_step(sql, stored);
    (void) sqlite3_bind_int64(put, 1, serial);
    (void) sqlite3_bind_int64(put, 2, run_latest(&run->record));
    if (was_unfinished && !run->output)
        (void) sqlite3_bind_value(put, 3, sqlite3_column_value(stored, 0));
    else
        bind_output(put, 3, run);
    (void) sqlite3_reset(stored);
    sql_bind_row(put, 4, record_columns, &run->record);
    sql_run(sql, put);
    if (was_unfinished)
        delete_unfinished(sql, run);
}

static void write_finished(struct sql *sql, const struct pending_run *run, int64_t *allowance) {
    const struct run_record *record = &run->record;
    struct earlier_row earlier = find_earlier(sql, record);
    struct summary_row row;
    insert_finished(sql, run, earlier.serial);
    load_summary(sql, record->job, &row);
    summarize(&row, record, &earlier);
    if (run->keep_runs > 0) {
        struct pruning pruning = { &row, run->keep_runs, *allowance + 1 };
        int64_t now = MAX(record->finished_us / SECOND_US, run_latest(record));
        /* Records from the future go first, or they would crowd out every real one. */
        (void) prune(sql, &pruning, now + CLOCK_STEP_SECONDS);
        int64_t through = prune(sql, &pruning, INT64_MIN);
        row.summary.pruned_through = MAX(row.summary.pruned_through, through);
        *allowance = MIN(pruning.allowance, PRUNE_EXTRA_ROWS);
    }
    save_summary(sql, &row);
}

static void write_gap(void *key, void *context) {
    const struct pending_gap *gap = key;
    struct summary_row row;
    load_summary(context, gap->name, &row);
    row.summary.pruned_through = MAX(row.summary.pruned_through, gap->through);
    save_summary(context, &row);
}

void runs_write(struct sql *sql, const struct pending *pending) {
    int64_t allowance = PRUNE_EXTRA_ROWS;
    const struct pending_run *run;
    TAILQ_FOREACH(run, &pending->unfinished, link)
        write_unfinished(sql, run);
    for (run = TAILQ_FIRST(&pending->finished); run && sql->error == 0; run = TAILQ_NEXT(run, link))
        write_finished(sql, run, &allowance);
    index_each(&pending->gaps, write_gap, sql);
}

void runs_preview(struct sql *sql, const struct pending *pending, const char *job,
                  struct index *summaries) {
    const struct pending_run *run;
    TAILQ_FOREACH(run, &pending->finished, link) {
        const struct run_record *record = &run->record;
        if (job && strcmp(job, record->job) != 0)
            continue;
        struct summary_row *row = index_find(summaries, record->job);
        if (!row) {
            row = xmalloc(sizeof *row);
            load_summary(sql, record->job, row);
            (void) index_add(summaries, row);
            const struct pending_gap *gap = index_find(&pending->gaps, record->job);
            row->summary.pruned_through = MAX(row->summary.pruned_through, gap ? gap->through : 0);
        }
        struct earlier_row earlier = { 0 };
        if (record->result == RESULT_MISSED)
            earlier = find_earlier(sql, record);
        summarize(row, record, &earlier);
    }
}

#include "soak/soak.h"

#include "base/clock.h"
#include "base/json.h"
#include "support/scratch.h"

#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Check's own assertions write to a file each time they hold. */
#define REQUIRE(condition, ...) ((condition) ? (void) 0 : ck_abort_msg(__VA_ARGS__))

struct occurrence {
    uint8_t records, starts; /* by the job, and in the log */
    uint8_t result;          /* in the log */
    bool is_unfinished;      /* in the ledger, for the next start */
};

struct books {
    const struct soak *soak;
    struct occurrence *occurrences;
    int64_t totals[RESULT_MISSED + 1];
    size_t reloads, outages;
};

static bool is_due(int64_t time) {
    return time % ROUND_SECONDS < BUSY_SECONDS;
}

static struct occurrence *occurrence_at(const struct books *books, size_t job, int64_t time) {
    const struct soak *soak = books->soak;
    REQUIRE(job < soak->job_count && time >= soak->began && time <= soak->ended && is_due(time),
            "job %zu was never due at %" PRId64, job, time);
    return &books->occurrences[(size_t) (time - soak->began) * soak->job_count + job];
}

static size_t number_of(const char *job_name) {
    return strtoul(job_name + 1, NULL, 10);
}

static void each_line(struct books *books, const char *path,
                      void (*take)(struct books *books, const char *line)) {
    FILE *file = must(fopen(path, "re"));
    CLEANUP(freep) char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) > 0;)
        take(books, line);
    (void) fclose(file);
}

static void take_record(struct books *books, const char *line) {
    REQUIRE(strlen(line) == RECORD_BYTES, "a broken record: %s", line);
    occurrence_at(books, number_of(line), strtoll(strchr(line, ' '), NULL, 10))->records++;
}

static void take_entry(struct books *books, const char *line) {
    CLEANUP(json_decrefp) json_t *entry = json_loads(line, 0, NULL);
    const char *event = json_get_text(entry, "event");
    REQUIRE(event, "not an entry: %.500s", line);
    books->reloads += strcmp(event, "config.loaded") == 0;
    books->outages += strcmp(event, "heartbeat.failed") == 0;
    if (!text_starts_with(event, "run.") || strcmp(event, "run.output") == 0)
        return;

    struct tm time = { 0 };
    REQUIRE(strptime(json_get_text(entry, "scheduled"), "%FT%TZ", &time), "no time: %s", line);
    struct occurrence *occurrence =
        occurrence_at(books, number_of(json_get_text(entry, "job")), timegm(&time));
    REQUIRE(occurrence->result == RESULT_NONE, "this follows the result: %s", line);
    if (strcmp(event, "run.started") == 0)
        occurrence->starts += json_get_integer(entry, "attempt") == 1;
    else if (strcmp(event, "run.retrying") != 0)
        occurrence->result = (uint8_t) text_lookup(json_get_text(entry, "result"), result_names,
                                                   COUNT_OF(result_names));
}

static sqlite3_stmt *ask(sqlite3 *ledger, const char *sql) {
    sqlite3_stmt *rows;
    REQUIRE(sqlite3_prepare_v2(ledger, sql, -1, &rows, NULL) == SQLITE_OK, "%s",
            sqlite3_errmsg(ledger));
    return rows;
}

static size_t job_of(sqlite3_stmt *row) {
    return number_of((const char *) sqlite3_column_text(row, 0));
}

/* Yields its result. The log has only the first of a stretch of misses. */
static enum result judge(const struct occurrence *it, size_t job, int64_t time) {
    enum result result = it->result == RESULT_NONE ? RESULT_MISSED : it->result;
    bool holds = it->records <= it->starts && it->starts <= 1;
    if (it->is_unfinished)
        holds &= it->result == RESULT_NONE;
    else if (result == RESULT_MISSED)
        holds &= it->starts == 0;
    else /* a timeout may come before the job's first command */
        holds &= result == kind_of(job)->result && (it->records == 1 || result == RESULT_TIMEOUT);
    REQUIRE(holds, "job %zu (%s) at %" PRId64 ": %d records, %d starts, %s", job,
            kind_of(job)->name, time, it->records, it->starts, result_names[result]);
    return it->is_unfinished ? RESULT_NONE : result;
}

/* The row has the job's name, its cursor, and its count of each result. */
static void audit_job(struct books *books, sqlite3_stmt *row) {
    const struct soak *soak = books->soak;
    size_t job = job_of(row);
    int64_t cursor = sqlite3_column_int64(row, 1), counts[RESULT_MISSED + 1] = { 0 };
    REQUIRE(cursor >= soak->owed_through, "job %zu stood still from %" PRId64, job, cursor);
    bool has_begun = false;
    for (int64_t time = soak->began; time <= soak->ended; time++) {
        if (!is_due(time))
            continue;
        const struct occurrence *it = occurrence_at(books, job, time);
        bool is_known = it->records > 0 || it->starts > 0 || it->result != RESULT_NONE;
        REQUIRE(time <= cursor || !is_known, "job %zu ran past its cursor", job);
        has_begun |= is_known || time >= soak->owed_from;
        if (has_begun && time <= cursor)
            counts[judge(it, job, time)]++;
    }
    for (int result = RESULT_NONE; result <= RESULT_MISSED; result++) {
        int64_t counted = sqlite3_column_int64(row, 1 + result);
        REQUIRE(result == RESULT_NONE || counted == counts[result],
                "job %zu: the ledger counts %" PRId64 " of %s, not %" PRId64, job, counted,
                result_names[result], counts[result]);
        books->totals[result] += counts[result];
    }
}

static void audit_ledger(struct books *books, sqlite3 *ledger) {
    sqlite3_stmt *rows =
        ask(ledger, "SELECT job, scheduled FROM unfinished WHERE NOT missed_count");
    while (sqlite3_step(rows) == SQLITE_ROW)
        occurrence_at(books, job_of(rows), sqlite3_column_int64(rows, 1))->is_unfinished = true;
    (void) sqlite3_finalize(rows);

    rows = ask(ledger, "SELECT name, cursor, successes, failures, timeouts, kills, interruptions,"
                       "  misses FROM jobs JOIN summaries USING (name)");
    size_t audited = 0;
    for (; sqlite3_step(rows) == SQLITE_ROW; audited++)
        audit_job(books, rows);
    (void) sqlite3_finalize(rows);
    ck_assert_uint_eq(audited, books->soak->job_count);
}

void audit(const struct soak *soak) {
    size_t count = (size_t) (soak->ended - soak->began + 1) * soak->job_count;
    struct books books = { soak, .occurrences = keep(xcalloc(count, sizeof *books.occurrences)) };
    each_line(&books, "starts", take_record);
    each_line(&books, soak->log_file, take_entry);
    sqlite3 *ledger;
    ck_assert_int_eq(sqlite3_open("state/ledger.db", &ledger), SQLITE_OK);
    audit_ledger(&books, ledger);
    (void) sqlite3_close(ledger);

    printf("In %" PRId64 " s, with %zu loads and %zu reports of a failing monitor:\n",
           soak->ended - soak->began, books.reloads, books.outages);
    for (int result = RESULT_NONE; result <= RESULT_MISSED; result++)
        printf("%8" PRId64 " %s\n", books.totals[result],
               result == RESULT_NONE ? "left for the next start" : result_names[result]);
    ck_assert(books.reloads > 1 && books.outages > 0);
    ck_assert(books.totals[RESULT_TIMEOUT] > 0 && books.totals[RESULT_MISSED] > 0);
}

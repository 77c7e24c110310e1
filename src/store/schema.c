#include "store/schema.h"

#include <errno.h>
#include <inttypes.h>

enum {
    APPLICATION_ID = 0x68626372, /* "hbcr" */
};

#define FIRST_RECORD_COLUMNS                                                                       \
    "id BLOB NOT NULL, job TEXT NOT NULL, timezone TEXT, triggered_by INT, phase INT,"             \
    "scheduled INT, due_us INT, attempt INT, resumes INT, steps_done INT, step_count INT,"         \
    "started_us INT, finished_us INT, duration_us INT, cpu_us INT, max_rss_kb INT, result INT,"    \
    "exit_code INT, signal INT, detail TEXT, reason INT, last_missed INT, missed_count INT,"       \
    "count_is_lower_bound INT, attempt_duration_us INT, node TEXT, fence INT, steps_hash INT"

/* A format's version is the number of these that it has had. Append; never edit a released one. */
static const char *const migrations[] = {
    "CREATE TABLE jobs (name TEXT PRIMARY KEY, cursor INT, fingerprint INT, paused_until_us INT,"
    "    retired INT, unrecorded_until_us INT) WITHOUT ROWID;"

    /* Apart from `runs`, so that a claim costs the same however long the history is. */
    "CREATE TABLE unfinished (" FIRST_RECORD_COLUMNS ","
    "    boot_id BLOB, leader INT, leader_started_us INT, output BLOB, UNIQUE (id));"

    /* `latest` is the scheduled time, or a stretch's last. */
    "CREATE TABLE runs (serial INTEGER PRIMARY KEY, latest INT NOT NULL, " FIRST_RECORD_COLUMNS ","
    "    output BLOB);"
    "CREATE INDEX runs_by_time ON runs (latest);"
    "CREATE INDEX runs_by_job ON runs (job, latest, serial, result);"
    "CREATE INDEX bad_runs_by_time ON runs (latest) WHERE result > 1;"
    "CREATE INDEX bad_runs_by_job ON runs (job, latest) WHERE result > 1;"
    /* Ids are random, so in a plain index each new one would dirty a page of its own. Sorted
     * within blocks of serials, they share a few; a look-up asks each block. */
    "CREATE INDEX runs_by_id ON runs (serial >> 13, substr(id, 1, 4));"

    "CREATE TABLE summaries (name TEXT PRIMARY KEY, recent BLOB, last_finished_us INT,"
    "    last_duration_us INT, last_success_us INT, successes INT, failures INT, timeouts INT,"
    "    kills INT, interruptions INT, misses INT, pruned_through INT, kept INT) WITHOUT ROWID;"

    "CREATE TABLE outbox (serial INTEGER PRIMARY KEY, job TEXT NOT NULL, ping TEXT NOT NULL);"

    "CREATE TABLE settled_mark (identity INT);"
    "INSERT INTO settled_mark VALUES (0);",
};

#define INTEGER(type, member, name) COLUMN(type, member, name, COLUMN_INTEGER, 0)

const struct column session_columns[] = {
    COLUMN(struct session, boot_id, "boot_id", COLUMN_BYTES, 0),
    INTEGER(struct session, leader, "leader"),
    INTEGER(struct session, started_us, "leader_started_us"),
    { 0 },
};

const struct column job_columns[] = {
    COLUMN(struct job_row, name, "name", COLUMN_TEXT, 0),
    INTEGER(struct job_row, state.cursor, "cursor"),
    INTEGER(struct job_row, state.fingerprint, "fingerprint"),
    INTEGER(struct job_row, state.paused_until_us, "paused_until_us"),
    INTEGER(struct job_row, state.retired, "retired"),
    INTEGER(struct job_row, state.unrecorded_until_us, "unrecorded_until_us"),
    { 0 },
};

const struct column summary_columns[] = {
    COLUMN(struct summary_row, name, "name", COLUMN_TEXT, 0),
    COLUMN(struct summary_row, summary.recent, "recent", COLUMN_BYTES, 0),
    INTEGER(struct summary_row, summary.last_finished_us, "last_finished_us"),
    INTEGER(struct summary_row, summary.last_duration_us, "last_duration_us"),
    INTEGER(struct summary_row, summary.last_success_us, "last_success_us"),
    INTEGER(struct summary_row, summary.counts[RESULT_SUCCESS], "successes"),
    INTEGER(struct summary_row, summary.counts[RESULT_FAILURE], "failures"),
    INTEGER(struct summary_row, summary.counts[RESULT_TIMEOUT], "timeouts"),
    INTEGER(struct summary_row, summary.counts[RESULT_KILLED], "kills"),
    INTEGER(struct summary_row, summary.counts[RESULT_INTERRUPTED], "interruptions"),
    INTEGER(struct summary_row, summary.counts[RESULT_MISSED], "misses"),
    INTEGER(struct summary_row, summary.pruned_through, "pruned_through"),
    INTEGER(struct summary_row, kept, "kept"),
    { 0 },
};

int64_t schema_version(struct sql *sql) {
    /* First, since a writer may make the tables between these reads. */
    int64_t changes = sql_integer(sql, sql_prepare(sql, "PRAGMA schema_version", NULL));
    int64_t version = sql_integer(sql, sql_prepare(sql, "PRAGMA user_version", NULL));
    int64_t application = sql_integer(sql, sql_prepare(sql, "PRAGMA application_id", NULL));
    if (sql->error < 0)
        return 0;
    if (version > (int64_t) COUNT_OF(migrations))
        sql->error = cause_set(&sql->cause, -EPROTO,
                               "it was written by a newer hbcron (format %" PRId64
                               "; this one reads up to %zu); install that again",
                               version, COUNT_OF(migrations));
    else if (version < 0 || (changes > 0 && application != APPLICATION_ID))
        sql->error = cause_set(&sql->cause, -EPROTO,
                               "it is another program's; name another folder with --state-dir");
    return version;
}

void schema_migrate(struct sql *sql, int64_t version) {
    if (sql->error < 0 || version == COUNT_OF(migrations))
        return;
    CLEANUP(freep)
    char *ending = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %zu; COMMIT",
                             APPLICATION_ID, COUNT_OF(migrations));
    sql_script(sql, "BEGIN IMMEDIATE");
    for (size_t i = (size_t) version; i < COUNT_OF(migrations); i++)
        sql_script(sql, migrations[i]);
    sql_script(sql, ending);
}

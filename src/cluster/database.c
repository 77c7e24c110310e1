#include "cluster/database.h"

#include <errno.h>

#ifdef WITHOUT_CLUSTER

int database_check_url(UNUSED const char *url, struct cause *cause) {
    return cause_set(cause, -ENOTSUP, "this hbcron was built with CLUSTER=no");
}

int database_call(struct database *database, UNUSED const char *function,
                  UNUSED const json_t *argument, UNUSED json_t **ret, struct cause *cause) {
    return database_check_url(database->url, cause);
}

void database_close(UNUSED struct database *database) {
}

#else

#include "base/clock.h"
#include "base/text.h"
#include "cluster/schema.h"

#include <inttypes.h>
#include <libpq-fe.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    OLDEST_SERVER = 130000, /* the first to time each statement of a message by itself */
    LOOK_AGAIN_MS = 100,    /* TLS may hold bytes of which poll knows nothing */
};

DEFINE_CLEANUP(PGresult *, PQclear)

/* libpq would take pieces of such a password for a host, port or database, and quote them. */
static bool has_stray_at_sign(const char *url) {
    const char *scheme_end = strstr(url, "://"), *rest = scheme_end ? scheme_end + 3 : url;
    const char *last = strrchr(rest, '@');
    return last && last != rest + strcspn(rest, "@/?");
}

int database_check_url(const char *url, struct cause *cause) {
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    PQconninfoFree(options);
    if (options && !has_stray_at_sign(url))
        return 0;
    return cause_set(cause, -EINVAL,
                     "the cluster's URL is malformed; within a password, write @ / ? & and %% as "
                     "%%40 %%2F %%3F %%26 and %%25");
}

void database_close(struct database *database) {
    PQfinish(TAKE(database->connection));
}

static int fail(const char *message, struct cause *cause) {
    return cause_set(cause, -EIO, "%.*s", (int) strcspn(message, "\n"), message);
}

/* A link that drops traffic silently would hold a plain PQexec for minutes. */
static int await_result(PGconn *connection, int64_t deadline_us, struct cause *cause) {
    for (int unsent; (unsent = PQflush(connection)) != 0 || PQisBusy(connection);) {
        struct pollfd link = { PQsocket(connection), unsent > 0 ? POLLIN | POLLOUT : POLLIN, 0 };
        int64_t left_ms = (deadline_us - clock_steady_us()) / MILLISECOND_US;
        int wait_ms = (int) MAX(0, MIN(left_ms, LOOK_AGAIN_MS));
        if (unsent >= 0 && poll(&link, 1, wait_ms) == 0 && wait_ms == 0)
            return cause_set(cause, -ETIMEDOUT, "it did not answer in time");
        if (unsent < 0 || !PQconsumeInput(connection))
            return fail(PQerrorMessage(connection), cause);
    }
    return 0;
}

/* Runs the statements as one transaction, sent as one message. `*ret` gets the last value that they
 * select, and is the caller's to free in any case. The server holds its locks while it sends that
 * value, so it must give up on a client that does not take it. */
static int transact(const struct database *database, const char *statements, char **ret,
                    struct cause *cause) {
    PGconn *connection = database->connection;
    int64_t deadline_us = clock_steady_us() + database->timeout_us;
    int64_t timeout_ms = database->timeout_us / MILLISECOND_US;
    CLEANUP(freep)
    char *text = xasprintf("BEGIN ISOLATION LEVEL READ COMMITTED;"
                           "SET LOCAL statement_timeout = %" PRId64 ";"
                           "SET LOCAL tcp_user_timeout = %" PRId64 "; %s; COMMIT",
                           timeout_ms, timeout_ms, statements);
    if (!PQsendQuery(connection, text))
        return fail(PQerrorMessage(connection), cause);
    for (int r; (r = await_result(connection, deadline_us, cause)) <= 0;) {
        CLEANUP(PQclearp) PGresult *result = r == 0 ? PQgetResult(connection) : NULL;
        if (!result)
            return r;
        if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
            const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
            return fail(message ? message : PQresultErrorMessage(result), cause);
        }
        if (PQntuples(result) > 0) {
            free(*ret);
            *ret = xstrdup(PQgetvalue(result, 0, 0));
        }
    }
    return 0;
}

static int read_format(const struct database *database, int64_t *ret, struct cause *cause) {
    CLEANUP(freep) char *text = NULL;
    int r = transact(database, "SELECT (to_regclass('hbcron_format') IS NOT NULL)::integer", &text,
                     cause);
    if (r == 0 && text && strcmp(text, "0") != 0)
        r = transact(database, "TABLE hbcron_format", &text, cause);
    if (r == 0 && (!text || text_to_integer(text, 0, INT32_MAX, ret) < 0))
        return cause_set(cause, -EPROTO, "its table hbcron_format is damaged");
    return r;
}

static int prepare_schema(const struct database *database, struct cause *cause) {
    int64_t format = 0;
    int r = read_format(database, &format, cause);
    if (r < 0 || format == SCHEMA_FORMAT)
        return r;
    if (format > SCHEMA_FORMAT)
        return cause_set(cause, -EPROTO, "it has format %" PRId64 ", from a newer hbcron", format);
    CLEANUP(freep) char *script = schema_script();
    CLEANUP(freep) char *ignored = NULL;
    return transact(database, script, &ignored, cause);
}

static void ignore_notice(UNUSED void *context, UNUSED const char *message) {
}

static int open_connection(struct database *database, struct cause *cause) {
    int r = database_check_url(database->url, cause);
    if (r < 0)
        return r;
    CLEANUP(freep) char *seconds = xasprintf("%" PRId64, database->timeout_us / SECOND_US + 1);
    /* The URL overrides what stands before it. Of several hosts, a standby is passed over. */
    const char *const keys[] = {
        "connect_timeout", "fallback_application_name", "target_session_attrs",
        "dbname",          "client_encoding",           NULL,
    };
    const char *const values[] = { seconds, "hbcron", "read-write", database->url, "UTF8", NULL };
    PGconn *connection = database->connection = must(PQconnectdbParams(keys, values, 1));
    if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, 1) < 0)
        return fail(PQerrorMessage(connection), cause);
    (void) PQsetNoticeProcessor(connection, ignore_notice, NULL);
    if (PQserverVersion(connection) < OLDEST_SERVER)
        return cause_set(cause, -ENOTSUP, "it is older than PostgreSQL %d", OLDEST_SERVER / 10000);
    /* In any other, one odd character in a run's detail would fail its whole exchange, for ever. */
    const char *encoding = PQparameterStatus(connection, "server_encoding");
    if (encoding && strcmp(encoding, "UTF8") != 0 && strcmp(encoding, "SQL_ASCII") != 0)
        return cause_set(cause, -EILSEQ, "its encoding is %s, and must be UTF8", encoding);
    return prepare_schema(database, cause);
}

static int call(const struct database *database, const char *function, const json_t *argument,
                json_t **ret, struct cause *cause) {
    CLEANUP(freep) char *text = must(json_dumps(argument, JSON_COMPACT));
    char *literal = PQescapeLiteral(database->connection, text, strlen(text));
    if (!literal)
        return fail(PQerrorMessage(database->connection), cause);
    CLEANUP(freep) char *statement = xasprintf("SELECT %s(%s)", function, literal);
    PQfreemem(literal);
    CLEANUP(freep) char *reply = NULL;
    int r = transact(database, statement, &reply, cause);
    if (r == 0 && !(*ret = json_loads(reply, 0, NULL)))
        return cause_set(cause, -EPROTO, "its reply is not JSON");
    return r;
}

int database_call(struct database *database, const char *function, const json_t *argument,
                  json_t **ret, struct cause *cause) {
    int r = !database->connection && open_connection(database, cause) < 0
                ? -ENOTCONN
                : call(database, function, argument, ret, cause);
    if (r == 0)
        return 0;
    database_close(database);
    return cause_set(cause, r, "the cluster's database: %s", cause->text);
}

#endif

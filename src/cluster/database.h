/* A connection to PostgreSQL. Every call here blocks, for about its timeout at most. */
#pragma once

#include "base/cause.h"
#include "base/json.h"

struct database {
    const char *url;
    int64_t timeout_us;
    struct pg_conn *connection; /* NULL until it is needed, and after any failure */
};

/* Whether the URL is one that this build can use. The cause never quotes it. */
int database_check_url(const char *url, struct cause *cause);

/* Calls a function of the schema in a transaction of its own, connecting and bringing the schema
 * up to date first if need be. -ENOTCONN means that the call was never sent; after any other
 * failure nobody knows whether it was committed. */
int database_call(struct database *database, const char *function, const json_t *argument,
                  json_t **ret, struct cause *cause);
void database_close(struct database *database);

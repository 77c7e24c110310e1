#include "cluster/questions.h"

#include "base/clock.h"
#include "cluster/database.h"

/* Short enough for `status` to be of use while the database is not. */
#define TIMEOUT_US (4 * SECOND_US)

int cluster_ask(const char *url, const json_t *question, json_t **ret, struct cause *cause) {
    CLEANUP(database_close) struct database database = { .url = url, .timeout_us = TIMEOUT_US };
    return database_call(&database, "hbcron_ask", question, ret, cause);
}

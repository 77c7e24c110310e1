#include "cluster/questions.h"

#include "base/clock.h"
#include "cluster/database.h"

/* Short enough for `status` to be of use while the database is not. */
#define TIMEOUT_US (4 * SECOND_US)

int cluster_ask(const char *url, const json_t *question, json_t **ret, struct cause *cause) {
    CLEANUP(database_close) struct database database = { .url = url, .timeout_us = TIMEOUT_US };
    CLEANUP(json_decrefp) json_t *answer = NULL;
    int r = database_call(&database, "hbcron_ask", question, &answer, cause);
    while (r == 0 && json_is_object(question = json_object_get(answer, "next"))) {
        CLEANUP(json_decrefp) json_t *page = NULL;
        r = database_call(&database, "hbcron_ask", question, &page, cause);
        (void) json_array_extend(json_object_get(answer, "runs"), json_object_get(page, "runs"));
        (void) json_object_set(answer, "next", json_object_get(page, "next"));
    }
    if (r == 0)
        *ret = TAKE(answer);
    return r;
}

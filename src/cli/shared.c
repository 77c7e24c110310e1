#include "cli/shared.h"

#include "cli/remote.h"
#include "cluster/database.h"
#include "cluster/packing.h"
#include "daemon/socket.h"
#include "daemon/status.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Short enough for `status` to be of use while the database is not. */
#define TIMEOUT_US (4 * SECOND_US)

static bool keep_url(void *url, json_t *reply) {
    if (json_get_text(reply, "url"))
        *(char **) url = xstrdup(json_get_text(reply, "url"));
    return true;
}

static bool has_shared_job(const struct config *config, const char *name) {
    for (size_t i = 0; i < config->job_count; i++)
        if (job_is_shared(config->jobs[i]) && (!name || strcmp(name, config->jobs[i]->name) == 0))
            return true;
    return false;
}

int shared_find(const struct invocation *invocation, const char *job, char **ret,
                struct cause *cause) {
    *ret = NULL;
    CLEANUP(freep) char *state_dir = cli_state_dir(invocation);
    int fd = state_dir ? socket_connect(state_dir, cause) : -ENOENT;
    if (fd >= 0 && remote_try(fd, json_pack("{ssso}", "command", "cluster", "of", json_text(job)),
                              PATIENCE_SHORT, keep_url, ret) == 0)
        return 0;
    if (fd < 0 && fd != -ECONNREFUSED)
        return 0; /* the command's next step says what is wrong */
    CLEANUP(config_freep) struct config *config = config_load(&invocation->sources, NULL);
    const char *url = status_cluster_of(config, config->settings.cluster, job);
    if (!url && has_shared_job(config, job))
        return cause_set(cause, -ENOENT,
                         "the cluster's database: no daemon gives its URL, and the cluster setting "
                         "or its variable is missing here");
    *ret = url ? xstrdup(url) : NULL;
    return 0;
}

static int ask(const char *url, const char *job, json_t *taken, json_t **ret, struct cause *cause) {
    CLEANUP(database_close) struct database database = { .url = url, .timeout_us = TIMEOUT_US };
    CLEANUP(json_decrefp) json_t *question = taken;
    json_put_text(question, "job", job);
    return database_call(&database, "hbcron_ask", question, ret, cause);
}

int shared_ask(const char *url, const char *job, json_t *question, json_t **ret) {
    struct cause cause;
    return ask(url, job, question, ret, &cause) < 0 ? cli_fail("%s", cause.text) : 0;
}

static int compare_ids(const void *a, const void *b) {
    const struct stored_run *left = a, *right = b;
    return memcmp(&left->record.id, &right->record.id, sizeof left->record.id);
}

static int compare_newest_first(const void *a, const void *b) {
    const struct run_record *left = a, *right = b;
    int64_t order =
        MAX(right->scheduled, right->last_missed) - MAX(left->scheduled, left->last_missed);
    if (order == 0)
        order = right->due_us - left->due_us;
    return (order > 0) - (order < 0);
}

static void sort(struct run_list *list, int (*compare)(const void *, const void *)) {
    if (list->count > 0)
        qsort(list->runs, list->count, sizeof *list->runs, compare);
}

static json_t *history_question(const struct history_query *query) {
    json_t *question =
        json_pack("{sssbsIsI}", "ask", "history", "bad_only", query->bad_only, "since",
                  (json_int_t) query->since, "limit", (json_int_t) query->limit);
    json_put_text(question, "job", query->job);
    json_put_text(question, "id_prefix", query->id_prefix);
    return question;
}

/* Each page is let go before the next, since as JSON a run takes several times its size. The runs
 * have no output yet. */
static int read_runs(const char *url, const struct history_query *query, struct run_list *list) {
    CLEANUP(database_close) struct database database = { .url = url, .timeout_us = TIMEOUT_US };
    for (json_t *next = history_question(query); next;) {
        CLEANUP(json_decrefp) json_t *question = next;
        CLEANUP(json_decrefp) json_t *page = NULL;
        struct cause cause;
        if (database_call(&database, "hbcron_ask", question, &page, &cause) < 0)
            return cli_fail("%s", cause.text);
        const json_t *runs = json_object_get(page, "runs");
        for (size_t i = 0; i < json_array_size(runs); i++) {
            struct run_record record;
            if (record_unpack(json_array_get(runs, i), &record))
                APPEND(list->runs, list->count)->record = record;
        }
        next = json_object_get(page, "next");
        next = json_is_object(next) ? json_incref(next) : NULL;
    }
    return 0;
}

static void take_output(struct stored_run *run, struct stored_run *copy) {
    run->output = copy ? TAKE(copy->output) : xstrdup("");
    run->output_size = copy ? copy->output_size : 0;
}

int shared_merge_runs(const char *url, const struct history_query *query, struct run_list *list) {
    CLEANUP(run_list_free) struct run_list shared = { 0 };
    int status = read_runs(url, query, &shared);
    if (status != 0)
        return status;
    CLEANUP(run_list_free) struct run_list own = *list;
    *list = shared;
    shared = (struct run_list){ 0 };
    sort(&own, compare_ids);
    for (struct stored_run *run = list->runs; run < list->runs + list->count; run++)
        take_output(run, own.count > 0 ? bsearch(run, own.runs, own.count, sizeof *run, compare_ids)
                                       : NULL);
    for (struct stored_run *run = own.runs; run < own.runs + own.count; run++)
        if (run->record.fence == 0) {
            *APPEND(list->runs, list->count) = *run;
            run->output = NULL;
        }
    sort(list, compare_newest_first);
    while (query->limit > 0 && list->count > (size_t) query->limit)
        free(take_pointer(&list->runs[--list->count].output));
    return 0;
}

static struct job_summary summary_of(const json_t *known) {
    struct job_summary summary = {
        .last_finished_us = json_get_integer(known, "last_finished_us"),
        .last_duration_us = json_get_integer(known, "last_duration_us"),
        .last_success_us = json_get_integer(known, "last_success_us"),
    };
    for (size_t i = 0; i < RECENT_RESULTS; i++) {
        json_int_t result = json_integer_value(json_array_get(json_object_get(known, "recent"), i));
        summary.recent[i] = result > 0 && result <= RESULT_MISSED ? (uint8_t) result : RESULT_NONE;
    }
    return summary;
}

static void merge_job(json_t *job, const json_t *known) {
    struct run_record oldest;
    int64_t paused_until_us = json_get_integer(known, "paused_until_us");
    struct job_view view = {
        .paused_until_us = paused_until_us > clock_wall_us() ? paused_until_us : 0,
        .running = (uint32_t) json_get_integer(known, "running"),
        .waiting = (uint32_t) json_get_integer(known, "waiting"),
        .oldest_run = record_unpack(json_object_get(known, "oldest_run"), &oldest) ? &oldest : NULL,
    };
    struct job_summary summary = summary_of(known);
    status_put_activity(job, &view, &summary);
    json_put_text(job, "node", view.oldest_run ? oldest.node : json_get_text(known, "last_node"));
    if (view.paused_until_us > 0)
        json_put(job, "next", json_null());
}

void shared_merge_status(const struct invocation *invocation, const char *name, json_t *document) {
    json_t *daemon = json_object_get(document, "daemon"), *job;
    CLEANUP(json_decrefp) json_t *answer = NULL;
    CLEANUP(freep) char *url = NULL;
    struct cause cause;
    if (shared_find(invocation, NULL, &url, &cause) < 0 ||
        (url && ask(url, name, json_pack("{ss}", "ask", "status"), &answer, &cause) < 0))
        json_put_text(daemon, "cluster_error", cause.text);
    if (!answer)
        return;
    json_put(daemon, "hosts", json_incref(json_object_get(answer, "hosts")));
    size_t i;
    json_array_foreach(json_object_get(document, "jobs"), i, job)
        if (json_get_text(job, "scope"))
            merge_job(job,
                      json_object_get(json_object_get(answer, "jobs"), json_get_text(job, "name")));
}

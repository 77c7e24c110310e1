#include "cli/ledger.h"

#include "base/clock.h"
#include "cli/shared.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

int cli_open_ledger(const struct invocation *invocation, struct store **ret) {
    CLEANUP(freep) char *folder = cli_state_dir(invocation);
    if (!folder)
        return EXIT_FAILURE;
    struct cause cause;
    *ret = NULL;
    int r = store_open_to_read(folder, ret, &cause);
    if (r == -EACCES || r == -EPERM)
        return cli_fail("%s; run this as root (with sudo) or as the daemon's user", cause.text);
    return r == 0 || r == -ENOENT ? 0 : cli_fail("%s", cause.text);
}

static void offer_job(void *names, const char *name, UNUSED const struct job_state *state) {
    strings_add(names, xstrdup(name));
}

static void offer_summary(void *names, const struct job_summary *summary) {
    strings_add(names, xstrdup(summary->job));
}

int cli_check_job_name(const struct invocation *invocation, struct store *store, const char *name) {
    CLEANUP(strings_free) struct strings names = { 0 };
    struct cause cause;
    if (store && (store_each_job(store, offer_job, &names, &cause) < 0 ||
                  history_each_summary(store, NULL, offer_summary, &names, &cause) < 0))
        return cli_fail("%s", cause.text);
    if (strings_contain(&names, name))
        return 0;
    CLEANUP(config_freep) struct config *config = config_load(&invocation->sources, NULL);
    if (config_find_job(config, name))
        return 0;
    struct suggestion suggestion = { .typed = name };
    for (size_t i = 0; i < names.count; i++)
        suggestion_offer(&suggestion, names.items[i]);
    if (suggestion.best && !strings_contain(&config->faulty_jobs, name))
        return cli_fail("there is no job '%s'; did you mean '%s'?", name, suggestion.best);
    return cli_no_such_job(config, name);
}

int64_t owed_after(const struct job_state *state) {
    if (state->retired || state->cursor == 0)
        return 0;
    return MAX(state->cursor, state->paused_until_us / SECOND_US);
}

static void copy_run(void *context, const struct stored_run *run) {
    struct run_list *list = context;
    struct stored_run *copy = APPEND(list->runs, list->count);
    *copy = *run;
    copy->output = memcpy(xcalloc(run->output_size + 1, 1), run->output, run->output_size);
}

int past_open(struct past *past, const struct invocation *invocation, const char *job) {
    int status = cli_open_ledger(invocation, &past->store);
    struct cause cause;
    if (status == 0 && shared_find(invocation, job, &past->cluster, &cause) < 0) {
        (void) cli_fail("%s", cause.text);
        past->is_partial = true;
    }
    return status;
}

void past_close(struct past *past) {
    store_close(past->store);
    free(past->cluster);
}

int run_list_read(struct run_list *list, struct past *past, const struct history_query *query) {
    struct cause cause;
    if (past->store && history_each_run(past->store, query, copy_run, list, &cause) < 0)
        return cli_fail("%s", cause.text);
    if (past->cluster && shared_merge_runs(past->cluster, query, list) != 0) {
        free(TAKE(past->cluster));
        past->is_partial = true;
    }
    return 0;
}

void run_list_free(struct run_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(take_pointer(&list->runs[i].output));
    free(list->runs);
    *list = (struct run_list){ 0 };
}

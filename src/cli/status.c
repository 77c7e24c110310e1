/* Gathers the status document, from the daemon or else from the files. */
#include "daemon/status.h"
#include "cli/commands.h"
#include "cli/ledger.h"
#include "cli/remote.h"
#include "cli/status_print.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    RUNS_SHOWN = 5,
};

static bool on_reply(void *document, json_t *reply) {
    json_t *job = json_object_get(reply, "job"), *daemon = json_object_get(reply, "daemon");
    if (job)
        (void) json_array_append(json_object_get(document, "jobs"), job);
    if (daemon)
        json_put(document, "daemon", json_incref(daemon));
    return true;
}

/* What the ledger says of each job, by its place in the configuration. */
struct stored {
    const struct config *config;
    struct job_summary *summaries;
    int64_t *paused_until_us;
    size_t place; /* both come in the order of names */
};

static bool seek(struct stored *stored, const char *name) {
    for (; stored->place < stored->config->job_count; stored->place++) {
        int order = strcmp(stored->config->jobs[stored->place]->name, name);
        if (order >= 0)
            return order == 0;
    }
    return false;
}

static void note_state(void *context, const char *name, const struct job_state *state) {
    struct stored *stored = context;
    if (seek(stored, name) && state->paused_until_us > clock_wall_us())
        stored->paused_until_us[stored->place] = state->paused_until_us;
}

static void note_summary(void *context, const struct job_summary *summary) {
    struct stored *stored = context;
    if (seek(stored, summary->job))
        stored->summaries[stored->place] = *summary;
}

static int64_t next_us(const struct job *job, int64_t paused_until_us) {
    int64_t now_us = clock_wall_us(), next;
    if (!job->options->enabled || paused_until_us == NEVER ||
        schedule_next(job->schedule, job->options->zone, MAX(now_us, paused_until_us) / SECOND_US,
                      &next) < 0)
        return NEVER;
    return next * SECOND_US;
}

static json_t *stored_job(const struct stored *stored, size_t place) {
    const struct job *job = stored->config->jobs[place];
    struct job_view view = {
        .job = job,
        .is_listed = true,
        .paused_until_us = stored->paused_until_us[place],
        .next_us = next_us(job, stored->paused_until_us[place]),
    };
    const struct job_summary *summary = &stored->summaries[place];
    return status_of_job(
        &(struct job_facts){ job->name, &view, summary->job ? summary : NULL, false });
}

static int read_files(const struct invocation *invocation, struct store *store, const char *name,
                      json_t *document) {
    CLEANUP(config_freep) struct config *config = config_load(&invocation->sources, NULL);
    CLEANUP(freep) struct job_summary *summaries = xcalloc(config->job_count, sizeof *summaries);
    CLEANUP(freep) int64_t *pauses = xcalloc(config->job_count, sizeof *pauses);
    struct stored states = { config, summaries, pauses, 0 }, stored = states;
    struct cause cause;
    if (store && (store_each_job(store, note_state, &states, &cause) < 0 ||
                  history_each_summary(store, name, note_summary, &stored, &cause) < 0))
        return cli_fail("%s", cause.text);

    json_t *jobs = json_object_get(document, "jobs");
    for (size_t i = 0; i < config->job_count; i++)
        if (!name || strcmp(name, config->jobs[i]->name) == 0)
            (void) json_array_append_new(jobs, stored_job(&stored, i));
    for (size_t i = 0; i < config->faulty_jobs.count; i++) {
        struct job_facts facts = { .name = config->faulty_jobs.items[i], .is_faulty = true };
        if ((!name || strcmp(name, facts.name) == 0) && !config_find_job(config, facts.name))
            (void) json_array_append_new(jobs, status_of_job(&facts));
    }
    json_put(
        document, "daemon",
        json_pack("{sbsnso}", "running", false, "pid", "problems", status_of_problems(config)));
    return name && json_array_size(jobs) == 0 ? cli_no_such_job(config, name) : 0;
}

static int print(const json_t *document, struct store *store, const char *name) {
    CLEANUP(zone_unrefp) struct zone *zone = NULL;
    struct cause cause;
    if (zone_load_system(&zone, &cause) < 0)
        return cli_fail("%s", cause.text);
    if (!name) {
        print_overview(document, zone);
        return 0;
    }
    CLEANUP(run_list_free) struct run_list runs = { 0 };
    int status =
        run_list_read(&runs, store, &(struct history_query){ .job = name, .limit = RUNS_SHOWN });
    print_one_job(document, &runs, zone);
    return status;
}

static int run(const struct invocation *invocation) {
    const char *name = invocation->argument_count > 0 ? invocation->arguments[0] : NULL;
    CLEANUP(json_decrefp) json_t *document = json_pack("{sns[]}", "daemon", "jobs");
    CLEANUP(store_closep) struct store *store = NULL;
    int fd = remote_connect(invocation, true), status = 0;
    if (fd < 0 && fd != -ECONNREFUSED)
        return EXIT_FAILURE;
    if (fd >= 0)
        status = remote_ask(fd, json_pack("{ssso}", "command", "status", "job", json_text(name)),
                            false, on_reply, document);
    if (status == 0 && (fd < 0 || (name && !invocation->json)))
        status = cli_open_ledger(invocation, &store);
    if (status == 0 && fd < 0)
        status = read_files(invocation, store, name, document);
    if (status != 0)
        return status;
    if (!invocation->json)
        return print(document, store, name);
    cli_print_json(TAKE(document));
    return 0;
}

const struct command command_status = {
    .name = "status",
    .arguments = "[JOB]",
    .most_arguments = 1,
    .summary = "show how the jobs stand, or why one did or did not run",
    .has_json = true,
    .run = run,
};

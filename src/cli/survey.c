#include "cli/survey.h"

#include "cli/ledger.h"
#include "cli/remote.h"
#include "cli/shared.h"
#include "daemon/socket.h"
#include "daemon/status.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static bool on_reply(void *document, json_t *reply) {
    json_t *job = json_object_get(reply, "job"), *daemon = json_object_get(reply, "daemon");
    if (job)
        (void) json_array_append(json_object_get(document, "jobs"), job);
    if (daemon)
        json_put(document, "daemon", json_incref(daemon));
    return true;
}

/* A job as the files and the ledger have it. */
struct stored {
    const char *name;
    struct job_view view;
    struct job_summary summary;
    int64_t cursor;                /* 0 if it owes nothing */
    struct run_record *unfinished; /* the oldest */
};

struct stored_jobs {
    struct stored *items; /* by name */
    size_t count;
};

static void stored_jobs_free(struct stored_jobs *jobs) {
    for (size_t i = 0; i < jobs->count; i++)
        free(jobs->items[i].unfinished);
    free(jobs->items);
}

static int compare_stored(const void *a, const void *b) {
    return strcmp(((const struct stored *) a)->name, ((const struct stored *) b)->name);
}

static struct stored *find(const struct stored_jobs *jobs, const char *name) {
    return bsearch(&(struct stored){ .name = name }, jobs->items, jobs->count, sizeof *jobs->items,
                   compare_stored);
}

static struct stored_jobs list_jobs(const struct config *config) {
    const struct strings *faulty = &config->faulty_jobs;
    struct stored_jobs jobs = { xcalloc(config->job_count + faulty->count, sizeof *jobs.items), 0 };
    for (size_t i = 0; i < config->job_count; i++) {
        const struct job *job = config->jobs[i];
        jobs.items[jobs.count++] = (struct stored){ job->name, .view = { job, .is_listed = true } };
    }
    for (size_t i = 0; i < faulty->count; i++)
        jobs.items[jobs.count++].name = faulty->items[i];
    qsort(jobs.items, jobs.count, sizeof *jobs.items, compare_stored);
    return jobs;
}

static void note_state(void *jobs, const char *name, const struct job_state *state) {
    struct stored *stored = find(jobs, name);
    if (!stored)
        return;
    if (state->paused_until_us > clock_wall_us())
        stored->view.paused_until_us = state->paused_until_us;
    stored->cursor = owed_after(state);
}

static void note_summary(void *jobs, const struct job_summary *summary) {
    struct stored *stored = find(jobs, summary->job);
    if (stored)
        stored->summary = *summary;
}

static void note_unfinished(void *jobs, const struct stored_run *run) {
    struct stored *stored = find(jobs, run->record.job);
    if (!stored)
        return;
    if (!stored->unfinished)
        stored->view.oldest_run = stored->unfinished = xmemdup(&run->record, sizeof run->record);
    stored->view.running += run->record.phase == PHASE_ACTIVE;
    stored->view.waiting += run->record.phase == PHASE_WAITING;
}

/* When the first occurrence after that instant is due. */
static int64_t due_after(const struct job_view *view, int64_t instant, int64_t jitter_us) {
    const struct job *job = view->job;
    if (!job || !job->options->enabled || view->paused_until_us == NEVER ||
        schedule_next(job->schedule, job->options->zone, instant, &instant) < 0)
        return NEVER;
    return instant * SECOND_US + jitter_us;
}

static json_t *describe(const struct stored *stored, const char *node_name) {
    const struct job_view *view = &stored->view;
    struct job_facts facts = { stored->name, *view, stored->summary, .is_faulty = !view->job };
    int64_t now_us = clock_wall_us(),
            jitter_us = view->job ? job_jitter_us(view->job, node_name) : 0;
    facts.view.next_us =
        due_after(view, (MAX(now_us, view->paused_until_us) - jitter_us) / SECOND_US, jitter_us);
    json_t *job = status_of_job(&facts);
    int64_t owed_us = stored->cursor > 0 ? due_after(view, stored->cursor, jitter_us) : NEVER;
    if (owed_us < now_us)
        json_put_text(job, "overdue", time_format(owed_us / SECOND_US, 0).text);
    /* It may be a dead daemon's, or that of an `hbcron run` that is at work. */
    if (stored->view.running > 0)
        json_put_text(job, "state", "unfinished");
    return job;
}

static int read_files(const struct invocation *invocation, const char *name, json_t *document) {
    CLEANUP(store_closep) struct store *store = NULL;
    int status = cli_open_ledger(invocation, &store);
    if (status != 0)
        return status;
    CLEANUP(config_freep) struct config *config = config_load(&invocation->sources, NULL);
    CLEANUP(stored_jobs_free) struct stored_jobs jobs = list_jobs(config);
    if (name && !find(&jobs, name))
        return cli_no_such_job(config, name);
    struct cause cause;
    if (store && (store_each_job(store, note_state, &jobs, &cause) < 0 ||
                  store_each_unfinished(store, note_unfinished, &jobs, &cause) < 0 ||
                  history_each_summary(store, name, note_summary, &jobs, &cause) < 0))
        return cli_fail("%s", cause.text);
    for (const struct stored *job = jobs.items; job < jobs.items + jobs.count; job++)
        if (!name || strcmp(name, job->name) == 0)
            (void) json_array_append_new(json_object_get(document, "jobs"),
                                         describe(job, config->settings.node_name));
    json_put(
        document, "daemon",
        json_pack("{sbsnso}", "running", false, "pid", "problems", status_of_problems(config)));
    return 0;
}

/* The files still have much to tell when the daemon is stopped or hung. */
static int ask_daemon(const struct invocation *invocation, int fd, const char *name,
                      json_t *document) {
    pid_t pid = socket_peer(fd).pid;
    int status = remote_try(fd, json_pack("{ssso}", "command", "status", "job", json_text(name)),
                            PATIENCE_SHORT, on_reply, document);
    if (status != -ETIMEDOUT)
        return status;
    (void) json_array_clear(json_object_get(document, "jobs"));
    status = read_files(invocation, name, document);
    (void) json_object_update_new(
        json_object_get(document, "daemon"),
        json_pack("{sbsbsi}", "running", true, "silent", true, "pid", pid));
    return status;
}

static bool has_shared_job(const json_t *document) {
    size_t i;
    const json_t *job;
    json_array_foreach(json_object_get(document, "jobs"), i, job)
        if (json_get_text(job, "scope"))
            return true;
    return false;
}

int survey(const struct invocation *invocation, const char *name, json_t **ret) {
    *ret = json_pack("{sns[]}", "daemon", "jobs");
    int fd = remote_connect(invocation, true);
    if (fd < 0 && fd != -ECONNREFUSED)
        return EXIT_FAILURE;
    int status =
        fd < 0 ? read_files(invocation, name, *ret) : ask_daemon(invocation, fd, name, *ret);
    if (status == 0 && has_shared_job(*ret))
        shared_merge_status(invocation, name, *ret);
    return status;
}

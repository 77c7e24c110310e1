#include "store/pending.h"

#include "store/runs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static int compare_serial(const void *a, const void *b) {
    const int64_t *left = a, *right = b;
    return (*left > *right) - (*left < *right);
}

void pending_init(struct pending *pending) {
    *pending = (struct pending){
        .jobs.compare = compare_text,
        .runs.compare = compare_id128,
        .pings.compare = compare_serial,
        .gaps.compare = compare_text,
    };
    TAILQ_INIT(&pending->unfinished);
    TAILQ_INIT(&pending->finished);
}

static void free_run(void *key) {
    struct pending_run *run = key;
    free(run->output);
    free(run);
}

static void free_ping(void *key) {
    struct pending_ping *ping = key;
    free(ping->job);
    free(ping->ping);
    free(ping);
}

void pending_clear(struct pending *pending) {
    index_clear(&pending->jobs, free);
    index_clear(&pending->runs, free_run);
    index_clear(&pending->pings, free_ping);
    index_clear(&pending->gaps, free);
    pending_init(pending);
}

size_t pending_count(const struct pending *pending) {
    return pending->jobs.count + pending->runs.count + pending->pings.count + pending->gaps.count;
}

/* The entry that begins with `key`, added as zeros if there is none. */
static void *entry_for(struct index *index, const void *key, size_t key_size, size_t size) {
    void *fresh = memcpy(xcalloc(1, size), key, key_size);
    void *entry = index_add(index, fresh);
    if (entry != fresh)
        free(fresh);
    return entry;
}

void pending_put_job(struct pending *pending, const char *name, const struct job_state *state) {
    struct job_row *row = entry_for(&pending->jobs, name, strnlen(name, JOB_NAME_MAX), sizeof *row);
    row->state = *state;
}

static struct pending_run *run_for(struct pending *pending, sd_id128_t id) {
    struct pending_run *run = entry_for(&pending->runs, &id, sizeof id, sizeof *run);
    if (!run->is_dropped && !run->has_record && !run->has_session) {
        TAILQ_INSERT_TAIL(&pending->unfinished, run, link);
        pending->run_bytes += sizeof *run;
    }
    return run;
}

static void set_output(struct pending *pending, struct pending_run *run, char *output,
                       size_t size) {
    free(run->output);
    pending->run_bytes = pending->run_bytes - run->output_size + size;
    run->output = output;
    run->output_size = size;
}

void pending_put_run(struct pending *pending, const struct run_record *record, const char *output,
                     size_t output_size, uint32_t keep_runs) {
    struct pending_run *run = run_for(pending, record->id);
    if (record->phase == PHASE_FINISHED && run->record.phase != PHASE_FINISHED) {
        TAILQ_REMOVE(&pending->unfinished, run, link);
        TAILQ_INSERT_TAIL(&pending->finished, run, link);
    } else if (record->phase != PHASE_FINISHED && run->record.phase == PHASE_FINISHED) {
        return; /* a result is final */
    }
    run->record = *record;
    run->has_record = true;
    run->keep_runs = keep_runs;
    if (output) {
        size_t size = MIN(output_size, OUTPUT_TAIL_BYTES);
        set_output(pending, run, xmemdup(output + output_size - size, size), size);
    }
}

static void remove_run(struct pending *pending, struct pending_runs *list,
                       struct pending_run *run) {
    TAILQ_REMOVE(list, run, link);
    index_remove(&pending->runs, run);
    pending->run_bytes -= sizeof *run + run->output_size;
    free_run(run);
}

void pending_drop_run(struct pending *pending, sd_id128_t id, bool may_be_stored) {
    struct pending_run *run = run_for(pending, id);
    if (run->record.phase == PHASE_FINISHED)
        return;
    remove_run(pending, &pending->unfinished, run);
    if (may_be_stored)
        run_for(pending, id)->is_dropped = true;
}

void pending_put_session(struct pending *pending, sd_id128_t id, const struct session *session) {
    struct pending_run *run = run_for(pending, id);
    run->session = *session;
    run->has_session = true;
}

void pending_put_ping(struct pending *pending, int64_t serial, const char *job, const char *ping) {
    struct pending_ping *entry = entry_for(&pending->pings, &serial, sizeof serial, sizeof *entry);
    free(entry->job);
    free(entry->ping);
    entry->job = ping ? xstrdup(job ? job : "") : NULL;
    entry->ping = ping ? xstrdup(ping) : NULL;
}

void pending_forget_ping(struct pending *pending, int64_t serial) {
    struct pending_ping *entry = index_find(&pending->pings, &serial);
    if (!entry)
        return;
    index_remove(&pending->pings, entry);
    free_ping(entry);
}

static struct pending_run *finished_after(struct pending *pending, struct pending_run *run) {
    return run ? TAILQ_NEXT(run, link) : TAILQ_FIRST(&pending->finished);
}

static void shed_run(struct pending *pending, struct pending_run *run) {
    const char *job = run->record.job;
    struct pending_gap *gap = entry_for(&pending->gaps, job, strlen(job), sizeof *gap);
    gap->through = MAX(gap->through, run_latest(&run->record));
    if (pending->last_stripped == run)
        pending->last_stripped = pending->last_spared;
    remove_run(pending, &pending->finished, run);
    pending->runs_shed++;
}

void pending_shed(struct pending *pending, struct sql *sql) {
    while (pending->run_bytes > PENDING_MAX_BYTES) {
        struct pending_run *run = finished_after(pending, pending->last_stripped);
        if (run) {
            set_output(pending, run, NULL, 0);
            pending->last_stripped = run;
            continue;
        }
        run = finished_after(pending, pending->last_spared);
        if (!run)
            return;
        if (runs_has_unfinished(sql, run->record.id))
            pending->last_spared = run;
        else
            shed_run(pending, run);
    }
}

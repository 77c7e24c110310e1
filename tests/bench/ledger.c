#include "bench/ledger.h"

#include "bench/runner.h"

#include <time.h>

enum {
    HOURS_OF_HISTORY = 5000, /* the first run is this old */
    HOURS_PER_COMMIT = 100,
};

static struct cause cause;

static void check(int r) {
    if (r < 0)
        errx(EXIT_FAILURE, "the ledger: %s", cause.text);
}

/* Yields the lock. */
static int open_to_write(struct store **ret) {
    int lock = store_lock("state", false, &cause);
    check(lock);
    check(store_open("state", ret, &cause));
    return lock;
}

static struct store *open_to_read(void) {
    struct store *store = NULL;
    check(store_open_to_read("state", &store, &cause));
    return store;
}

static void put_run(struct store *store, size_t job, int64_t scheduled, uint32_t keep_runs) {
    uint64_t dice = scramble(scramble(job) ^ (uint64_t) scheduled);
    bool failed = dice % 50 == 0;
    struct run_record run = {
        .timezone = "UTC",
        .phase = PHASE_FINISHED,
        .scheduled = scheduled,
        .due_us = scheduled * SECOND_US,
        .attempt = 1,
        .steps_done = !failed,
        .step_count = 1,
        .started_us = scheduled * SECOND_US + (int64_t) (dice % 997),
        .duration_us = (int64_t) (dice % 30000001),
        .cpu_us = (int64_t) (dice % 400009),
        .max_rss_kb = (int64_t) (1000 + dice % 90001),
        .result = failed ? RESULT_FAILURE : RESULT_SUCCESS,
        .exit_code = failed,
    };
    run.finished_us = run.started_us + run.duration_us;
    COPY_TEXT(run.job, idle_job_name(job).text);
    if (sd_id128_randomize(&run.id) < 0)
        errx(EXIT_FAILURE, "no random bytes");
    CLEANUP(buffer_free) struct buffer output = { 0 };
    for (uint64_t lines = failed ? 20 : dice / 50 % 3; lines > 0; lines--)
        buffer_printf(&output, "%s: %u rows done in this batch\n", run.job,
                      (unsigned) (dice / lines));
    store_put_run(store, &run, output.data, output.size, keep_runs);
}

void ledger_fill(size_t job_count, int first, int end) {
    static int64_t origin;
    if (!origin)
        origin = time(NULL) - HOURS_OF_HISTORY * 3600;
    CLEANUP(job_options_unrefp) struct job_options *defaults = job_options_new();
    struct store *store;
    CLEANUP(closep) UNUSED int lock = open_to_write(&store);
    for (int hour = first; hour < end; hour++) {
        for (size_t job = 0; job < job_count; job++)
            put_run(store, job, origin + hour * 3600 + (int64_t) (job * 3600 / job_count),
                    defaults->keep_runs);
        /* Pruning needs a commit for each tick. Until then, larger ones only save time. */
        if (hour >= (int) defaults->keep_runs || hour % HOURS_PER_COMMIT == 0 || hour + 1 == end)
            check(store_commit(store, &cause));
    }
    store_close(store);
}

struct ageing {
    struct store *store;
    int64_t seconds;
};

static void age_job(void *context, const char *name, const struct job_state *state) {
    const struct ageing *ageing = context;
    struct job_state older = *state;
    older.cursor -= ageing->seconds;
    store_put_job(ageing->store, name, &older);
}

void ledger_age(int64_t seconds) {
    struct ageing ageing = { .seconds = seconds };
    CLEANUP(closep) UNUSED int lock = open_to_write(&ageing.store);
    check(store_each_job(ageing.store, age_job, &ageing, &cause));
    check(store_commit(ageing.store, &cause));
    store_close(ageing.store);
}

static void add_counts(void *context, const struct job_summary *summary) {
    size_t *counts = context;
    for (size_t i = 0; i < COUNT_OF(summary->counts); i++)
        counts[i] += (size_t) summary->counts[i];
}

size_t ledger_count(enum result result) {
    CLEANUP(store_closep) struct store *store = open_to_read();
    size_t counts[COUNT_OF(result_names)] = { 0 };
    check(history_each_summary(store, NULL, add_counts, counts, &cause));
    return counts[result];
}

static void add_cpu(void *samples, const struct stored_run *run) {
    if (run->record.result == RESULT_SUCCESS)
        samples_add(samples, (double) run->record.cpu_us / MILLISECOND_US);
}

struct samples ledger_cpu_ms(void) {
    CLEANUP(store_closep) struct store *store = open_to_read();
    struct samples samples = { 0 };
    check(history_each_run(store, &(struct history_query){ 0 }, add_cpu, &samples, &cause));
    return samples;
}

static void copy_id(void *id, const struct stored_run *run) {
    sd_id128_to_string(run->record.id, ((struct short_text *) id)->text);
}

struct short_text ledger_newest_run_id(void) {
    CLEANUP(store_closep) struct store *store = open_to_read();
    struct short_text id = { 0 };
    check(history_each_run(store, &(struct history_query){ .limit = 1 }, copy_id, &id, &cause));
    return id;
}

double ledger_size_mib(void) {
    run_line("du -sb state");
    CLEANUP(freep) char *text = file_read("command.log");
    return strtod(text, NULL) / (1 << 20);
}

#include "daemon/metrics.h"

#include "daemon/status.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    JOBS_PER_PIECE = 100,
};

/* The format wants each family's lines together, so a job's figures are kept between them. */
enum family {
    FAMILY_RUNNING,
    FAMILY_PAUSED,
    FAMILY_FAULTY,
    FAMILY_NEXT_RUN,
    FAMILY_LAST_SUCCESS,
    FAMILY_LAST_DURATION,
    FAMILY_LAST_FAILED,
    FAMILY_RUNS,
};

struct metric {
    const char *name, *type, *help;
};

static const struct metric families[] = {
    [FAMILY_RUNNING] = { "hbcron_job_running", "gauge", "Runs that have a process." },
    [FAMILY_PAUSED] = { "hbcron_job_paused", "gauge", "1 while the job is paused." },
    [FAMILY_FAULTY] = { "hbcron_job_faulty", "gauge", "1 while its definition has an error." },
    [FAMILY_NEXT_RUN] = { "hbcron_job_next_run_timestamp_seconds", "gauge",
                          "When the next occurrence is due." },
    [FAMILY_LAST_SUCCESS] = { "hbcron_job_last_success_timestamp_seconds", "gauge",
                              "When the last successful run ended; 0 if there was none." },
    [FAMILY_LAST_DURATION] = { "hbcron_job_last_duration_seconds", "gauge",
                               "How long the last run took." },
    [FAMILY_LAST_FAILED] = { "hbcron_job_last_failed", "gauge",
                             "1 if the last result is anything but success." },
    [FAMILY_RUNS] = { "hbcron_job_runs_total", "counter", "Results, kept over restarts." },
};

struct sample {
    int64_t millionths[FAMILY_RUNS]; /* NEVER where there is no line */
    int64_t counts[RESULT_MISSED + 1];
    bool has_counts;
};

struct scrape {
    const struct daemon *daemon;
    struct strings names;
    struct sample *samples;
    size_t family, place; /* what comes next */
    struct buffer piece;
};

static void add_heading(struct buffer *out, const struct metric *metric) {
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                  metric->type);
}

static void add_value(struct buffer *out, int64_t millionths) {
    millionths = MAX(millionths, 0);
    if (millionths % SECOND_US == 0)
        buffer_printf(out, " %" PRId64 "\n", millionths / SECOND_US);
    else
        buffer_printf(out, " %" PRId64 ".%06" PRId64 "\n", millionths / SECOND_US,
                      millionths % SECOND_US);
}

static void add_gauge(struct buffer *out, const char *name, const char *help, int64_t millionths) {
    add_heading(out, &(struct metric){ name, "gauge", help });
    buffer_add_text(out, name);
    add_value(out, millionths);
}

static int64_t whole(size_t number) {
    return (int64_t) number * SECOND_US;
}

static void add_lateness(struct buffer *out, const struct lateness *lateness) {
    const char *name = "hbcron_start_lateness_seconds";
    add_heading(out, &(struct metric){ name, "histogram", "From due time to start." });
    for (size_t i = 0; i < LATENESS_BUCKETS; i++)
        buffer_printf(out, "%s_bucket{le=\"%g\"} %" PRIu64 "\n", name,
                      (double) lateness_bounds_us[i] / SECOND_US, lateness->at_most[i]);
    buffer_printf(out, "%s_bucket{le=\"+Inf\"} %" PRIu64 "\n%s_sum", name, lateness->count, name);
    add_value(out, lateness->sum_us);
    buffer_printf(out, "%s_count %" PRIu64 "\n", name, lateness->count);
}

static void add_daemon(struct buffer *out, const struct daemon *daemon) {
    const struct engine *engine = daemon->engine;
    struct outbox_status outbox = heartbeat_outbox_status(engine_heartbeat(engine));
    add_heading(out, &(struct metric){ "hbcron_build_info", "gauge", "The running version." });
    buffer_add_text(out, "hbcron_build_info{version=\"" VERSION "\"} 1\n");
    add_gauge(out, "hbcron_start_timestamp_seconds", "When the daemon started.",
              daemon->started_us);
    add_gauge(out, "hbcron_ledger_writable", "0 while records wait in memory.",
              whole(!engine_ledger_error(engine)));
    add_gauge(out, "hbcron_clock_wrong", "1 while the clock is too early to schedule by.",
              whole(scheduler_clock_is_wrong(engine_scheduler(engine))));
    add_gauge(out, "hbcron_jobs", "Jobs loaded.", whole(engine_config(engine)->job_count));
    add_gauge(out, "hbcron_config_errors", "Errors found by the last load.",
              whole(engine_config(engine)->error_count));
    add_gauge(out, "hbcron_outbox_depth", "Pings not yet delivered.", whole(outbox.depth));
    add_gauge(out, "hbcron_outbox_oldest_age_seconds", "How long the oldest of them has waited.",
              outbox.oldest_us > 0 ? clock_wall_us() - outbox.oldest_us : 0);
    add_lateness(out, engine_lateness(engine));
}

/* A job that has gone since the scrape began gets no line. */
static struct sample take_sample(const struct engine *engine, const char *name) {
    struct job_facts facts = status_live_facts(engine, name);
    struct sample sample = { 0 };
    int64_t *values = sample.millionths;
    for (size_t i = 0; i < FAMILY_RUNS; i++)
        values[i] = NEVER;
    if (!facts.view.job && !facts.is_faulty)
        return sample;
    values[FAMILY_RUNNING] = whole(facts.view.running);
    values[FAMILY_PAUSED] = whole(facts.view.paused_until_us > 0);
    values[FAMILY_FAULTY] = whole(facts.is_faulty);
    values[FAMILY_NEXT_RUN] = facts.view.job ? facts.view.next_us : NEVER;
    if (facts.error.text[0] != '\0') /* zeroes would look like a counter's reset */
        return sample;
    const struct job_summary *summary = &facts.summary;
    values[FAMILY_LAST_SUCCESS] = summary->last_success_us;
    values[FAMILY_LAST_DURATION] =
        summary->last_duration_us > 0 ? summary->last_duration_us : NEVER;
    values[FAMILY_LAST_FAILED] = whole(summary->recent[0] > RESULT_SUCCESS);
    memcpy(sample.counts, summary->counts, sizeof sample.counts);
    sample.has_counts = true;
    return sample;
}

/* A job's name has no character that a label would need escaped. */
static void add_job(struct buffer *out, size_t family, const char *name,
                    const struct sample *sample) {
    if (family != FAMILY_RUNS && sample->millionths[family] != NEVER) {
        buffer_printf(out, "%s{job_name=\"%s\"}", families[family].name, name);
        add_value(out, sample->millionths[family]);
    }
    if (family == FAMILY_RUNS && sample->has_counts)
        for (size_t result = RESULT_SUCCESS; result <= RESULT_MISSED; result++)
            buffer_printf(out, "%s{job_name=\"%s\",result=\"%s\"} %" PRId64 "\n",
                          families[family].name, name, result_names[result],
                          sample->counts[result]);
}

static void add_piece(struct scrape *scrape) {
    if (scrape->place == 0)
        add_heading(&scrape->piece, &families[scrape->family]);
    size_t end = MIN(scrape->place + JOBS_PER_PIECE, scrape->names.count);
    for (; scrape->place < end; scrape->place++) {
        const char *name = scrape->names.items[scrape->place];
        if (scrape->family == 0)
            scrape->samples[scrape->place] = take_sample(scrape->daemon->engine, name);
        add_job(&scrape->piece, scrape->family, name, &scrape->samples[scrape->place]);
    }
    if (scrape->place == scrape->names.count) {
        scrape->place = 0;
        scrape->family++;
    }
}

struct scrape *scrape_new(const struct daemon *daemon) {
    struct scrape *scrape = xmalloc(sizeof *scrape);
    *scrape = (struct scrape){ .daemon = daemon, .names = status_live_names(daemon->engine) };
    scrape->samples = xcalloc(scrape->names.count, sizeof *scrape->samples);
    add_daemon(&scrape->piece, daemon);
    return scrape;
}

void scrape_free(struct scrape *scrape) {
    strings_free(&scrape->names);
    free(scrape->samples);
    buffer_free(&scrape->piece);
    free(scrape);
}

size_t scrape_read(struct scrape *scrape, char *to, size_t capacity) {
    while (scrape->piece.size == 0 && scrape->family < COUNT_OF(families))
        add_piece(scrape);
    size_t size = MIN(capacity, scrape->piece.size);
    memcpy(to, scrape->piece.data, size);
    buffer_drop_front(&scrape->piece, size);
    return size;
}

#include "cli/status_print.h"

#include "base/duration.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    PROBLEMS_SHOWN = 10,
};

static bool has(const json_t *object, const char *key, const char *text) {
    const char *value = json_get_text(object, key);
    return value && strcmp(value, text) == 0;
}

/* 0 if there is none. */
static int64_t time_at(const json_t *object, const char *key, const struct zone *zone) {
    const char *text = json_get_text(object, key);
    int64_t time;
    return text && zone_parse_time(zone, text, &time, &(struct cause){ "" }) == 0 ? time : 0;
}

static struct short_text time_since(int64_t time) {
    int64_t span = llabs(clock_wall_us() / SECOND_US - time);
    return span == 0 ? (struct short_text){ "0s" } : duration_format_roughly(span * SECOND_US);
}

static struct short_text relative(int64_t time) {
    struct short_text out = { "-" };
    bool is_ahead = time > clock_wall_us() / SECOND_US;
    if (time != 0)
        (void) snprintf(out.text, sizeof out.text, "%s%.20s%s", is_ahead ? "in " : "",
                        time_since(time).text, is_ahead ? "" : " ago");
    return out;
}

static enum result result_named(const char *name) {
    int place = name ? text_lookup(name, result_names, COUNT_OF(result_names)) : -1;
    return place < 0 ? RESULT_NONE : (enum result) place;
}

static void print_problem(const json_t *problem) {
    CLEANUP(freep) char *file = xstrdup(json_get_text(problem, "file"));
    CLEANUP(freep) char *message = xstrdup(json_get_text(problem, "message"));
    struct problem shown = { file, (uint32_t) json_get_integer(problem, "line"),
                             has(problem, "severity", "error"), message };
    CLEANUP(freep) char *text = problem_format(&shown);
    print_line(shown.is_error ? COLOUR_RED : COLOUR_YELLOW, "%s", text);
}

static void print_some_problems(const json_t *problems, size_t most) {
    size_t count = json_array_size(problems);
    for (size_t i = 0; i < count && i < most; i++)
        print_problem(json_array_get(problems, i));
    if (count > most)
        print_line(COLOUR_NONE, "%zu more; 'hbcron check' lists them.", count - most);
}

void print_problems(const json_t *problems) {
    print_some_problems(problems, SIZE_MAX);
}

static void print_daemon(const json_t *daemon, const struct zone *zone) {
    if (!json_get_boolean(daemon, "running")) {
        print_line(COLOUR_RED, "The daemon is not running: no job runs until it is started.");
        if (geteuid() != 0)
            print_line(COLOUR_NONE, "These are your own jobs; for the system's, use sudo.");
    } else {
        print_line(COLOUR_NONE, "hbcron %s on %s, pid %" PRId64 ", up for %s",
                   json_get_text(daemon, "version"), json_get_text(daemon, "node"),
                   json_get_integer(daemon, "pid"),
                   time_since(time_at(daemon, "started", zone)).text);
    }
    if (json_get_boolean(daemon, "stopping"))
        print_line(COLOUR_YELLOW, "It is stopping, and starts no more runs.");
    if (json_get_boolean(daemon, "clock_is_wrong"))
        print_line(COLOUR_RED, "The clock is wrong: nothing is scheduled until it is set.");
    if (json_get_text(daemon, "ledger_error"))
        print_line(COLOUR_RED, "Records wait in memory: %s", json_get_text(daemon, "ledger_error"));
    print_some_problems(json_object_get(daemon, "problems"), PROBLEMS_SHOWN);
}

static bool is_troubled_monitor(const json_t *monitor) {
    return has(monitor, "state", "refused") || has(monitor, "state", "retrying");
}

/* The job's monitor that most needs attention; NULL if it has none. */
static const json_t *worst_monitor(const json_t *job) {
    const json_t *monitors = json_object_get(job, "monitors"), *worst = NULL;
    for (size_t i = 0; i < json_array_size(monitors); i++)
        if (!worst ||
            (!is_troubled_monitor(worst) && is_troubled_monitor(json_array_get(monitors, i))))
            worst = json_array_get(monitors, i);
    return worst;
}

static bool is_troubled(const json_t *job) {
    return json_get_boolean(job, "faulty") || is_troubled_monitor(worst_monitor(job)) ||
           (json_get_text(job, "last_result") && !has(job, "last_result", "success"));
}

static enum colour state_colour(const json_t *job) {
    return has(job, "state", "faulty")    ? COLOUR_RED
           : has(job, "state", "running") ? COLOUR_GREEN
           : has(job, "state", "idle")    ? COLOUR_NONE
                                          : COLOUR_YELLOW;
}

/* Oldest first. A letter tells what went wrong, so that it reads without colour too. */
static void add_strip(struct table *table, const json_t *job, size_t most) {
    const json_t *recent = json_object_get(job, "recent");
    table_cell(table, COLOUR_NONE, "%s", "");
    for (size_t i = MIN(most, json_array_size(recent)); i-- > 0;) {
        enum result result = result_named(json_string_value(json_array_get(recent, i)));
        const char letter[] = { result == RESULT_NONE ? '?' : (char) toupper(*result_names[result]),
                                0 };
        table_extend(table, result_colour(result), result == RESULT_SUCCESS ? "✓" : letter);
    }
}

static struct short_text last_result(const json_t *job, const struct zone *zone) {
    struct short_text out = { "-" };
    if (json_get_text(job, "last_result"))
        (void) snprintf(out.text, sizeof out.text, "%.15s %.24s", json_get_text(job, "last_result"),
                        relative(time_at(job, "last_finished", zone)).text);
    return out;
}

struct row {
    const json_t *job;
    struct short_text next, last;
    bool is_troubled;
};

struct layout {
    size_t name_width, strip_length;
    bool has_monitors;
};

/* The strip gives way first, then the name. */
static struct layout lay_out(const struct row *rows, size_t count) {
    size_t name = strlen("JOB"), state = strlen("STATE"), next = strlen("NEXT"),
           last = strlen("LAST");
    bool has_monitors = false;
    for (const struct row *row = rows; row < rows + count; row++) {
        name = MAX(name, strlen(json_get_text(row->job, "name")));
        state = MAX(state, strlen(json_get_text(row->job, "state")));
        next = MAX(next, strlen(row->next.text));
        last = MAX(last, strlen(row->last.text));
        has_monitors |= worst_monitor(row->job) != NULL;
    }
    size_t room = terminal_width() - state - next - last - 4 * strlen("  ") -
                  (has_monitors ? strlen("retrying  ") : 0);
    name = MIN(name, room - strlen("RECENT"));
    return (struct layout){ name, room - name, has_monitors };
}

static void add_row(struct table *table, const struct row *row, const struct layout *layout) {
    const json_t *job = row->job, *monitor = worst_monitor(job);
    table_cut_cell(table, row->is_troubled ? COLOUR_BOLD : COLOUR_NONE, json_get_text(job, "name"),
                   layout->name_width);
    table_cell(table, state_colour(job), "%s", json_get_text(job, "state"));
    table_cell(table, COLOUR_NONE, "%s", row->next.text);
    table_cell(table, result_colour(result_named(json_get_text(job, "last_result"))), "%s",
               row->last.text);
    if (layout->has_monitors)
        table_cell(table, is_troubled_monitor(monitor) ? COLOUR_RED : COLOUR_NONE, "%s",
                   monitor ? json_get_text(monitor, "state") : "-");
    add_strip(table, job, layout->strip_length);
}

void print_overview(const json_t *document, const struct zone *zone) {
    print_daemon(json_object_get(document, "daemon"), zone);
    const json_t *jobs = json_object_get(document, "jobs");
    size_t count = json_array_size(jobs), troubled = 0;
    if (count == 0)
        return;
    CLEANUP(freep) struct row *rows = xcalloc(count, sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        const json_t *job = json_array_get(jobs, i);
        rows[i] = (struct row){ job, relative(time_at(job, "next", zone)), last_result(job, zone),
                                is_troubled(job) };
        troubled += rows[i].is_troubled;
    }
    struct layout layout = lay_out(rows, count);
    struct table table = { 0 };
    table_headings(&table, "JOB", "STATE", "NEXT", "LAST",
                   layout.has_monitors ? "MONITOR" : "RECENT",
                   layout.has_monitors ? "RECENT" : NULL, NULL);
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < count; i++)
            if (rows[i].is_troubled == (pass == 0))
                add_row(&table, &rows[i], &layout);
    putchar('\n');
    table_print(&table);
    if (troubled > 0)
        printf("\n%zu of %zu need%s a look; 'hbcron status JOB' says why.\n", troubled, count,
               troubled == 1 ? "s" : "");
}

static char *explain_run(const json_t *job, const struct zone *zone) {
    const json_t *run = json_object_get(job, "run");
    int64_t started = time_at(run, "started", zone), due = time_at(run, "due", zone);
    if (has(job, "state", "running"))
        return started ? xasprintf("running for %s", time_since(started).text) : xstrdup("running");
    if (json_get_text(run, "result"))
        return xasprintf("waiting to try again %s, after %s",
                         due > clock_wall_us() / SECOND_US ? relative(due).text : "when it can",
                         json_get_text(run, "result"));
    if (json_get_text(job, "lock"))
        return xasprintf("waiting for the lock '%s'", json_get_text(job, "lock"));
    return xstrdup("waiting for a place under max_running");
}

static char *explain_state(const json_t *job, const struct zone *zone) {
    int64_t paused_until = time_at(job, "paused_until", zone);
    if (json_object_get(job, "run"))
        return explain_run(job, zone);
    if (has(job, "state", "faulty"))
        return xstrdup("faulty: it does not run until its file is mended");
    if (has(job, "state", "disabled"))
        return xstrdup("disabled in its file: it runs only by hand");
    if (has(job, "state", "paused") && paused_until)
        return xasprintf("paused; it resumes %s", relative(paused_until).text);
    if (has(job, "state", "paused"))
        return xstrdup("paused until 'hbcron resume'");
    return xstrdup(json_get_text(job, "state"));
}

static void add_label(struct table *table, const char *label) {
    table_cell(table, COLOUR_DIM, "%s", label);
}

static void add_time(struct table *table, const char *label, int64_t time,
                     const struct zone *zone) {
    if (time == 0)
        return;
    struct short_text text = time_format(time, zone_offset(zone, time));
    add_label(table, label);
    table_cell(table, COLOUR_NONE, "%.10s %.8s, %s", text.text, strchr(text.text, 'T') + 1,
               relative(time).text);
}

static void add_text(struct table *table, const char *label, enum colour colour, const char *text) {
    if (!text)
        return;
    add_label(table, label);
    table_cell(table, colour, "%s", text);
}

static void add_monitor(struct table *table, const json_t *monitor) {
    int64_t pending = json_get_integer(monitor, "pending");
    add_label(table, "Monitor");
    table_cell(table, is_troubled_monitor(monitor) ? COLOUR_RED : COLOUR_NONE, "%s (%s): %s",
               json_get_text(monitor, "monitor"), json_get_text(monitor, "type"),
               json_get_text(monitor, "state"));
    if (pending > 0) {
        CLEANUP(freep) char *text = xasprintf(", %" PRId64 " unsent", pending);
        table_extend(table, COLOUR_NONE, text);
    }
    add_text(table, "", COLOUR_RED, json_get_text(monitor, "error"));
}

static void add_definition(struct table *table, const json_t *job) {
    add_text(table, "Job", COLOUR_BOLD, json_get_text(job, "name"));
    add_text(table, "", COLOUR_NONE, json_get_text(job, "description"));
    if (json_get_boolean(job, "removed"))
        add_text(table, "", COLOUR_YELLOW, "removed; its last run goes on");
    if (!json_get_text(job, "schedule"))
        return;
    if (json_get_boolean(job, "faulty"))
        add_text(table, "", COLOUR_RED, "its file has an error; the last good definition runs");
    add_label(table, "Schedule");
    table_cell(table, COLOUR_NONE, "%s (%s)", json_get_text(job, "schedule"),
               json_get_text(job, "timezone"));
    add_text(table, "", COLOUR_NONE, json_get_text(job, "english"));
}

static void add_last_result(struct table *table, const struct run_list *runs) {
    for (size_t i = 0; i < runs->count; i++) {
        const struct run_record *run = &runs->runs[i].record;
        if (run->phase != PHASE_FINISHED)
            continue;
        CLEANUP(freep) char *summary = run_summary(run);
        add_text(table, "Last result", result_colour(run->result), summary);
        return;
    }
    add_text(table, "Last result", COLOUR_NONE, "none yet");
}

void print_one_job(const json_t *document, const struct run_list *runs, const struct zone *zone) {
    const json_t *job = json_array_get(json_object_get(document, "jobs"), 0);
    const json_t *monitors = json_object_get(job, "monitors");
    print_daemon(json_object_get(document, "daemon"), zone);
    if (!job)
        return;
    struct table table = { .column_count = 2 };
    add_definition(&table, job);
    CLEANUP(freep) char *state = explain_state(job, zone);
    add_text(&table, "State", state_colour(job), state);
    add_time(&table, "Next run", time_at(job, "next", zone), zone);
    add_last_result(&table, runs);
    add_time(&table, "Last success", time_at(job, "last_success", zone), zone);
    if (json_get_text(job, "last_result")) {
        add_label(&table, "Recent");
        add_strip(&table, job, RECENT_RESULTS);
    }
    for (size_t i = 0; i < json_array_size(monitors); i++)
        add_monitor(&table, json_array_get(monitors, i));
    putchar('\n');
    table_print(&table);
    if (runs->count > 0) {
        putchar('\n');
        run_list_print(runs, zone, false);
    }
}

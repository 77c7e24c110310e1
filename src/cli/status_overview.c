/* All jobs at a glance, trouble first. */
#include "cli/status_parts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    REASONS_SHOWN = 8,
    NODE_WIDTH_MAX = 10,
};

/* The job's monitor that most needs attention; NULL if it has none. */
static const json_t *worst_monitor(const json_t *job) {
    const json_t *monitors = json_object_get(job, "monitors"), *worst = NULL;
    for (size_t i = 0; i < json_array_size(monitors); i++)
        if (!worst ||
            (!is_troubled_monitor(worst) && is_troubled_monitor(json_array_get(monitors, i))))
            worst = json_array_get(monitors, i);
    return worst;
}

static bool ended_badly(const json_t *job) {
    return json_get_text(job, "last_result") && !field_is(job, "last_result", "success");
}

/* An attempt has failed, and the run has no result yet. */
static const char *failed_attempt(const json_t *job) {
    return field_is(job, "state", "waiting") ? json_get_text(json_object_get(job, "run"), "result")
                                             : NULL;
}

static bool is_troubled(const json_t *job) {
    return json_get_boolean(job, "faulty") || json_get_text(job, "overdue") ||
           json_get_text(job, "error") || failed_attempt(job) ||
           field_is(job, "state", "unfinished") || is_troubled_monitor(worst_monitor(job)) ||
           ended_badly(job);
}

static struct short_text last_result(const json_t *job, const struct zone *zone) {
    struct short_text out = { "-" };
    if (json_get_text(job, "last_result"))
        (void) snprintf(out.text, sizeof out.text, "%.15s %.24s", json_get_text(job, "last_result"),
                        time_relative(field_time(job, "last_finished", zone)).text);
    return out;
}

struct row {
    const json_t *job;
    struct short_text next, last;
    bool is_troubled;
};

struct layout {
    size_t name_width, node_width, strip_length;
    bool has_monitors;
};

/* The strip gives way first, then the name. */
static struct layout lay_out(const struct row *rows, size_t count) {
    size_t name = strlen("JOB"), state = strlen("STATE"), next = strlen("NEXT"),
           last = strlen("LAST");
    size_t node = 0;
    bool has_monitors = false;
    for (const struct row *row = rows; row < rows + count; row++) {
        name = MAX(name, strlen(json_get_text(row->job, "name")));
        state = MAX(state, strlen(json_get_text(row->job, "state")));
        next = MAX(next, strlen(row->next.text));
        last = MAX(last, strlen(row->last.text));
        if (json_get_text(row->job, "node"))
            node = MAX(MAX(node, strlen("NODE")),
                       MIN(NODE_WIDTH_MAX, strlen(json_get_text(row->job, "node"))));
        has_monitors |= worst_monitor(row->job) != NULL;
    }
    size_t room = terminal_width() - state - next - last - 4 * strlen("  ") -
                  (has_monitors ? strlen("retrying  ") : 0) - (node > 0 ? node + strlen("  ") : 0);
    name = MIN(name, room - strlen("RECENT"));
    return (struct layout){ name, node, room - name, has_monitors };
}

static void add_row(struct table *table, const struct row *row, const struct layout *layout) {
    const json_t *job = row->job, *monitor = worst_monitor(job);
    table_cut_cell(table, row->is_troubled ? COLOUR_BOLD : COLOUR_NONE, json_get_text(job, "name"),
                   layout->name_width);
    table_cell(table, state_colour(job), "%s", json_get_text(job, "state"));
    table_cell(table, COLOUR_NONE, "%s", row->next.text);
    table_cell(table, result_colour(result_named(json_get_text(job, "last_result"))), "%s",
               row->last.text);
    if (layout->node_width > 0)
        table_cut_cell(table, COLOUR_NONE,
                       json_get_text(job, "node") ? json_get_text(job, "node") : "-",
                       layout->node_width);
    if (layout->has_monitors)
        table_cell(table, is_troubled_monitor(monitor) ? COLOUR_RED : COLOUR_NONE, "%s",
                   monitor ? json_get_text(monitor, "state") : "-");
    table_strip(table, job, layout->strip_length);
}

static char *explain_trouble(const json_t *job, struct past *past, const struct zone *zone) {
    CLEANUP(run_list_free) struct run_list last = { 0 };
    const char *complaint = json_get_text(worst_monitor(job), "error");
    if (json_get_text(job, "error"))
        return xstrdup(json_get_text(job, "error"));
    if (json_get_boolean(job, "faulty"))
        return xstrdup(json_get_text(job, "schedule")
                           ? "its file has an error; the last good definition runs"
                           : "its file has an error, so it does not run");
    if (field_is(job, "state", "unfinished"))
        return xstrdup("has a run with no result, and no daemon answers for it");
    if (failed_attempt(job))
        return xasprintf("an attempt ended in %s; it will try again", failed_attempt(job));
    if (json_get_text(job, "overdue"))
        return xasprintf("was due %s, but no daemon has run it",
                         time_relative(field_time(job, "overdue", zone)).text);
    if (!ended_badly(job))
        return xasprintf("monitor: %s", complaint ? complaint : "pings do not arrive");
    (void) read_last_result(past, json_get_text(job, "name"), &last);
    return last.count > 0 ? run_summary(&last.runs[0].record)
                          : xstrdup(json_get_text(job, "last_result"));
}

static void print_reasons(const struct row *rows, size_t count, struct past *past,
                          const struct zone *zone) {
    const json_t *shown[REASONS_SHOWN];
    size_t troubled = 0, width = 0;
    for (const struct row *row = rows; row < rows + count; row++)
        if (row->is_troubled && troubled++ < REASONS_SHOWN) {
            shown[troubled - 1] = row->job;
            width = MAX(width, strlen(json_get_text(row->job, "name")));
        }
    if (troubled > 0)
        printf("\n%zu of %zu need%s a look; 'hbcron status JOB' says more.\n", troubled, count,
               troubled == 1 ? "s" : "");
    for (size_t i = 0; i < MIN(troubled, REASONS_SHOWN); i++) {
        CLEANUP(freep) char *why = explain_trouble(shown[i], past, zone);
        print_labelled(json_get_text(shown[i], "name"), width, COLOUR_NONE, why);
    }
}

int print_overview(const json_t *document, struct past *past, const struct zone *zone) {
    print_daemon(json_object_get(document, "daemon"), zone);
    print_first_problems(json_object_get(document, "daemon"));
    const json_t *jobs = json_object_get(document, "jobs");
    size_t count = json_array_size(jobs);
    if (count == 0)
        return 0;
    CLEANUP(freep) struct row *rows = xcalloc(count, sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        const json_t *job = json_array_get(jobs, i);
        rows[i] = (struct row){ job, time_relative(field_time(job, "next", zone)),
                                last_result(job, zone), is_troubled(job) };
    }
    struct layout layout = lay_out(rows, count);
    struct table table = { 0 };
    table_headings(&table, "JOB", "STATE", "NEXT", "LAST", NULL);
    if (layout.node_width > 0)
        table_headings(&table, "NODE", NULL);
    if (layout.has_monitors)
        table_headings(&table, "MONITOR", NULL);
    table_headings(&table, "RECENT", NULL);
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < count; i++)
            if (rows[i].is_troubled == (pass == 0))
                add_row(&table, &rows[i], &layout);
    putchar('\n');
    table_print(&table);
    print_reasons(rows, count, past, zone);
    return 0;
}

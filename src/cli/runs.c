#include "cli/runs.h"

#include "base/duration.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    GAP_WIDTH = 2,
    ID_WIDTH = 8,
    TIME_WIDTH = sizeof "2027-01-02 03:04:05" - 1,
};

static const char *state_name(const struct run_record *run) {
    return run->phase == PHASE_FINISHED ? "finished"
           : run->phase == PHASE_ACTIVE ? "running"
                                        : "waiting";
}

/* Until it has finished, a record's result is only that of its last attempt. */
static enum result final_result(const struct run_record *run) {
    return run->phase == PHASE_FINISHED ? run->result : RESULT_NONE;
}

json_t *run_to_json(const struct run_record *run) {
    struct run_record shown = *run;
    shown.result = final_result(run);
    json_t *object = json_object();
    run_put_json(&shown, object);
    json_put_text(object, "state", state_name(run));
    if (run->started_us > 0)
        json_put_text(object, "started", time_format_us(run->started_us).text);
    if (run->phase == PHASE_FINISHED && run->finished_us > 0)
        json_put_text(object, "finished", time_format_us(run->finished_us).text);
    return object;
}

enum colour result_colour(enum result result) {
    switch (result) {
    case RESULT_NONE:
        break;
    case RESULT_SUCCESS:
        return COLOUR_GREEN;
    case RESULT_FAILURE:
    case RESULT_TIMEOUT:
        return COLOUR_RED;
    case RESULT_KILLED:
    case RESULT_INTERRUPTED:
    case RESULT_MISSED:
        return COLOUR_YELLOW;
    }
    return COLOUR_NONE;
}

static const char *result_word(const struct run_record *run) {
    return final_result(run) == RESULT_NONE ? state_name(run) : result_names[run->result];
}

static struct short_text time_taken(const struct run_record *run) {
    if (final_result(run) == RESULT_NONE || run->duration_us == 0)
        return (struct short_text){ "-" };
    return duration_format_roughly(run->duration_us);
}

static void add_ending(struct strings *notes, const struct run_record *run) {
    const char *signal_name = run->signal > 0 ? sigabbrev_np(run->signal) : NULL;
    if (run->detail[0] != '\0')
        strings_add(notes, xstrdup(run->detail));
    else if (signal_name)
        strings_add(notes, xasprintf("SIG%s", signal_name));
    else if (run->signal > 0)
        strings_add(notes, xasprintf("signal %" PRId32, run->signal));
    else if (run->exit_code > 0)
        strings_add(notes, xasprintf("exit %" PRId32, run->exit_code));
}

/* What sets the run apart from an ordinary one, fit for a terminal. */
static char *describe(const struct run_record *run) {
    CLEANUP(strings_free) struct strings notes = { 0 };
    if (run->result == RESULT_MISSED && run->reason != REASON_NONE)
        strings_add(&notes, xstrdup(reason_names[run->reason]));
    if (run->result == RESULT_MISSED && run->missed_count > 1)
        strings_add(&notes, xasprintf("%" PRId64 "%s times", run->missed_count,
                                      run->count_is_lower_bound ? "+" : ""));
    if (run->result != RESULT_MISSED && final_result(run) != RESULT_NONE)
        add_ending(&notes, run);
    if (run->attempt > 0 && run->step_count > 1 && run->steps_done < run->step_count)
        strings_add(&notes,
                    xasprintf("step %" PRIu32 "/%" PRIu32, run->steps_done + 1, run->step_count));
    if (run->attempt > 1)
        strings_add(&notes, xasprintf("attempt %" PRIu32, run->attempt));
    if (run->trigger != TRIGGER_SCHEDULE && run->result != RESULT_MISSED)
        strings_add(&notes, xstrdup(trigger_names[run->trigger]));
    struct buffer text = { 0 };
    for (size_t i = 0; i < notes.count; i++) {
        buffer_add_text(&text, i > 0 ? ", " : "");
        text_add_escaped(&text, notes.items[i], strlen(notes.items[i]));
    }
    return buffer_take(&text);
}

struct widths {
    size_t job, node, note; /* no node: no such column */
};

/* Names have first call on the room that the other columns leave. */
static struct widths measure(const struct run_list *list, bool with_job) {
    size_t job = strlen("JOB"), result = strlen("RESULT"), took = strlen("TOOK"), node = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct run_record *run = &list->runs[i].record;
        job = MAX(job, strlen(run->job));
        node = MAX(node, strlen(run->node));
        result = MAX(result, strlen(result_word(run)));
        took = MAX(took, strlen(time_taken(run).text));
    }
    size_t room =
        terminal_width() - (ID_WIDTH + TIME_WIDTH + result + took + 4 * (size_t) GAP_WIDTH);
    struct widths widths = { 0 };
    if (node > 0) {
        widths.node = MAX(MIN(node, room / 3), strlen("NODE"));
        room -= widths.node + GAP_WIDTH;
    }
    if (with_job) {
        widths.job = MIN(job, room - GAP_WIDTH - strlen("NOTE"));
        room -= widths.job + GAP_WIDTH;
    }
    widths.note = room;
    return widths;
}

void run_list_print(const struct run_list *list, const struct zone *zone, bool with_job) {
    struct widths widths = measure(list, with_job);
    struct table table = { 0 };
    table_headings(&table, "RUN", NULL);
    if (with_job)
        table_headings(&table, "JOB", NULL);
    if (widths.node > 0)
        table_headings(&table, "NODE", NULL);
    table_headings(&table, "SCHEDULED", "RESULT", "TOOK", "NOTE", NULL);
    for (size_t i = 0; i < list->count; i++) {
        const struct run_record *run = &list->runs[i].record;
        struct short_text time = time_format(run->scheduled, zone_offset(zone, run->scheduled));
        CLEANUP(freep) char *note = describe(run);
        table_cell(&table, COLOUR_DIM, "%.*s", ID_WIDTH, SD_ID128_TO_STRING(run->id));
        if (with_job)
            table_cut_cell(&table, COLOUR_NONE, run->job, widths.job);
        if (widths.node > 0)
            table_cut_cell(&table, COLOUR_NONE, run->node[0] ? run->node : "-", widths.node);
        table_cell(&table, COLOUR_NONE, "%.10s %.8s", time.text, time.text + strlen("2027-01-02T"));
        table_cell(&table, result_colour(final_result(run)), "%s", result_word(run));
        table_cell(&table, COLOUR_NONE, "%s", time_taken(run).text);
        table_cut_cell(&table, COLOUR_NONE, note, widths.note);
    }
    table_print(&table);
}

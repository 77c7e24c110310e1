/* One job: whether it ran, and if not, why. */
#include "cli/status_parts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    LABEL_WIDTH = sizeof "Last success" - 1,
    RUNS_SHOWN = 5,
    OUTPUT_LINES_SHOWN = 3,
    OUTPUT_LINE_MAX_BYTES = 240,
};

static char *explain_run(const json_t *job, const struct zone *zone) {
    const json_t *run = json_object_get(job, "run");
    int64_t started = field_time(run, "started", zone), due = field_time(run, "due", zone);
    if (field_is(job, "state", "unfinished"))
        return xstrdup(
            "unfinished: 'hbcron run' is at work on it, or the daemon hangs or has died; "
            "its next start will find the run interrupted");
    if (field_is(job, "state", "running"))
        return started ? xasprintf("running for %s", time_since(started).text) : xstrdup("running");
    if (json_get_text(run, "result"))
        return xasprintf("waiting to try again %s, after %s",
                         due > clock_wall_us() / SECOND_US ? time_relative(due).text
                                                           : "when it can",
                         json_get_text(run, "result"));
    if (json_get_text(job, "scope") && !json_get_text(job, "lock"))
        return xstrdup("waiting for its turn in the cluster");
    if (json_get_text(job, "lock"))
        return xasprintf("waiting for the lock '%s'", json_get_text(job, "lock"));
    return xstrdup("waiting for a place under max_running");
}

static char *explain_state(const json_t *job, const struct zone *zone) {
    int64_t paused_until = field_time(job, "paused_until", zone);
    if (json_object_get(job, "run"))
        return explain_run(job, zone);
    if (field_is(job, "state", "faulty"))
        return xstrdup("faulty: it does not run until its file is mended");
    if (field_is(job, "state", "disabled"))
        return xstrdup("disabled in its file: it runs only by hand");
    if (field_is(job, "state", "paused") && paused_until)
        return xasprintf("paused; it resumes %s", time_relative(paused_until).text);
    if (field_is(job, "state", "paused"))
        return xstrdup("paused until 'hbcron resume'");
    return xstrdup(json_get_text(job, "state"));
}

PRINTF_LIKE(3, 4) static void say(const char *label, enum colour colour, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *text = xvasprintf(format, arguments);
    va_end(arguments);
    print_labelled(label, LABEL_WIDTH, colour, text);
}

static void say_field(const char *label, enum colour colour, const json_t *object,
                      const char *key) {
    if (json_get_text(object, key))
        say(label, colour, "%s", json_get_text(object, key));
}

static void say_time(const char *label, enum colour colour, int64_t time, const struct zone *zone) {
    struct short_text text = time_format(time, zone_offset(zone, time));
    if (time != 0)
        say(label, colour, "%.10s %.8s, %s", text.text, strchr(text.text, 'T') + 1,
            time_relative(time).text);
}

static void say_monitor(const json_t *monitor) {
    int64_t pending = json_get_integer(monitor, "pending");
    CLEANUP(freep) char *unsent = pending > 0 ? xasprintf(", %" PRId64 " unsent", pending) : NULL;
    say("Monitor", is_troubled_monitor(monitor) ? COLOUR_RED : COLOUR_NONE, "%s (%s): %s%s",
        json_get_text(monitor, "monitor"), json_get_text(monitor, "type"),
        json_get_text(monitor, "state"), unsent ? unsent : "");
    say_field("", COLOUR_RED, monitor, "error");
}

static void say_definition(const json_t *job, const struct zone *zone) {
    say_field("Job", COLOUR_BOLD, job, "name");
    say_field("", COLOUR_NONE, job, "description");
    if (json_get_boolean(job, "removed"))
        say("", COLOUR_YELLOW, "removed; its last run goes on");
    const char *timezone = json_get_text(job, "timezone");
    if (!timezone)
        return;
    if (json_get_boolean(job, "faulty"))
        say("", COLOUR_RED, "its file has an error; the last good definition runs");
    say("Schedule", COLOUR_NONE, "%s (%s)", json_get_text(job, "schedule"), timezone);
    say_field("", COLOUR_NONE, job, "english");
    if (strcmp(timezone, zone_name(zone)) != 0)
        say("", COLOUR_DIM, "times below are in %s", zone_name(zone));
}

static void say_state(const json_t *job, const struct zone *zone) {
    CLEANUP(freep) char *state = explain_state(job, zone);
    say("State", state_colour(job), "%s", state);
    say_field("Node", COLOUR_NONE, job, "node");
    if (json_get_boolean(job, "paused") && json_object_get(job, "run"))
        say("", COLOUR_YELLOW, "paused: no other run follows it");
    say_time("Overdue", COLOUR_RED, field_time(job, "overdue", zone), zone);
    say_time("Next run", COLOUR_NONE, field_time(job, "next", zone), zone);
    say_field("Ledger", COLOUR_RED, job, "error");
}

/* A failure's cause is usually printed last. */
static void say_last_lines(const struct stored_run *run) {
    const char *end = run->output + run->output_size, *line;
    while (end > run->output && (end[-1] == '\n' || end[-1] == '\r'))
        end--;
    size_t newlines = 0;
    for (line = end; line > run->output; line--)
        if (line[-1] == '\n' && ++newlines == OUTPUT_LINES_SHOWN)
            break;
    for (const char *label = "Its output"; line < end; label = "") {
        const char *newline = memchr(line, '\n', (size_t) (end - line));
        size_t size = (size_t) ((newline ? newline : end) - line);
        CLEANUP(buffer_free) struct buffer shown = { 0 };
        text_add_escaped(&shown, line, MIN(size, OUTPUT_LINE_MAX_BYTES));
        buffer_add_text(&shown, size > OUTPUT_LINE_MAX_BYTES ? "…" : "");
        say(label, COLOUR_NONE, "%s", shown.data);
        line += size + 1;
    }
}

static void say_results(const json_t *job, const struct run_list *last, const struct zone *zone) {
    if (last->count == 0) {
        const char *result = json_get_text(job, "last_result");
        say("Last result", result_colour(result_named(result)), "%s", result ? result : "none yet");
        return;
    }
    const struct run_record *run = &last->runs[0].record;
    CLEANUP(freep) char *summary = run_summary(run);
    say_time("Last result", COLOUR_NONE, run->finished_us / SECOND_US, zone);
    say("", result_colour(run->result), "%s", summary);
    if (run->result != RESULT_SUCCESS) {
        int64_t success = field_time(job, "last_success", zone);
        say_last_lines(&last->runs[0]);
        say_time("Last success", COLOUR_NONE, success, zone);
        if (success == 0)
            say("Last success", COLOUR_NONE, "none yet");
    }
    struct table table = { .column_count = 2 };
    table_cell(&table, COLOUR_DIM, "%-*s", LABEL_WIDTH, "Recent");
    table_strip(&table, job, RECENT_RESULTS);
    table_print(&table);
}

int print_one_job(const json_t *document, struct past *past, const struct zone *zone) {
    const json_t *job = json_array_get(json_object_get(document, "jobs"), 0);
    const char *name = json_get_text(job, "name");
    if (!job)
        return cli_fail("the job has just been removed");
    print_daemon(json_object_get(document, "daemon"), zone);
    if (json_get_boolean(job, "faulty"))
        print_first_problems(json_object_get(document, "daemon"));
    putchar('\n');
    say_definition(job, zone);
    say_state(job, zone);

    CLEANUP(run_list_free) struct run_list last = { 0 };
    CLEANUP(run_list_free) struct run_list runs = { 0 };
    int status = read_last_result(past, name, &last);
    if (status == 0)
        status =
            run_list_read(&runs, past, &(struct history_query){ .job = name, .limit = RUNS_SHOWN });
    say_results(job, &last, zone);
    const json_t *monitors = json_object_get(job, "monitors");
    for (size_t i = 0; i < json_array_size(monitors); i++)
        say_monitor(json_array_get(monitors, i));
    if (runs.count > 0) {
        putchar('\n');
        run_list_print(&runs, zone, false);
    }
    return status;
}

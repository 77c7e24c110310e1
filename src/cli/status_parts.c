#include "cli/status_parts.h"

#include "base/duration.h"
#include "daemon/status.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PROBLEMS_SHOWN = 5,
    RUNS_SEARCHED = 20, /* for one that has finished */
};

bool field_is(const json_t *object, const char *key, const char *text) {
    const char *value = json_get_text(object, key);
    return value && strcmp(value, text) == 0;
}

int64_t field_time(const json_t *object, const char *key, const struct zone *zone) {
    const char *text = json_get_text(object, key);
    int64_t time;
    return text && zone_parse_time(zone, text, &time, &(struct cause){ "" }) == 0 ? time : 0;
}

struct short_text time_since(int64_t time) {
    int64_t span = llabs(clock_wall_us() / SECOND_US - time);
    return span < 60 ? duration_format(span * SECOND_US)
                     : duration_format_roughly(span * SECOND_US);
}

struct short_text time_relative(int64_t time) {
    struct short_text out = { "-" };
    bool is_ahead = time > clock_wall_us() / SECOND_US;
    if (time != 0)
        (void) snprintf(out.text, sizeof out.text, "%s%.20s%s", is_ahead ? "in " : "",
                        time_since(time).text, is_ahead ? "" : " ago");
    return out;
}

enum result result_named(const char *name) {
    int place = name ? text_lookup(name, result_names, COUNT_OF(result_names)) : -1;
    return place < 0 ? RESULT_NONE : (enum result) place;
}

static void print_problem(const json_t *problem) {
    CLEANUP(freep) char *file = xstrdup(json_get_text(problem, "file"));
    CLEANUP(freep) char *message = xstrdup(json_get_text(problem, "message"));
    struct problem shown = { file, (uint32_t) json_get_integer(problem, "line"),
                             field_is(problem, "severity", "error"), message };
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

void print_daemon(const json_t *daemon, const struct zone *zone) {
    if (!json_get_boolean(daemon, "running")) {
        print_line(COLOUR_RED, "The daemon is not running: no job runs here until it is started.");
        if (geteuid() != 0)
            print_line(COLOUR_NONE, "These are your own jobs; for the system's, use sudo.");
    } else if (json_get_boolean(daemon, "silent")) {
        print_line(COLOUR_RED,
                   "The daemon, pid %" PRId64
                   ", does not answer: is it stopped, or is its disk hung?",
                   json_get_integer(daemon, "pid"));
        print_line(COLOUR_NONE, "What follows is from the files.");
    } else {
        print_line(COLOUR_NONE, "hbcron %s on %s, pid %" PRId64 ", up for %s",
                   json_get_text(daemon, "version"), json_get_text(daemon, "node"),
                   json_get_integer(daemon, "pid"),
                   time_since(field_time(daemon, "started", zone)).text);
    }
    size_t hosts = json_array_size(json_object_get(daemon, "hosts"));
    if (json_object_get(daemon, "hosts"))
        print_line(hosts > 0 ? COLOUR_NONE : COLOUR_RED, "The cluster has %zu host%s.", hosts,
                   plural(hosts));
    if (json_get_text(daemon, "cluster_error"))
        print_line(COLOUR_RED, "Cannot reach %s", json_get_text(daemon, "cluster_error"));
    if (json_get_boolean(daemon, "stopping"))
        print_line(COLOUR_YELLOW, "It is stopping, and starts no more runs.");
    if (json_get_boolean(daemon, "clock_is_wrong"))
        print_line(COLOUR_RED, "The clock is wrong: nothing is scheduled until it is set.");
    if (json_get_boolean(daemon, "stuck"))
        print_line(COLOUR_RED, "No run can start: nothing can be written to the state folder.");
    if (json_get_text(daemon, "ledger_error"))
        print_line(COLOUR_RED, "Records wait in memory: %s", json_get_text(daemon, "ledger_error"));
}

void print_first_problems(const json_t *daemon) {
    print_some_problems(json_object_get(daemon, "problems"), PROBLEMS_SHOWN);
}

bool is_troubled_monitor(const json_t *monitor) {
    return field_is(monitor, "state", "refused") || field_is(monitor, "state", "retrying");
}

enum colour state_colour(const json_t *job) {
    return field_is(job, "state", "faulty")    ? COLOUR_RED
           : field_is(job, "state", "running") ? COLOUR_GREEN
           : field_is(job, "state", "idle")    ? COLOUR_NONE
                                               : COLOUR_YELLOW;
}

static enum result result_with_initial(char letter) {
    for (enum result result = RESULT_SUCCESS; result <= RESULT_MISSED; result++)
        if (status_initial(result) == letter)
            return result;
    return RESULT_NONE;
}

/* Oldest first. A letter tells what went wrong, so that it reads without colour too. */
void table_strip(struct table *table, const json_t *job, size_t most) {
    const char *recent = json_get_text(job, "recent");
    table_cell(table, COLOUR_NONE, "%s", "");
    for (size_t i = recent ? strnlen(recent, most) : 0; i-- > 0;) {
        enum result result = result_with_initial(recent[i]);
        table_extend(table, result_colour(result),
                     result == RESULT_SUCCESS ? "✓" : (char[]){ recent[i], '\0' });
    }
}

/* The newest run of `runs` that has its result, or NULL. */
static const struct run_record *newest_finished(const struct run_list *runs) {
    const struct run_record *newest = NULL;
    for (size_t i = 0; i < runs->count; i++) {
        const struct run_record *run = &runs->runs[i].record;
        if (run->phase == PHASE_FINISHED && (!newest || run->finished_us > newest->finished_us))
            newest = run;
    }
    return newest;
}

int read_last_result(struct past *past, const char *name, struct run_list *ret) {
    CLEANUP(run_list_free) struct run_list runs = { 0 };
    int status =
        run_list_read(&runs, past, &(struct history_query){ .job = name, .limit = RUNS_SEARCHED });
    const struct run_record *last = newest_finished(&runs);
    if (!last)
        return status;
    struct history_query query = { .id_prefix = SD_ID128_TO_UUID_STRING(last->id),
                                   .with_output = true };
    return run_list_read(ret, past, &query);
}

void print_labelled(const char *label, size_t indent, enum colour colour, const char *text) {
    size_t room = terminal_width() - indent - strlen("  ");
    struct table table = { .column_count = 2 };
    for (; *text != '\0'; label = "") {
        size_t length = line_break(text, room);
        table_cell(&table, COLOUR_DIM, "%-*s", (int) indent, label);
        table_cell(&table, colour, "%.*s", (int) length, text);
        text += length + strspn(text + length, " ");
    }
    table_print(&table);
}

#include "base/duration.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/runs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_COUNT = 20,
};

/* A bare number is refused: it may be a year, an epoch or seconds. */
static int parse_since(const struct zone *zone, const char *text, int64_t *ret,
                       struct cause *cause) {
    size_t size = strlen(text) - (text_ends_with(text, " ago") ? strlen(" ago") : 0);
    CLEANUP(freep) char *span = xstrndup(text, size);
    int64_t span_us;
    if (span[strspn(span, "0123456789")] == '\0' || duration_parse(span, &span_us) < 0 ||
        span_us == NEVER)
        return zone_parse_time(zone, text, ret, cause);
    *ret = (clock_wall_us() - span_us) / SECOND_US;
    return 0;
}

static int read_query(const struct invocation *invocation, const struct zone *zone,
                      struct history_query *query) {
    const char *count = cli_flag(invocation, "count"), *since = cli_flag(invocation, "since");
    *query = (struct history_query){
        .job = invocation->argument_count > 0 ? invocation->arguments[0] : NULL,
        .bad_only = cli_flag(invocation, "failed") != NULL,
        .limit = since ? 0 : DEFAULT_COUNT,
    };
    if (count && text_to_integer(count, 0, INT64_MAX, &query->limit) < 0)
        return cli_misuse(invocation, "-n takes a number of runs, or 0 for all, not '%s'", count);
    struct cause cause;
    if (since && parse_since(zone, since, &query->since, &cause) < 0)
        return cli_misuse(invocation, "--since: %s; or give a duration, such as 2h", cause.text);
    return 0;
}

/* Run by run: a whole history as one document would take gigabytes. */
static void print_json(const struct run_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        json_t *object = run_to_json(&list->runs[i].record);
        printf("%s\n  ", i == 0 ? "[" : ",");
        output_json(object, 0);
        json_decref(object);
    }
    puts(list->count == 0 ? "[]" : "\n]");
}

static void print_nothing(const struct invocation *invocation, const struct history_query *query) {
    CLEANUP(freep) char *folder = cli_state_dir(invocation);
    print_line(COLOUR_NONE, "No %sruns%s%s%s are recorded in %s.", query->bad_only ? "failed " : "",
               query->job ? " of " : "", query->job ? query->job : "",
               query->since != 0 ? " since then" : "", folder);
}

static int run_history(const struct invocation *invocation) {
    CLEANUP(zone_unrefp) struct zone *zone = NULL;
    CLEANUP(past_close) struct past past = { 0 };
    CLEANUP(run_list_free) struct run_list list = { 0 };
    struct history_query query;
    struct cause cause;
    if (zone_load_system(&zone, &cause) < 0)
        return cli_fail("%s", cause.text);
    int status = read_query(invocation, zone, &query);
    if (status == 0)
        status = past_open(&past, invocation, query.job);
    if (status == 0)
        status = run_list_read(&list, &past, &query);
    if (status == 0 && list.count == 0 && query.job)
        status = cli_check_job_name(invocation, past.store, query.job);
    if (status != 0)
        return status;

    if (invocation->json)
        print_json(&list);
    else if (list.count == 0)
        print_nothing(invocation, &query);
    else
        run_list_print(&list, zone, !query.job);
    return past.is_partial ? cli_fail("these are the runs of this host alone") : EXIT_SUCCESS;
}

const struct command command_history = {
    .name = "history",
    .arguments = "[JOB]",
    .most_arguments = 1,
    .summary = "list past runs, newest first",
    .flags =
        (const struct flag[]){
            { "count", 'n', "N", "at most N runs; 0 for all (20, or all with --since)" },
            { "failed", 0, NULL, "only runs that ended in anything but success" },
            { "since", 0, "TIME", "only runs scheduled since TIME, or a duration ago" },
            { 0 },
        },
    .has_json = true,
    .run = run_history,
};

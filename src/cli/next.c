/* hbcron next: a schedule in English, and its coming instants. */
#include "base/duration.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "schedule/calendar.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_COUNT = 5,
    COUNT_MAX = 100000, /* more than a day of seconds */
};

struct query {
    struct job *job; /* NULL for an expression */
    struct schedule *schedule;
    struct zone *zone;       /* in which the schedule runs */
    struct zone *shown_zone; /* in which times are read and printed */
    int64_t now, from, count;
};

static void query_free(struct query *query) {
    job_unref(query->job);
    schedule_unref(query->schedule);
    zone_unref(query->zone);
    zone_unref(query->shown_zone);
}

/* These yield an exit status. */

static int take_job(const struct invocation *invocation, const char *name, struct query *query) {
    CLEANUP(config_freep) struct config *config = config_load(&invocation->sources, NULL);
    struct job *job = config_find_job(config, name);
    if (!job)
        return cli_no_such_job(config, name);
    query->job = job_ref(job);
    query->schedule = schedule_ref(job->schedule);
    query->zone = zone_ref(job->options->zone);
    return EXIT_SUCCESS;
}

static int take_expression(const char *text, struct query *query) {
    struct cause cause;
    if (schedule_parse(text, &query->schedule, &cause) < 0)
        return cli_fail("%s", cause.text);
    const char *name = schedule_zone_name(query->schedule);
    int r = 0;
    if (name)
        r = zone_load(name, &query->zone, &cause);
    else if (query->shown_zone)
        query->zone = zone_ref(query->shown_zone);
    else
        r = zone_load_system(&query->zone, &cause);
    return r < 0 ? cli_fail("%s", cause.text) : EXIT_SUCCESS;
}

static int take_arguments(const struct invocation *invocation, struct query *query) {
    const char *subject = invocation->arguments[0], *count = cli_flag(invocation, "count");
    const char *zone = cli_flag(invocation, "timezone"), *from = cli_flag(invocation, "from");
    struct cause cause;
    if (invocation->argument_count > 1)
        return cli_misuse(invocation,
                          "put the expression in quotes, as in: hbcron next '30 2 * * *'");
    if (count && text_to_integer(count, 1, COUNT_MAX, &query->count) < 0)
        return cli_misuse(invocation, "-n takes a number from 1 to %d, not '%s'", COUNT_MAX, count);
    if (zone && zone_load(zone, &query->shown_zone, &cause) < 0)
        return cli_fail("%s", cause.text);

    /* Every expression holds one of these, and no job's name does. */
    bool is_expression = *subject == '\0' || strpbrk(subject, " \t@*");
    int status =
        is_expression ? take_expression(subject, query) : take_job(invocation, subject, query);
    if (status != EXIT_SUCCESS)
        return status;
    if (!query->shown_zone)
        query->shown_zone = zone_ref(query->zone);
    if (from && zone_parse_time(query->shown_zone, from, &query->from, &cause) < 0)
        return cli_misuse(invocation, "--from: %s", cause.text);
    return EXIT_SUCCESS;
}

static void print_json(const struct query *query, const char *description, const int64_t *times,
                       size_t count) {
    json_t *document = json_object(), *list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *item = json_object();
        json_put_text(item, "time",
                      time_format(times[i], zone_offset(query->shown_zone, times[i])).text);
        json_put_integer(item, "epoch", times[i]);
        (void) json_array_append_new(list, item);
    }
    json_put_text(document, "description", description);
    json_put_text(document, "timezone", zone_name(query->zone));
    json_put(document, "times", list);
    cli_print_json(document);
}

static void add_row(struct table *table, const struct query *query, int64_t time) {
    static const char *const weekdays[] = { "Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat" };
    int32_t offset = zone_offset(query->shown_zone, time);
    struct short_text stamp = time_format(time, offset);
    const char *clock = strchr(stamp.text, 'T') + 1, *suffix = clock + strlen("00:00:00");
    table_cell(table, COLOUR_NONE, "%s %.*s %.8s %s",
               weekdays[weekday_of(divide_down(time + offset, DAY))],
               (int) (clock - 1 - stamp.text), stamp.text, clock,
               *suffix == 'Z' ? "+00:00" : suffix);
    struct short_text distance = duration_format_roughly(llabs(time - query->now) * SECOND_US);
    if (time == query->now)
        table_cell(table, COLOUR_DIM, "now");
    else
        table_cell(table, COLOUR_DIM, time > query->now ? "in %s" : "%s ago", distance.text);
}

static void print_notes(const struct query *query) {
    if (query->job && !query->job->options->enabled)
        print_line(COLOUR_YELLOW, "The job is disabled, so it will not run at these times.");
    if (query->job && query->job->options->jitter_us > 0)
        print_line(COLOUR_DIM, "Jitter delays each start by less than %s.",
                   duration_format(query->job->options->jitter_us).text);
    CLEANUP(strings_free) struct strings slips = { 0 };
    schedule_find_slips(query->schedule, &slips);
    for (size_t i = 0; i < slips.count; i++)
        print_line(COLOUR_YELLOW, "warning: %s", slips.items[i]);
}

static void print_text(const struct query *query, const char *description, const int64_t *times,
                       size_t count) {
    if (count == 0) {
        print_line(COLOUR_BOLD, "%s", description);
        return;
    }
    const char *zone = zone_name(query->zone), *shown_zone = zone_name(query->shown_zone);
    if (strcmp(zone, shown_zone) == 0)
        print_line(COLOUR_BOLD, "%s (%s)", description, zone);
    else
        print_line(COLOUR_BOLD, "%s (%s), shown in %s", description, zone, shown_zone);
    struct table table = { .column_count = 2 };
    for (size_t i = 0; i < count; i++)
        add_row(&table, query, times[i]);
    table_print(&table);
    print_notes(query);
}

static int run_next(const struct invocation *invocation) {
    int64_t now = clock_wall_us() / SECOND_US;
    CLEANUP(query_free) struct query query = { .now = now, .from = now, .count = DEFAULT_COUNT };
    int status = take_arguments(invocation, &query);
    if (status != EXIT_SUCCESS)
        return status;

    CLEANUP(freep) int64_t *times = xcalloc((size_t) query.count, sizeof *times);
    size_t count = 0;
    for (int64_t time = query.from; count < (size_t) query.count &&
                                    schedule_next(query.schedule, query.zone, time, &time) == 0;)
        times[count++] = time;
    if (count == 0 && schedule_kind(query.schedule) == SCHEDULE_CRON)
        return cli_fail("'%s' never fires in %s after %s", schedule_text(query.schedule),
                        zone_name(query.zone), time_format(query.from, 0).text);

    CLEANUP(freep) char *description = schedule_describe(query.schedule);
    (invocation->json ? print_json : print_text)(&query, description, times, count);
    return EXIT_SUCCESS;
}

const struct command command_next = {
    .name = "next",
    .arguments = "JOB|EXPR",
    .least_arguments = 1,
    .most_arguments = SIZE_MAX, /* an expression without quotes gets a message of its own */
    .summary = "say a schedule in English, and list its next times",
    .flags =
        (const struct flag[]){
            { "count", 'n', "N", "how many times to list (5)" },
            { "from", 0, "TIME", "list those after TIME: RFC 3339, a date, or @epoch (now)" },
            { "timezone", 0, "ZONE",
              "show times in ZONE; an expression without TZ= runs in it too" },
            { 0 },
        },
    .has_json = true,
    .run = run_next,
};

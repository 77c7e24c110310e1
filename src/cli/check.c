#include "base/duration.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "config/inspect.h"
#include "daemon/status.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    COLUMNS = 80,
    INDENT = 4,
};

static bool find_next(const struct job *job, int64_t now, int64_t *ret) {
    return job->options->enabled && schedule_next(job->schedule, job->options->zone, now, ret) == 0;
}

static struct short_text local_time(const struct job *job, int64_t time) {
    return time_format(time, zone_offset(job->options->zone, time));
}

static void print_json(const struct config *config, int64_t now) {
    json_t *document = json_object(), *jobs = json_array();
    for (size_t i = 0; i < config->job_count; i++) {
        const struct job *job = config->jobs[i];
        json_t *object = config_job_to_json(config, i);
        CLEANUP(freep) char *english = schedule_describe(job->schedule);
        json_put_text(object, "english", english);
        int64_t next;
        json_put(object, "next",
                 find_next(job, now, &next) ? json_text(local_time(job, next).text) : json_null());
        json_array_append_new(jobs, object);
    }

    json_put(document, "jobs", jobs);
    json_put(document, "problems", status_of_problems(config));
    cli_print_json(document);
}

/* Breaks at spaces. The first line is indented by `indent`, and the others by INDENT. */
static void print_wrapped(enum colour colour, int indent, const char *text) {
    for (; *text != '\0'; indent = INDENT) {
        size_t size = line_break(text, (size_t) (COLUMNS - indent));
        print_line(colour, "%*s%.*s", indent, "", (int) size, text);
        text += size + strspn(text + size, " ");
    }
}

static void print_job(const struct job *job, int64_t now) {
    CLEANUP(freep) char *english = schedule_describe(job->schedule);
    CLEANUP(freep) char *when = xasprintf("%s (%s)", english, schedule_text(job->schedule));
    print_line(COLOUR_BOLD, "%s", job->name);
    if (job->options->description)
        print_wrapped(COLOUR_DIM, INDENT, job->options->description);
    print_wrapped(COLOUR_NONE, INDENT, when);
    int64_t next;
    if (find_next(job, now, &next))
        print_line(COLOUR_NONE, "%*snext %s (%s), in %s", INDENT, "", local_time(job, next).text,
                   zone_name(job->options->zone),
                   duration_format_roughly((next - now) * SECOND_US).text);
    else if (!job->options->enabled)
        print_line(COLOUR_YELLOW, "%*sdisabled", INDENT, "");
}

/* Editors and grep get one line, as from a compiler. */
static void print_problem(const struct problem *problem) {
    CLEANUP(freep)
    char *message = xasprintf("%s: %s", problem->is_error ? "error" : "warning", problem->message);
    CLEANUP(freep)
    char *text = problem_format(&(struct problem){ problem->file, problem->line, false, message });
    enum colour colour = problem->is_error ? COLOUR_RED : COLOUR_YELLOW;
    if (isatty(STDOUT_FILENO))
        print_wrapped(colour, 0, text);
    else
        print_line(colour, "%s", text);
}

/* Problems come last, where the eye is. */
static void print_report(const struct config *config, int64_t now) {
    for (size_t i = 0; i < config->job_count; i++)
        print_job(config->jobs[i], now);
    if (config->job_count > 0)
        putchar('\n');
    for (int errors = 0; errors <= 1; errors++)
        for (size_t i = 0; i < config->problem_count; i++)
            if (config->problems[i].is_error == errors)
                print_problem(&config->problems[i]);
    size_t warnings = config->problem_count - config->error_count;
    printf("%zu job%s, ", config->job_count, plural(config->job_count));
    if (config->faulty_jobs.count > 0)
        printf("%zu more faulty, ", config->faulty_jobs.count);
    printf("%zu error%s, %zu warning%s\n", config->error_count, plural(config->error_count),
           warnings, plural(warnings));
}

static int run_check(const struct invocation *invocation) {
    CLEANUP(config_freep) struct config *config = engine_load_config(&invocation->sources, NULL);
    config_find_slips(config);
    (invocation->json ? print_json : print_report)(config, clock_wall_us() / SECOND_US);
    return config->error_count > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command command_check = {
    .name = "check",
    .summary = "validate the files, and list the jobs",
    .has_json = true,
    .has_setting_flags = true,
    .run = run_check,
};

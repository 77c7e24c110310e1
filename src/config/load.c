#include "config/load.h"

#include "base/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct load load_begin(const struct config_sources *sources, const struct config *previous) {
    struct config *config = xcalloc(1, sizeof *config);
    config->memory = xcalloc(1, sizeof *config->memory);
    return (struct load){ .sources = sources,
                          .previous = previous,
                          .config = config,
                          .now = clock_wall_us() / SECOND_US };
}

static void release_zone(void *zone) {
    zone_unref(zone);
}

static void release_schedule(void *schedule) {
    schedule_unref(schedule);
}

static void release_options(void *options) {
    job_options_unref(options);
}

struct config *load_end(struct load *load) {
    memo_clear(&load->files, NULL);
    memo_clear(&load->secret_variables, NULL);
    memo_clear(&load->zones, release_zone);
    memo_clear(&load->zone_faults, free);
    memo_clear(&load->schedules, release_schedule);
    memo_clear(&load->options, release_options);
    free(load->defaults_text);
    free(load->defaults.entries);
    buffer_free(&load->value);
    buffer_free(&load->signature);
    buffer_free(&load->places);
    free(load->definitions);
    return load->config;
}

void load_enter(struct load *load, const char *file) {
    load->file_at = (uint32_t) memo_at(&load->files, file)->key_at;
    load->listed_in_file = load->option_bytes_in_file = 0;
}

const char *load_file(const struct load *load) {
    return load->files.keys.data + load->file_at;
}

bool load_lists_problems(const struct load *load) {
    return !load->is_quiet && load->listed_in_file <= PROBLEMS_LISTED_PER_FILE;
}

void problem_add(struct config *config, const char *file, uint32_t line, bool is_error,
                 const char *message) {
    *APPEND(config->problems, config->problem_count) =
        (struct problem){ xstrdup(file), line, is_error, xstrdup(message) };
    config->error_count += is_error;
}

/* A crontab's faulty variable is met again by each job below it. */
static bool is_listed(const struct load *load, uint32_t line, const char *message) {
    const struct config *config = load->config;
    for (size_t i = config->problem_count - load->listed_in_file; i < config->problem_count; i++)
        if (config->problems[i].line == line && strcmp(config->problems[i].message, message) == 0)
            return true;
    return false;
}

PRINTF_LIKE(4, 0)
static void list(struct load *load, uint32_t line, bool is_error, const char *format,
                 va_list arguments) {
    /* Warnings stop short of the limit, so that they cannot hide every error. */
    if (!load_lists_problems(load) ||
        (!is_error && load->listed_in_file == PROBLEMS_LISTED_PER_FILE))
        return;
    CLEANUP(freep) char *message = xvasprintf(format, arguments);
    if (is_listed(load, line, message))
        return;
    if (load->listed_in_file++ == PROBLEMS_LISTED_PER_FILE) {
        char *whole = xasprintf("%s (further problems of this file are not listed)", message);
        free(message);
        message = whole;
    }
    problem_add(load->config, load_file(load), line, is_error, message);
}

void load_error(struct load *load, uint32_t line, const char *format, ...) {
    load->errors_seen++;
    memo_at(&load->files, load_file(load))->value = load;
    va_list arguments;
    va_start(arguments, format);
    list(load, line, true, format, arguments);
    va_end(arguments);
}

void load_warning(struct load *load, uint32_t line, const char *format, ...) {
    load->warnings_seen++;
    va_list arguments;
    va_start(arguments, format);
    list(load, line, false, format, arguments);
    va_end(arguments);
}

/* A fault is remembered too: guessing at a typo reads the list of all zones. */
static int read_zone(struct load *load, const char *name, struct zone **ret, struct cause *cause) {
    struct memo_slot *fault = memo_at(&load->zone_faults, name);
    if (fault->value) {
        *cause = *(const struct cause *) fault->value;
        return -EINVAL;
    }
    int r = *name != '\0' ? zone_load(name, ret, cause) : zone_load_system(ret, cause);
    if (r < 0)
        fault->value = xmemdup(cause, sizeof *cause);
    return r;
}

int load_zone(struct load *load, const char *name, struct zone **ret, struct cause *cause) {
    struct memo_slot *slot = memo_at(&load->zones, name);
    struct zone *zone = slot->value;
    if (!zone) {
        int r = read_zone(load, name, &zone, cause);
        if (r < 0)
            return r;
    }
    slot->value = *ret = zone;
    return 0;
}

int load_schedule(struct load *load, const char *text, struct schedule **ret, struct cause *cause) {
    struct memo_slot *slot = memo_at(&load->schedules, text);
    struct schedule *schedule = slot->value;
    if (!schedule) {
        int r = schedule_parse(text, &schedule, cause);
        if (r < 0)
            return r;
    }
    slot->value = *ret = schedule;
    return 0;
}

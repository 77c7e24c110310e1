#include "config/config.h"

#include "config/crontab.h"
#include "config/crontab_place.h"
#include "config/entries.h"
#include "config/files.h"
#include "config/ini.h"
#include "config/jobs.h"
#include "config/merge.h"
#include "config/places.h"
#include "config/settings.h"

#include <stdlib.h>
#include <string.h>

static const char *why_not_ini(UNUSED const char *folder, const char *name) {
    return text_ends_with(name, ".ini") ? NULL : "a job file's name must end in .ini";
}

static void read_ini(struct load *load, char *text) {
    ini_read(load, text, jobs_define);
}

static const struct file_kind ini_files = { why_not_ini, read_ini };

static void read_crontab(struct load *load, char *text) {
    crontab_read(load, text,
                 &(struct crontab_options){ .has_user_column = load->sources->system_crontabs,
                                            .handle = jobs_define });
}

static void read_crontabs(struct load *load, const char *path) {
    static const struct file_kind crontabs = { crontab_why_skipped, read_crontab };
    if (strcmp(path, "-") != 0) {
        files_read(load, path, TRUST_NAMED, &crontabs);
        return;
    }
    CLEANUP(freep) char *text = files_read_input(load);
    if (text)
        read_crontab(load, text);
}

static void warn_of_no_jobs(struct load *load, const struct strings *places) {
    CLEANUP(buffer_free) struct buffer where = { 0 };
    buffer_add_text(&where, places->count > 0 ? " here" : ": this user has no home to look in");
    for (size_t i = 1; i < places->count; i++)
        buffer_printf(&where, ", or in %s", places->items[i]);
    load_enter(load, places->count > 0 ? places->items[0] : "--jobs");
    load_warning(load, 0, "no job was found%s", where.data);
}

static void read_jobs(struct load *load, const char *default_folder) {
    const struct config_sources *sources = load->sources;
    size_t errors = load->errors_seen;
    CLEANUP(strings_free) struct strings places = { 0 };
    for (size_t i = 0; i < sources->job_paths.count; i++) {
        strings_add(&places, xstrdup(sources->job_paths.items[i]));
        files_read(load, sources->job_paths.items[i], TRUST_NAMED, &ini_files);
    }
    for (size_t i = 0; i < sources->crontabs.count; i++) {
        strings_add(&places, xstrdup(sources->crontabs.items[i]));
        read_crontabs(load, sources->crontabs.items[i]);
    }
    if (places.count == 0 && default_folder) {
        strings_add(&places, xasprintf("%s/jobs.d", default_folder));
        files_read(load, places.items[0], TRUST_DEFAULT_PLACE, &ini_files);
    }
    if (load->definition_count == 0 && load->errors_seen == errors)
        warn_of_no_jobs(load, &places);
}

struct config *config_load(const struct config_sources *sources, const struct config *previous) {
    struct load load = load_begin(sources, previous);
    /* A secret does not stop being one when its line is edited away. */
    for (size_t i = 0; previous && i < previous->secret_variables.count; i++)
        note_secret_variable(&load, previous->secret_variables.items[i]);
    CLEANUP(freep) char *default_folder = places_config_folder();
    settings_load(&load, default_folder);
    read_jobs(&load, default_folder);
    merge_definitions(&load);
    return load_end(&load);
}

void config_free(struct config *config) {
    if (!config)
        return;
    settings_free(&config->settings);
    for (size_t i = 0; i < config->job_count; i++)
        job_unref(config->jobs[i]);
    free(config->jobs);
    strings_free(&config->faulty_jobs);
    for (size_t i = 0; i < config->problem_count; i++) {
        free(config->problems[i].file);
        free(config->problems[i].message);
    }
    free(config->problems);
    strings_free(&config->secret_variables);
    strings_free(&config->watched_paths);
    free(config->memory->origins);
    free(config->memory->paths);
    free(config->memory->settings_text);
    free(config->memory);
    free(config);
}

static int compare_name_to_job(const void *name, const void *job) {
    return strcmp(name, (*(struct job *const *) job)->name);
}

struct job *config_find_job(const struct config *config, const char *name) {
    struct job *const *found =
        bsearch(name, config->jobs, config->job_count, sizeof *config->jobs, compare_name_to_job);
    return found ? *found : NULL;
}

char *problem_format(const struct problem *problem) {
    if (problem->line == 0)
        return xasprintf("%s: %s", problem->file, problem->message);
    return xasprintf("%s:%u: %s", problem->file, problem->line, problem->message);
}

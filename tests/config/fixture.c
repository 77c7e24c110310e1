#include "config/fixture.h"

#include <stdlib.h>
#include <string.h>

static struct config **loaded;
static size_t loaded_count;

/* So that the leak checker sees what config_free forgets. */
__attribute__((destructor)) static void free_loaded(void) {
    while (loaded_count > 0)
        config_free(loaded[--loaded_count]);
    free(loaded);
}

struct config *load_sources(const struct config_sources *sources, const struct config *previous) {
    (void) scratch();
    struct config *config = config_load(sources, previous);
    *APPEND(loaded, loaded_count) = config;
    return config;
}

struct config *load_jobs(const struct config *previous) {
    struct config_sources sources = {
        .settings_file = "hbcron.conf",
        .job_paths = { (char *[]){ "jobs.d" }, 1 },
        .runs_jobs = true,
    };
    return load_sources(&sources, previous);
}

struct config *load_ini(const char *text) {
    scratch_write("jobs.d/a.ini", "%s", text);
    return load_jobs(NULL);
}

struct config *load_crontab(const char *path, bool is_system, const struct config *previous) {
    struct config_sources sources = {
        .settings_file = "hbcron.conf",
        .crontabs = { (char *[]){ textf("%s", path) }, 1 },
        .system_crontabs = is_system,
    };
    return load_sources(&sources, previous);
}

char *problems_of(const struct config *config) {
    struct buffer text = { 0 };
    for (size_t i = 0; i < config->problem_count; i++)
        buffer_printf(&text, "%s %s\n", config->problems[i].is_error ? "error" : "warning",
                      (char *) keep(problem_format(&config->problems[i])));
    return keep(buffer_take(&text));
}

char *names_of(const struct config *config) {
    struct buffer text = { 0 };
    for (size_t i = 0; i < config->job_count; i++)
        buffer_printf(&text, "%s%s", i > 0 ? " " : "", config->jobs[i]->name);
    return keep(buffer_take(&text));
}

static void add_joined(struct buffer *text, const struct strings *strings) {
    for (size_t i = 0; i < strings->count; i++)
        buffer_printf(text, "%s%s", i > 0 ? " " : "", strings->items[i]);
}

char *faulty_of(const struct config *config) {
    struct buffer text = { 0 };
    add_joined(&text, &config->faulty_jobs);
    return keep(buffer_take(&text));
}

char *definitions_of(const struct config *config) {
    struct buffer text = { 0 };
    for (size_t i = 0; i < config->job_count; i++) {
        const struct job *job = config->jobs[i];
        json_t *object = config_job_to_json(config, i);
        json_object_del(object, "file");
        json_object_del(object, "line");
        json_add_line(&text, object);
        json_decref(object);
        buffer_printf(&text, "%s\n", job_step(job, 0));
        add_joined(&text, &job->options->env);
        add_joined(&text, &job->options->heartbeats);
    }
    return keep(buffer_take(&text));
}

char *shown(const struct config *config, const char *key) {
    ck_assert_msg(config->job_count > 0, "no job: %s", problems_of(config));
    json_t *object = config_job_to_json(config, 0);
    char *text = keep(json_dumps(json_object_get(object, key), JSON_ENCODE_ANY | JSON_COMPACT));
    json_decref(object);
    for (char *at = text; (at = strchr(at, '"'));)
        *at = '\'';
    return text;
}

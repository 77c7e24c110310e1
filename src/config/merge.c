#include "config/merge.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static int compare_definitions(const void *a, const void *b) {
    return strcmp(((const struct definition *) a)->name, ((const struct definition *) b)->name);
}

static void make_faulty(struct definition *definition) {
    if (definition->job)
        definition->name = xstrdup(definition->name);
    job_unref(TAKE(definition->job));
}

static const char *path_of(const struct load *load, const struct definition *definition) {
    return load->files.keys.data + definition->origin.file_at;
}

static void enter_file_of(struct load *load, const struct definition *definition) {
    if (load->file_at != definition->origin.file_at)
        load_enter(load, path_of(load, definition));
}

/* Nobody can tell which of the two is meant, so the name is faulty. Leaves one of each name. */
static void refuse_duplicates(struct load *load) {
    size_t count = MIN(load->definition_count, 1);
    for (size_t i = 1; i < load->definition_count; i++) {
        struct definition *each = &load->definitions[i], *first = &load->definitions[count - 1];
        if (strcmp(first->name, each->name) != 0) {
            load->definitions[count++] = *each;
            continue;
        }
        enter_file_of(load, each);
        load_error(load, each->origin.line, "job '%s' is already defined at %s:%u", each->name,
                   path_of(load, first), first->origin.line);
        make_faulty(first);
        make_faulty(each);
        free(each->name);
    }
    load->definition_count = count;
}

static bool had_error(struct load *load, const char *path) {
    CLEANUP(freep) char *copy = xstrdup(path);
    if (memo_at(&load->files, copy)->value)
        return true;
    char *slash = strrchr(copy, '/');
    if (slash)
        *slash = '\0';
    return slash && memo_at(&load->files, copy)->value;
}

static const char *previous_path(const struct load *load, size_t number) {
    const struct config_memory *memory = load->previous->memory;
    return memory->paths + memory->origins[number].file_at;
}

static void add_job(struct load *load, struct job *job, struct origin origin) {
    struct config *config = load->config;
    config->memory->origins[config->job_count] = origin;
    config->jobs[config->job_count++] = job;
}

static struct origin previous_origin(struct load *load, size_t number) {
    return (struct origin){ (uint32_t) memo_at(&load->files, previous_path(load, number))->key_at,
                            load->previous->memory->origins[number].line };
}

/* A job that no file has now may only be hidden by an error. */
static void keep_if_hidden(struct load *load, size_t number) {
    if (load->errors_seen == 0 || !had_error(load, previous_path(load, number)))
        return;
    struct job *job = load->previous->jobs[number];
    add_job(load, job_ref(job), previous_origin(load, number));
    strings_add(&load->config->faulty_jobs, xstrdup(job->name));
}

/* Marks the job's command, and its program with its schedule, or asks whether one is marked. */
static bool mark_traits(struct memo *traits, const char *path, const struct job *job, bool mark) {
    const char *hash = strrchr(job->name, '-');
    char *keys[] = {
        xasprintf("%s\n%s", path, job_step(job, 0)),
        xasprintf("%s\n%.*s\n%s", path, hash ? (int) (hash - job->name) : 0, job->name,
                  schedule_text(job->schedule)),
    };
    bool is_marked = false;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct memo_slot *slot = memo_at(traits, keys[i]);
        slot->uses += mark;
        is_marked = is_marked || slot->uses > 0;
        free(keys[i]);
    }
    return is_marked;
}

static bool is_defined(const struct load *load, struct job *job) {
    const struct definition wanted = { .name = job->name };
    return bsearch(&wanted, load->definitions, load->definition_count, sizeof wanted,
                   compare_definitions);
}

/* An edit renames a crontab's job. While an error keeps the old one, both would run. */
static void hold_back_edits(struct load *load) {
    const struct config *previous = load->previous;
    struct memo traits = { 0 };
    for (size_t i = 0; i < previous->job_count; i++)
        if (!is_defined(load, previous->jobs[i]) && had_error(load, previous_path(load, i)))
            (void) mark_traits(&traits, previous_path(load, i), previous->jobs[i], true);
    for (size_t i = 0; traits.count > 0 && i < load->definition_count; i++) {
        struct definition *each = &load->definitions[i];
        if (!each->job || !each->is_named_by_content || config_find_job(previous, each->name) ||
            !mark_traits(&traits, path_of(load, each), each->job, false))
            continue;
        enter_file_of(load, each);
        load_error(load, each->origin.line,
                   "this line runs in its earlier form until the file's other errors are mended");
        make_faulty(each);
    }
    memo_clear(&traits, NULL);
}

/* Both lists are sorted by name. */
static void walk(struct load *load, size_t old_count) {
    struct job *const *old = old_count > 0 ? load->previous->jobs : NULL;
    size_t next = 0;
    for (size_t i = 0; i < load->definition_count; i++) {
        const struct definition *each = &load->definitions[i];
        int order = 1;
        while (next < old_count && (order = strcmp(old[next]->name, each->name)) < 0)
            keep_if_hidden(load, next++);
        if (each->job)
            add_job(load, each->job, each->origin);
        else
            strings_add(&load->config->faulty_jobs, each->name);
        if (!each->job && order == 0)
            add_job(load, job_ref(old[next]), each->origin);
        next += order == 0;
    }
    while (next < old_count)
        keep_if_hidden(load, next++);
}

void merge_definitions(struct load *load) {
    if (load->definition_count > 0)
        qsort(load->definitions, load->definition_count, sizeof *load->definitions,
              compare_definitions);
    refuse_duplicates(load);
    if (load->previous && load->errors_seen > 0 && load->definition_count > 0)
        hold_back_edits(load);

    struct config *config = load->config;
    struct config_memory *memory = config->memory;
    size_t old_count = load->previous ? load->previous->job_count : 0;
    size_t most = load->definition_count + (load->errors_seen > 0 ? old_count : 0);
    config->jobs = xreallocarray(NULL, most, sizeof *config->jobs);
    memory->origins = xreallocarray(NULL, most, sizeof *memory->origins);
    walk(load, old_count);
    memory->paths = xmemdup(load->files.keys.data, load->files.keys.size);
}

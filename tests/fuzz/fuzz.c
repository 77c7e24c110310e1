#include "fuzz/fuzz.h"

#include "base/clock.h"
#include "config/inspect.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(UNUSED int *argc, UNUSED char ***argv) {
    json_setup();
    (void) fuzz_write("hbcron.conf", "", 0);
    if (fuzz_setup)
        fuzz_setup();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(freep) char *text = xcalloc(size + 1, 1);
    memcpy(text, data, size);
    fuzz_one(text, size);
    return 0;
}

void fuzz_fail(const char *condition, const char *file, int line) {
    (void) fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

void fuzz_require_same(const char *a, const char *b, const char *file, int line) {
    if (strcmp(a, b) != 0)
        fuzz_fail(xasprintf("\n<<%s>>\nis\n<<%s>>", a, b), file, line);
}

/* Truncating to nothing would make some file systems sync. */
const char *fuzz_write(const char *name, const char *bytes, size_t size) {
    CLEANUP(closep) int fd = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(fd >= 0 && write_all(fd, bytes, size) == 0 && ftruncate(fd, (off_t) size) == 0);
    return name;
}

char *fuzz_saved_on_windows(const char *text) {
    struct buffer saved = { 0 };
    buffer_add_text(&saved, text_starts_with(text, BOM) ? "" : BOM);
    for (; *text != '\0'; text++) {
        if (*text == '\n')
            buffer_add_text(&saved, "\r");
        buffer_add(&saved, text, 1);
    }
    return buffer_take(&saved);
}

static void check_job(const struct config *config, const struct job *job) {
    REQUIRE(*job->name != '\0' && strlen(job->name) <= JOB_NAME_MAX && !strchr(job->name, '/'));
    REQUIRE(config_find_job(config, job->name) == job);
    REQUIRE(!strings_contain(&config->faulty_jobs, job->name));
    REQUIRE(job->schedule && job->options->zone && job->step_count > 0);
    REQUIRE(job->options->timeout_us > 0);
    for (uint32_t step = 0; step < job->step_count; step++)
        REQUIRE(*job_step(job, step) != '\0');
}

struct config *fuzz_load(const char *path, bool is_crontab, bool is_system) {
    CLEANUP(strings_free) struct strings paths = { 0 };
    strings_add(&paths, xstrdup(path));
    struct config_sources sources = { .settings_file = "hbcron.conf",
                                      .system_crontabs = is_system };
    *(is_crontab ? &sources.crontabs : &sources.job_paths) = paths;
    struct config *config = config_load(&sources, NULL);

    for (size_t i = 0; i < config->job_count; i++)
        check_job(config, config->jobs[i]);
    for (size_t i = 0; i < config->problem_count; i++)
        REQUIRE(*config->problems[i].message != '\0');
    /* Nothing fails silently. */
    REQUIRE(config->faulty_jobs.count == 0 || config->error_count > 0);
    REQUIRE(config->job_count > 0 || config->problem_count > 0);
    return config;
}

char *fuzz_definitions(const struct config *config) {
    struct buffer text = { 0 };
    for (size_t i = 0; i < config->job_count; i++) {
        const struct job *job = config->jobs[i];
        CLEANUP(json_decrefp) json_t *object = config_job_to_json(config, i);
        (void) json_object_del(object, "file");
        (void) json_object_del(object, "line");
        json_add_line(&text, object);
        for (uint32_t step = 0; step < job->step_count; step++)
            buffer_printf(&text, "%s\n", job_step(job, step));
        for (size_t k = 0; k < job->options->env.count; k++)
            buffer_printf(&text, "%s\n", job->options->env.items[k]);
    }
    return buffer_take(&text);
}

int64_t fuzz_next(const struct schedule *schedule, const struct zone *zone, int64_t after) {
    int64_t next, found;
    if (schedule_next(schedule, zone, after, &next) < 0)
        return NEVER;
    REQUIRE(next > after);
    REQUIRE(schedule_next(schedule, zone, next - 1, &found) == 0 && found == next);
    REQUIRE(schedule_next(schedule, zone, after + (next - after) / 2, &found) == 0 &&
            found == next);
    REQUIRE(schedule_previous(schedule, zone, after, next + 1, &found) == 0 && found == next);
    REQUIRE(schedule_previous(schedule, zone, after, next, &found) == -ENOENT);
    return next;
}

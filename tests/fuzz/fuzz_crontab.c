/* Running a crontab and running what `import` makes of it must be the same. */
#include "fuzz/fuzz.h"

static void require_jobs(const char *path, bool is_crontab, bool is_system, const char *wanted) {
    CLEANUP(config_freep) struct config *config = fuzz_load(path, is_crontab, is_system);
    CLEANUP(freep) char *jobs = fuzz_definitions(config);
    REQUIRE_SAME(jobs, wanted);
    REQUIRE(is_crontab || config->error_count == 0);
}

void fuzz_one(char *text, size_t size) {
    bool is_system = strstr(text, "root");
    const char *path = fuzz_write("table", text, size);
    CLEANUP(config_freep) struct config *config = fuzz_load(path, true, is_system);
    CLEANUP(freep) char *jobs = fuzz_definitions(config);

    CLEANUP(freep) char *ini = NULL;
    size_t ini_size;
    FILE *out = must(open_memstream(&ini, &ini_size));
    CLEANUP(config_freep) struct config *imported = config_import(path, is_system, NULL, out);
    REQUIRE(fclose(out) == 0);
    REQUIRE((imported->error_count > 0) == (config->error_count > 0));
    require_jobs(fuzz_write("imported.ini", ini, ini_size), false, false, jobs);

    if (strlen(text) < size || strchr(text, '\r'))
        return;
    CLEANUP(freep) char *saved = fuzz_saved_on_windows(text);
    require_jobs(fuzz_write(path, saved, strlen(saved)), true, is_system, jobs);
}

/* A job file or, if it has a [daemon], the settings. */
#include "fuzz/fuzz.h"

static struct config *load(const char *text, size_t size) {
    static const char job[] = "[a]\nschedule = @daily\ncommand = true\n";
    bool is_settings = strstr(text, "[daemon]");
    (void) fuzz_write("hbcron.conf", text, is_settings ? size : 0);
    (void) fuzz_write("a.ini", is_settings ? job : text, is_settings ? strlen(job) : size);
    return fuzz_load("a.ini", false, false);
}

void fuzz_one(char *text, size_t size) {
    CLEANUP(config_freep) struct config *config = load(text, size);
    CLEANUP(freep) char *jobs = fuzz_definitions(config);
    if (strlen(text) < size)
        REQUIRE(config->error_count > 0);
    if (strlen(text) < size || strchr(text, '\r'))
        return;

    CLEANUP(freep) char *saved = fuzz_saved_on_windows(text);
    CLEANUP(config_freep) struct config *twin = load(saved, strlen(saved));
    CLEANUP(freep) char *jobs_of_twin = fuzz_definitions(twin);
    REQUIRE_SAME(jobs_of_twin, jobs);
    REQUIRE(twin->problem_count == config->problem_count);
    for (size_t i = 0; i < config->problem_count; i++) {
        REQUIRE_SAME(twin->problems[i].message, config->problems[i].message);
        REQUIRE(twin->problems[i].line == config->problems[i].line);
    }
}

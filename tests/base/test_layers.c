/* A folder of src/ includes only its own headers, and those of folders of a lower level. */
#include "support/scratch.h"

#include <glob.h>
#include <string.h>

static const struct {
    const char *folder;
    int level;
} layers[] = {
    { "base", 0 },    { "schedule", 1 },  { "model", 2 },  { "scheduler", 3 },
    { "process", 3 }, { "heartbeat", 3 }, { "store", 3 },  { "cluster", 3 },
    { "config", 3 },  { "engine", 4 },    { "daemon", 5 }, { "cli", 6 },
};

/* The place in `layers` of the folder that `path` begins with, or -1. */
static int layer_of(const char *path) {
    size_t size = strcspn(path, "/\n");
    for (size_t i = 0; i < COUNT_OF(layers); i++)
        if (strlen(layers[i].folder) == size && strncmp(path, layers[i].folder, size) == 0)
            return (int) i;
    return -1;
}

static bool may_include(int layer, const char *line) {
    const char *name = line + strcspn(line, "\"<");
    int included = *name ? layer_of(name + 1) : -1;
    if (included < 0)
        return *name == '<';
    return !strstr(name, "..") &&
           (included == layer || layers[included].level < layers[layer].level);
}

static const struct {
    const char *folder, *line;
    bool allowed;
} examples[] = {
    { "store", "#include \"store/store.h\"", true },
    { "store", "#include \"base/log.h\"", true },
    { "store", "#include <sys/stat.h>", true },
    { "store", "#include \"config/config.h\"", false },
    { "schedule", "#include \"scheduler/scheduler.h\"", false },
    { "base", "#include <cli/cli.h>", false },
    { "base", "#include \"../cli/cli.h\"", false },
};

START_TEST(the_rule_can_fail) {
    ck_assert_int_eq(may_include(layer_of(examples[_i].folder), examples[_i].line),
                     examples[_i].allowed);
}
END_TEST

START_TEST(every_source_keeps_to_it) {
    CLEANUP(globfree) glob_t files = { 0 };
    ck_assert_int_eq(glob(SOURCE_ROOT "/src/*/*.[ch]", 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const char *path = files.gl_pathv[i] + strlen(SOURCE_ROOT "/src/");
        int layer = layer_of(path);
        ck_assert_msg(layer >= 0, "the folder of %s has no level", path);
        char *text = scratch_read(files.gl_pathv[i]);
        for (const char *line; (line = strsep(&text, "\n"));)
            if (strncmp(line, "#include", strlen("#include")) == 0)
                ck_assert_msg(may_include(layer, line), "%s: %s", path, line);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("layers");
    TCase *tcase = tcase_create("layers");
    ADD_TABLE_TEST(tcase, the_rule_can_fail, examples);
    tcase_add_test(tcase, every_source_keeps_to_it);
    suite_add_tcase(suite, tcase);
    return suite;
}

#include "process/environment.h"

#include "base/index.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RUN_ID "HBCRON_RUN_ID"
#define ROLE "HBCRON_ROLE"

static const char *const service_variables[] = {
    "FDSTORE",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "LISTEN_FDNAMES",
    "LISTEN_FDS",
    "LISTEN_PID",
    "LISTEN_PIDFDID",
    "MAINPID",
    "MANAGERPID",
    "MEMORY_PRESSURE_WATCH",
    "MEMORY_PRESSURE_WRITE",
    "NOTIFY_SOCKET",
    "SYSTEMD_EXEC_PID",
    "WATCHDOG_PID",
    "WATCHDOG_USEC",
};

/* Outside systemd, such plain names are somebody else's. */
static const char *const unit_directories[] = {
    "CACHE_DIRECTORY", "CONFIGURATION_DIRECTORY", "CREDENTIALS_DIRECTORY",
    "LOGS_DIRECTORY",  "RUNTIME_DIRECTORY",       "STATE_DIRECTORY",
};

static const char *value_if_named(const char *variable, const char *name) {
    size_t size = strlen(name);
    return strncmp(variable, name, size) == 0 && variable[size] == '=' ? variable + size + 1 : NULL;
}

const char *environment_get(const struct strings *variables, const char *name) {
    const char *value = NULL;
    for (size_t i = variables->count; !value && i-- > 0;)
        value = value_if_named(variables->items[i], name);
    return value;
}

void environment_remove(struct strings *variables, const char *name) {
    size_t kept = 0;
    for (size_t i = 0; i < variables->count; i++) {
        char *variable = TAKE(variables->items[i]);
        if (value_if_named(variable, name))
            free(variable);
        else
            variables->items[kept++] = variable;
    }
    variables->count = kept;
}

struct strings environment_inherit(void) {
    struct strings variables = { 0 };
    for (char **variable = environ; variable && *variable; variable++)
        if (!text_starts_with(*variable, "HBCRON_"))
            strings_add(&variables, xstrdup(*variable));
    if (getenv("INVOCATION_ID"))
        for (size_t i = 0; i < COUNT_OF(unit_directories); i++)
            environment_remove(&variables, unit_directories[i]);
    for (size_t i = 0; i < COUNT_OF(service_variables); i++)
        environment_remove(&variables, service_variables[i]);
    return variables;
}

static int compare_names(const void *a, const void *b) {
    const unsigned char *left = a, *right = b;
    for (; *left == *right && *left != '=' && *left != '\0'; left++)
        right++;
    return *left - *right;
}

static char **pack(char *const *variables, size_t count) {
    size_t list_size = (count + 1) * sizeof *variables, size = list_size;
    for (size_t i = 0; i < count; i++)
        size += strlen(variables[i]) + 1;
    char **block = xmalloc(size), *text = (char *) block + list_size;
    for (size_t i = 0; i < count; i++) {
        block[i] = text;
        text = stpcpy(text, variables[i]) + 1;
    }
    block[count] = NULL;
    return block;
}

struct strings environment_merge(const struct strings *const *layers, size_t count) {
    size_t most = 0, kept = 0;
    for (size_t i = 0; i < count; i++)
        most += layers[i] ? layers[i]->count : 0;
    CLEANUP(freep) char **winners = xcalloc(most, sizeof *winners);
    struct index seen = { .compare = compare_names };
    for (size_t i = count; i-- > 0;)
        for (size_t j = layers[i] ? layers[i]->count : 0; j-- > 0;) {
            char *variable = layers[i]->items[j];
            /* The first layer is the long one, and overrides nothing: it need not be indexed. */
            if (i == 0 ? !index_find(&seen, variable) : index_add(&seen, variable) == variable)
                winners[kept++] = variable;
        }
    index_clear(&seen, NULL);
    return (struct strings){ .items = pack(winners, kept), .count = kept };
}

struct strings environment_marks(const struct child_tag *tag) {
    struct strings marks = { 0 };
    strings_add(&marks,
                xasprintf(RUN_ID "=" SD_ID128_UUID_FORMAT_STR, SD_ID128_FORMAT_VAL(tag->run_id)));
    if (child_role_names[tag->role])
        strings_add(&marks, xasprintf(ROLE "=%s", child_role_names[tag->role]));
    return marks;
}

static const char *block_get(const struct buffer *block, const char *name) {
    const char *value = NULL;
    for (size_t at = 0; !value && at < block->size; at += strlen(block->data + at) + 1)
        value = value_if_named(block->data + at, name);
    return value;
}

bool environment_read_marks(const struct buffer *block, struct child_tag *ret) {
    const char *id = block_get(block, RUN_ID), *role_name = block_get(block, ROLE);
    if (!id || sd_id128_from_string(id, &ret->run_id) < 0)
        return false;
    int role =
        role_name ? text_lookup(role_name, child_role_names, COUNT_OF(child_role_names)) : -1;
    ret->role = role < 0 ? CHILD_STEP : (enum child_role) role;
    return true;
}

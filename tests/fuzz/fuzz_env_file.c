#include "fuzz/fuzz.h"

#include "process/env_file.h"

/* The variables as a careful person would write them for a shell; NULL for a faulty file. */
static char *rewritten(const char *text, size_t size) {
    CLEANUP(strings_free) struct strings variables = { 0 };
    struct cause cause = { "" };
    if (env_file_parse(text, size, &variables, &cause) < 0) {
        REQUIRE(variables.count == 0 && cause.text[0] != '\0' && !strstr(cause.text, "SECRET"));
        return NULL;
    }
    struct buffer out = { 0 };
    for (size_t i = 0; i < variables.count; i++) {
        const char *name = variables.items[i], *equals = strchr(name, '=');
        REQUIRE(equals && equals > name && !strchr(name, '\r'));
        buffer_printf(&out, "export %.*s='", (int) (equals - name), name);
        for (const char *at = equals + 1; *at != '\0'; at++)
            buffer_printf(&out, *at == '\'' ? "'\\%c'" : "%c", *at);
        buffer_add_text(&out, "'\n");
    }
    return buffer_take(&out);
}

void fuzz_one(char *text, size_t size) {
    CLEANUP(freep) char *clean = rewritten(text, size);
    if (!clean)
        return;
    CLEANUP(freep) char *again = rewritten(clean, strlen(clean));
    REQUIRE(again);
    REQUIRE_SAME(again, clean);
    if (strchr(text, '\r'))
        return;
    CLEANUP(freep) char *saved = fuzz_saved_on_windows(text);
    CLEANUP(freep) char *of_saved = rewritten(saved, strlen(saved));
    REQUIRE(of_saved);
    REQUIRE_SAME(of_saved, clean);
}

#include "support/suite.h"

#include <stdio.h>
#include <string.h>

const char *test_name(void) {
    return tcase_name() ? tcase_name() : "a test with a fixture";
}

void note_skipped(const char *needs) {
    printf("skipped %s: it needs %s\n", test_name(), needs);
}

void *keep(void *allocated) {
    static void **kept;
    static size_t count;
    *APPEND(kept, count) = allocated;
    return allocated;
}

char *textf(const char *format, ...) {
    FORMATTED(text, format);
    return text;
}

void assert_contains(const char *text, const char *part, int wanted, const char *file, int line) {
    _mark_point(file, line);
    if (!text || (strstr(text, part) != NULL) != wanted)
        _ck_assert_failed(file, line, "", /* Check refuses a message past 4 KiB */
                          "\"%.300s\" is %s in:\n%.3000s", part, wanted ? "not" : "unwanted",
                          text ? text : "(null)");
}

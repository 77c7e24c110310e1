/* Each fuzz_NAME.c is a libFuzzer program: it defines fuzz_one, which checks what must hold for
 * every input. seeds/NAME.txt has its first inputs, with a line of "%%" between them. */
#pragma once

#include "config/config.h"

#include <string.h>

#define BOM "\xef\xbb\xbf"

/* `text` is `size` bytes and then a NUL, and may be changed. */
void fuzz_one(char *text, size_t size);
/* Optional. It runs once, before libFuzzer starts its thread. */
void fuzz_setup(void) __attribute__((weak));

#define REQUIRE(condition) ((condition) ? (void) 0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);
/* Shows both if they differ. */
#define REQUIRE_SAME(a, b) fuzz_require_same(a, b, __FILE__, __LINE__)
void fuzz_require_same(const char *a, const char *b, const char *file, int line);

/* Writes a file in the working directory, which is a new folder, and yields its name. */
const char *fuzz_write(const char *name, const char *bytes, size_t size);

/* `text` as an editor on Windows would save it. The caller frees it. */
char *fuzz_saved_on_windows(const char *text);

/* Loads one job file or crontab, and checks what holds for every configuration. */
struct config *fuzz_load(const char *path, bool is_crontab, bool is_system);
/* All that defines the jobs but their places. The caller frees it. */
char *fuzz_definitions(const struct config *config);

/* Yields the next instant after checking it against its neighbours; NEVER if there is none. */
int64_t fuzz_next(const struct schedule *schedule, const struct zone *zone, int64_t after);

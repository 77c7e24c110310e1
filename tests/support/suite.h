/* Each test program defines test_suite; main runs it. Every test is a process of its own, and
 * whatever it starts ends with the program at the latest. */
#pragma once

#include "base/memory.h"

#include <check.h>
#include <unistd.h>

Suite *test_suite(void);

/* Adds a test that runs once for each row of `rows`, with the row's number in _i. */
#define ADD_TABLE_TEST(tcase, test, rows) tcase_add_loop_test(tcase, test, 0, (int) COUNT_OF(rows))

/* Leaves the test, saying so, unless the machine has what it `needs`. */
#define SKIP_UNLESS(condition, needs)                                                              \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            note_skipped(needs);                                                                   \
            return;                                                                                \
        }                                                                                          \
    } while (0)
#define SKIP_UNLESS_ROOT() SKIP_UNLESS(geteuid() == 0, "root")
void note_skipped(const char *needs);

/* The running test's. Check has none yet while a fixture runs. */
const char *test_name(void);

/* Yields `allocated`, which the test then need not free. */
void *keep(void *allocated);
/* Formatted text that need not be freed. */
char *textf(const char *format, ...) PRINTF_LIKE(1, 2);

/* Declares `name` as the kept text of a variadic function's `format`. */
#define FORMATTED(name, format)                                                                    \
    va_list name##_arguments;                                                                      \
    va_start(name##_arguments, format);                                                            \
    char *name = keep(xvasprintf(format, name##_arguments)); /* NOLINT(*-macro-parentheses) */     \
    va_end(name##_arguments)

#define ASSERT_CONTAINS(text, part) assert_contains(text, part, 1, __FILE__, __LINE__)
#define ASSERT_LACKS(text, part) assert_contains(text, part, 0, __FILE__, __LINE__)
void assert_contains(const char *text, const char *part, int wanted, const char *file, int line);

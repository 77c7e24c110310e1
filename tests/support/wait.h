/* Waiting for something to happen. The deadline is long enough for a very busy machine, so
 * reaching it fails the test. */
#pragma once

#include "base/clock.h"
#include "support/scratch.h"

#define PATIENCE_US (30 * SECOND_US)

#define WAIT_UNTIL(condition) WAIT_FOR(condition, "%s", #condition)
/* The rest is a format and its arguments, which say what was awaited. */
#define WAIT_FOR(condition, ...)                                                                   \
    for (int64_t waiting_since_us = clock_steady_us(); !(condition);)                              \
    ck_assert_msg(wait_a_little(waiting_since_us), "waited in vain for " __VA_ARGS__)

/* For many of a kind: each that comes renews the patience. */
#define WAIT_FOR_COUNT(count, wanted, ...)                                                         \
    for (size_t counted; (counted = (count)) < (wanted);)                                          \
    WAIT_FOR((count) != counted, __VA_ARGS__)

/* False once patience is at an end. */
bool wait_a_little(int64_t since_us);

void wait_for_file(const char *name);
/* Waits for at least `count` whole lines, and yields the file's text. */
char *wait_for_lines(const char *name, size_t count);
/* Waits for a file that a job wrote with `echo $$ > name`. */
pid_t wait_for_pid(const char *name);

/* A zombie counts as gone. */
bool pid_is_gone(pid_t pid);

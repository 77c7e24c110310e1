/* A folder for each test. The first use of anything here makes it the working directory, which
 * the daemon and its own user's jobs inherit: so paths may be relative. It starts out with
 *
 *   hbcron.conf   empty
 *   jobs.d/       empty
 *   out/          which anyone can write, for jobs that run as another user
 *
 * When a test fails, the end of each *.log there is shown. KEEP_SCRATCH=1 keeps the folders.
 * No text that comes from here needs freeing. */
#pragma once

#include "support/suite.h"

#include <stdbool.h>

/* The folder's absolute path, and that of a name in it. */
const char *scratch(void);
char *scratch_path(const char *name);

/* Replaces the file in one step, making its folders as needed. */
void scratch_write(const char *name, const char *format, ...) PRINTF_LIKE(2, 3);
void scratch_write_bytes(const char *name, const void *bytes, size_t size);
/* Fails the test if there is no such file. */
char *scratch_read(const char *name);
bool scratch_has(const char *name);
/* Whole lines only; 0 for a missing file. */
size_t scratch_count_lines(const char *name);

/* For main. */
void scratch_setup(void);
void scratch_teardown(bool failed);

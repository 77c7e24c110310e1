/* Running the real binary, or anything else, in the scratch folder.
 *
 * An hbcron line is split as a shell would, with nothing expanded; leading NAME=value words go to
 * the environment. After a command's name come --config, --jobs and --state-dir with the scratch
 * folder's hbcron.conf, jobs.d and state, each unless the line has it (--crontab counts as --jobs).
 *
 *   struct ran ran = hbcron("TZ=UTC next '%s' --json", "@daily");
 *   ASSERT_STATUS(ran, 0);
 */
#pragma once

#include "base/json.h"
#include "support/wait.h"

/* Nothing in it needs freeing. */
struct ran {
    int status; /* the exit code, or 128 plus the signal */
    const char *out, *err;
    json_t *json; /* `out`, if that is one document; else NULL */
};

/* A command in the background. Its standard input is /dev/null. */
struct started {
    pid_t pid;
    const char *out_file, *err_file;
    bool ended;
    int status; /* once it has ended */
};

struct ran hbcron(const char *format, ...) PRINTF_LIKE(1, 2);
/* Through sh -c. $HBCRON is the binary, which gets no flags by itself here. */
struct ran shell(const char *format, ...) PRINTF_LIKE(1, 2);

/* For seconds of processor time, which a crowded machine is slow to give: the deadline is the
 * test's own timeout. */
struct ran shell_at_length(const char *format, ...) PRINTF_LIKE(1, 2);

struct started *hbcron_start(const char *format, ...) PRINTF_LIKE(1, 2);
struct started *shell_start(const char *format, ...) PRINTF_LIKE(1, 2);
bool started_has_ended(struct started *started);
void started_signal(struct started *started, int number);
/* Waits for the end. A sanitizer's report fails the test. */
struct ran started_finish(struct started *started);

#define ASSERT_STATUS(ran, wanted) assert_status(ran, wanted, __FILE__, __LINE__)
void assert_status(struct ran ran, int wanted, const char *file, int line);

/* A loopback port that no other test gets. Whoever binds it needs SO_REUSEADDR. */
int free_port(void);

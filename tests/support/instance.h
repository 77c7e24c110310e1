/* The real daemon, on the scratch folder, watched through its JSON log.
 *
 *   scratch_write("jobs.d/tick.ini", "[tick]\nschedule = @every 1s\ncommand = echo >> ticks\n");
 *   struct instance *daemon = instance_start("TZ=UTC daemon --shutdown-timeout 1s");
 *   instance_wait(daemon, 2, "event=run.finished job=tick result=success");
 *   ck_assert_uint_ge(scratch_count_lines("ticks"), 2);
 *   instance_stop(daemon);
 *
 * A pattern is words, quoted as for a shell, that must all hold: `field=value` (numbers too),
 * `field~part`, or just `field`. Each instance has a log of its own. Nothing needs freeing. */
#pragma once

#include "support/command.h"

#include <signal.h>

struct instance {
    struct started *process;
    pid_t pid;
    json_t *log; /* the entries read so far */
    off_t log_offset;
};

/* Takes a line as `hbcron` does, such as "daemon", and waits for daemon.started. */
struct instance *instance_start(const char *format, ...) PRINTF_LIKE(1, 2);
/* Watches a daemon from hbcron_start or shell_start("exec ..."), and waits for nothing. */
struct instance *instance_watch(struct started *process);

/* Waits for the nth entry that matches, counting from 1. Fails at once if the daemon has ended. */
json_t *instance_wait(struct instance *instance, size_t nth, const char *pattern, ...)
    PRINTF_LIKE(3, 4);
/* An array of the entries that match so far, and their number. */
json_t *instance_entries(struct instance *instance, const char *pattern, ...) PRINTF_LIKE(2, 3);
size_t instance_count(struct instance *instance, const char *pattern, ...) PRINTF_LIKE(2, 3);

void instance_signal(struct instance *instance, int number);
/* Waits for the daemon to end, which it must do with status 0. */
void instance_finish(struct instance *instance);
/* SIGTERM, then instance_finish. */
void instance_stop(struct instance *instance);
/* SIGKILL, and waits. Its jobs live on. */
void instance_kill(struct instance *instance);

/* Patterns fit any JSON object, such as a row of `history --json`. */
bool object_matches(const json_t *object, const char *pattern);
#define ASSERT_MATCHES(object, pattern)                                                            \
    ck_assert_msg(object_matches(object, pattern), "%s does not hold for %.3000s", pattern,        \
                  (char *) keep(json_dumps(object, JSON_ENCODE_ANY)))

/* One request to the daemon, and its replies. */
#pragma once

#include "cli/cli.h"
#include "process/process.h"

/* Gets each reply, the last included, and yields whether it wants more. */
typedef bool reply_handler(void *context, json_t *reply);

/* Yields a connection; -ECONNREFUSED, quietly, if there is no daemon and that may be so; or another
 * error after saying what to do. */
int remote_connect(const struct invocation *invocation, bool may_be_absent);

/* How many seconds the daemon has for each reply. */
enum patience {
    PATIENCE_ENDLESS = 0,
    PATIENCE_SHORT = 10, /* for what it answers from memory */
    PATIENCE_LONG = 60,  /* longer than an upgrade's check may take */
};

/* Takes `fd` and `request` over, shows any output that comes, and yields the exit status. */
int remote_ask(int fd, json_t *request, enum patience patience, reply_handler *handle,
               void *context);
/* Connects and asks. On success `*ret` is the last reply. */
int remote_call(const struct invocation *invocation, json_t *request, json_t **ret);

/* Shows a job's output: as it is, unless a terminal would take it for commands. */
void show_output(enum stream stream, const char *bytes, size_t size);

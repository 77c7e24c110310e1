/* One request to the daemon, and its replies. */
#pragma once

#include "cli/cli.h"

/* Gets each reply, the last included, and yields whether it wants more. */
typedef bool reply_handler(void *context, json_t *reply);

/* Yields a connection; -ECONNREFUSED, quietly, if there is no daemon and that may be so; or another
 * error after saying what to do. */
int remote_connect(const struct invocation *invocation, bool may_be_absent);

/* How many seconds the daemon has for each reply. */
enum patience {
    PATIENCE_ENDLESS = 0,
    PATIENCE_SHORT = 5, /* for what it answers from memory */
    PATIENCE_LONG = 60, /* longer than an upgrade's check may take */
};

/* Takes `fd` and `request` over, shows any output that comes, and yields the exit status. */
int remote_ask(int fd, json_t *request, enum patience patience, reply_handler *handle,
               void *context);
/* The same, but -ETIMEDOUT, quietly, if it does not answer. */
int remote_try(int fd, json_t *request, enum patience patience, reply_handler *handle,
               void *context);
/* Connects and asks. On success `*ret` is the last reply. */
int remote_call(const struct invocation *invocation, json_t *request, json_t **ret);

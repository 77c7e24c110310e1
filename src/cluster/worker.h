/* Database calls on a thread of their own, one at a time. Even libpq's asynchronous interface
 * blocks while it looks a name up. */
#pragma once

#include "base/cause.h"
#include "base/json.h"

#include <systemd/sd-event.h>

/* With what database_call yielded. */
typedef void worker_callback(void *context, int error, const json_t *reply,
                             const struct cause *cause);

struct worker_setup {
    sd_event *loop;
    const char *url, *function;
    int64_t timeout_us;
    worker_callback *on_reply;
    void *context;
};

struct worker;

int worker_new(const struct worker_setup *setup, struct worker **ret);
/* Does not wait for a call in flight: the process then ends without running its exit handlers. */
void worker_free(struct worker *worker);

bool worker_is_busy(const struct worker *worker);
/* Takes `argument` over. The worker must not be busy. */
void worker_call(struct worker *worker, json_t *argument);
/* Blocks until the callback has been made, or the steady time `until_us`. */
void worker_await(struct worker *worker, int64_t until_us);

/* A listening socket in the loop. */
#pragma once

#include "base/json.h"

#include <systemd/sd-event.h>

struct acceptor {
    int fd;
    void (*on_connection)(void *context, int fd); /* takes the descriptor over */
    void *context;
    sd_event_source *source, *pause;
};

/* With the first three members set. It must not move until it is closed, even after a failure. */
int acceptor_start(struct acceptor *acceptor, sd_event *loop);
void acceptor_close(struct acceptor *acceptor);

/* For an upgrade: {"fd": one that outlives the exec}, and the way back. */
json_t *descriptor_hand_over(int fd);
int descriptor_take_over(const json_t *handed);

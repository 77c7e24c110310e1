/* A daemon with little memory, and far more bytes than would fit in it. */
#pragma once

#include "daemon/peer.h"
#include "support/cap.h"

#define CAPPED_DAEMON(mib) CAPPED(mib) " daemon " PLACES " --jobs jobs.d --shutdown-timeout 0"

enum {
    FLOOD_BYTES = 160 * 1024 * 1024,
};

/* Starts it by a shell line, and waits for daemon.started. */
struct instance *start_by_shell(const char *line);
/* Gives it a new job, which it must run; then ends it. */
void assert_it_goes_on(struct instance *daemon);

/* Sends `opening`, then `filler` over and over. Yields whether the other end hung up before
 * FLOOD_BYTES had gone. */
bool flood_is_cut_off(int fd, const char *opening, const char *filler);

/* The pings that the running daemon has yet to deliver. */
int64_t outbox_depth(void);

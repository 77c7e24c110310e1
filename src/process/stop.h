/* Ends trees: TERM, a grace, then KILL. Nothing here calls back. */
#pragma once

#include "process/children.h"

/* Asking again can only hasten it. */
void stop_ask(struct processes *processes, struct child *child, int64_t grace_us);
/* Something has died, so a tree may be gone: brings the next look forward. */
void stops_look_soon(struct processes *processes);
/* Does what is due, timeouts included. A child whose tree is gone becomes CHILD_ENDED. */
void stops_advance(struct processes *processes);
/* When there is next something to do for this child, or NEVER. */
int64_t stop_next_us(const struct processes *processes, const struct child *child);

/* Signals, as events of the loop. */
#pragma once

#include "base/cause.h"

#include <systemd/sd-event.h>

/* Blocks HUP, INT and TERM, and ignores those that a closed pipe or a file size limit would kill
 * us with. Call it before any thread exists. */
void signals_block(void);
/* Makes a loop that calls `handler` for each of the three. Once set, `*ret` is the caller's even on
 * failure. */
int signals_new_loop(sd_event_signal_handler_t handler, void *context, sd_event **ret,
                     struct cause *cause);

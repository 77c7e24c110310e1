/* Signals, as events of the loop. */
#pragma once

#include <systemd/sd-event.h>

/* Blocks HUP, INT and TERM, and ignores those that a closed pipe or a file size limit would kill
 * us with. Call it before any thread exists. */
void signals_block(void);
/* Calls `handler` for each of the three. */
int signals_watch(sd_event *loop, sd_event_signal_handler_t handler, void *context);

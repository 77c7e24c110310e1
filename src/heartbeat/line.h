/* Carries a URL's queue to its service: builds each request, and acts on each reply. */
#pragma once

#include "heartbeat/monitor.h"

int line_compare(const void *a, const void *b);
void line_join(struct monitor *monitor);
/* Hands back the monitor's pings, linked by `in_backlog`. */
void line_leave(struct monitor *monitor, struct pings *ret);
/* Takes over a ping that the outbox counts. */
void line_add(struct monitor *monitor, struct ping *ping);
/* Has the line look again at when it may send. */
void line_wake(struct line *line);
/* Says that the monitor's pings cannot go for now, so that they collapse. */
void line_hold(struct monitor *monitor);
/* Like pace_forgive and pace_hurry. */
void line_forgive(struct line *line);
void line_hurry(struct line *line);
void lines_release(struct monitors *all);

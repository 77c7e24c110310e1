/* A monitor on loopback, in threads of the driver, that counts the successes it is told of. */
#pragma once

#include "bench/bench.h"

/* Yields a URL, to which "/NAME" may be added. With `closes`, each reply ends its connection. */
char *monitor_start(bool tls, bool closes);
/* A `heartbeat` key, for every job, with such a URL. */
char *monitor_key(const char *url);

/* These hold for all monitors. One that is down answers 503. */
void monitor_set_down(bool is_down);
size_t monitor_successes(void);
void monitor_forget(void);

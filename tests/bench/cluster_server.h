/* A PostgreSQL in the section's folder, with its default settings, syncs included. */
#pragma once

#include "bench/bench.h"

/* Yields its URL, or NULL after saying why the section is left out. */
const char *server_start(void);
void server_stop(void);
/* Drops all that hosts have made. */
void server_empty(void);

/* The first value that the query selects. */
double server_number(const char *query);
/* Of the processes that it has now. */
double server_cpu_ms(void);

/* The test's own PostgreSQL, on loopback. It ends with the test. Nothing needs freeing. */
#pragma once

#include "support/command.h"

#define PASSWORD "s3cr3t-w0rd"

#define SKIP_UNLESS_POSTGRES()                                                                     \
    SKIP_UNLESS(postgres_is_usable(), "PostgreSQL's server, and a build with the cluster")
bool postgres_is_usable(void);

/* Starts it, or starts it again, and waits until it answers. Yields its port. */
int postgres_start(void);
/* SIGINT is a clean shutdown, and SIGQUIT a crash. */
void postgres_stop(int signal_number);
/* For the server on that port, or whatever stands before it. */
char *postgres_url(int port, const char *password);

/* What psql prints: a line for each row, with spaces between values and no final newline. */
char *sql(const char *format, ...) PRINTF_LIKE(1, 2);
int64_t sql_number(const char *format, ...) PRINTF_LIKE(1, 2);
/* In the background. SIGINT cancels it. */
struct started *sql_later(const char *statements);

bool pgbouncer_is_usable(void);
/* In transaction mode, with two connections to the server. Yields its port. */
int pgbouncer_start(void);

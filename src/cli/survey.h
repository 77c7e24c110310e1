/* The status document: from the daemon, or else from the files and the ledger. */
#pragma once

#include "cli/cli.h"

/* For all jobs if `name` is NULL. Yields the exit status, after saying what went wrong. `*ret` is
 * the caller's even then. */
int survey(const struct invocation *invocation, const char *name, json_t **ret);

/* The one table of keys. Parsing, [defaults], sharing, suggestions, `check --json`, the daemon's
 * flags and the test of the manual all read it. */
#pragma once

#include "config/values.h"

/* These make the job itself. They have no type, and come first. */
enum {
    KEY_SCHEDULE,
    KEY_COMMAND,
    KEY_STEP,
    KEY_FIRST_OPTION,
};

struct key_table {
    const struct key *keys;
    size_t count;
};
extern const struct key_table job_keys;    /* offsets are into struct job_options */
extern const struct key_table daemon_keys; /* into struct settings */

/* Ignores case. NULL if there is none. */
const struct key *key_find(const struct key_table *table, const char *name);
/* For sets of a table's keys. */
uint64_t key_bit(const struct key_table *table, const struct key *key);

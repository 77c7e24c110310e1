/* The SQL that makes the cluster's tables and functions. */
#pragma once

enum {
    SCHEMA_FORMAT = 1,
};

/* A script that brings any older format, or none, to ours. Hosts may run it at the same time. The
 * caller frees it. */
char *schema_script(void);

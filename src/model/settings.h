/* The [daemon] section, after flags have had their say. */
#pragma once

#include "base/log.h"
#include "model/job.h"

/* A string that is not set is NULL. */
struct settings {
    int64_t shutdown_timeout_us; /* or NEVER */
    uint32_t max_running;        /* 0: what the descriptor limit allows */
    enum log_format log_format;
    enum log_level log_level;
    char *listen_host, *listen_port; /* numeric, as getaddrinfo takes them */
    char *heartbeat;                 /* "auto", or a URL with {node} still in it */
    int64_t heartbeat_interval_us;
    char *ca_file;
    char *healthchecks_url, *healthchecks_api_key;
    char *cluster; /* a PostgreSQL URL */
    int64_t cluster_lease_us;
    char *node_name; /* always set */
};

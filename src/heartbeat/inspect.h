/* What `status` and `check` say of a job's monitors. Never more of a URL than scheme and host. */
#pragma once

#include "heartbeat/monitor.h"

/* An element of heartbeat_job_status. */
json_t *inspect_monitor(const struct monitors *all, const struct job *job, size_t place);

/* Makes a child. */
#pragma once

#include "process/origin.h"
#include "process/process.h"

/* The child writes to `output_fds`, which stay the caller's. Yields its pid. A child that then
 * fails says why on `report_fd`; a failure to make one is in `cause`. */
pid_t launch(const struct origin *origin, const struct spawn_request *request,
             const int output_fds[2], int report_fd, struct cause *cause);

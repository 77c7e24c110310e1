/* Makes children. Each page that is written between two forks has to be copied, so all that can be
 * done for a batch is done before its first. */
#pragma once

#include "process/origin.h"
#include "process/process.h"

struct launch {
    int output_fds[2], input_fd; /* the child's ends, or -1 */
    struct plan *plan;           /* once it is prepared */

    int64_t boot_us, steady_us; /* just before its child was made */
    pid_t pid;                  /* 0 if none could be, for: */
    struct cause cause;
};

/* `request` must last until launches_make. A child that then fails says why on `report_fd`. */
void launch_prepare(struct launch *launch, const struct origin *origin,
                    const struct spawn_request *request, int report_fd);
/* Makes the child of each that is prepared, and releases what all of them hold. */
void launches_make(struct launch *launches, size_t count);

/* Says which system call failed, and why. */
#pragma once

#include "base/cause.h"

#include <errno.h>
#include <string.h>

/* Yields -errno. `subject` may be NULL, and is cut so that the reason fits in a run's detail. It
 * allocates nothing, so a vforked child may call it. */
static inline int call_failed(struct cause *cause, const char *call, const char *subject) {
    const int error = errno;
    (void) cause_set(cause, 0, "%s%s%.120s: %s", call, subject ? " " : "", subject ? subject : "",
                     strerrordesc_np(error));
    return error > 0 ? -error : -EIO;
}

/* Says which system call failed, and why. */
#pragma once

#include "base/cause.h"

#include <errno.h>
#include <string.h>

enum {
    SUBJECT_MAX_BYTES = 120,
};

/* Yields -errno. `subject` may be NULL, and is cut so that the reason fits in a run's detail. It
 * allocates nothing, so a vforked child may call it. */
static inline int call_failed(struct cause *cause, const char *call, const char *subject) {
    const int error = errno;
    (void) cause_set(cause, 0, "%s%s%.*s: %s", call, subject ? " " : "", SUBJECT_MAX_BYTES,
                     subject ? subject : "", strerrordesc_np(error));
    return error > 0 ? -error : -EIO;
}

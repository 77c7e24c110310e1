/* Fails system calls of the real binary, and of its children until they execute something else.
 * The kernel hands each call over through seccomp, so those that libraries make count too.
 *
 *   struct instance *daemon = saboteur_start("daemon");
 *   saboteur_plant((struct sabotage){ .error = EIO, .nth = 3 });
 *   ...
 *   const char *call = saboteur_clear();
 *
 * The daemon's log, sockets and event descriptors are spared. */
#pragma once

#include "support/instance.h"

struct sabotage {
    int error;  /* only calls that can fail so are counted */
    int nth;    /* the first to fail, from 1 */
    bool lasts; /* later calls of the same name fail too */
};

/* As instance_start, or NULL if the kernel lacks what it takes. A test may use it once. */
struct instance *saboteur_start(const char *line);
void saboteur_plant(struct sabotage sabotage);
/* Makes the next call of this SYS_ number hang, and any that come behind it. */
void saboteur_hold(long number);
bool saboteur_is_holding(void);
/* Ends either. Yields the name of the call that failed, or NULL if none did. */
const char *saboteur_clear(void);

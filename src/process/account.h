/* Whom a job runs as. Lookups can hang, so all this is for a forked child. */
#pragma once

#include "base/cause.h"
#include "model/job.h"

#include <sys/types.h>

struct account {
    uid_t uid;
    gid_t gid;
    bool is_ours;      /* the daemon's own user */
    char *name, *home; /* NULL without a passwd entry */
};

/* Either may be a name, a number or NULL. */
int account_find(const char *user, const char *group, struct account *ret, struct cause *cause);
/* For good: no privilege of the daemon's is left. */
int account_become(const struct account *account, struct cause *cause);
/* All that another user's job starts with. */
struct strings account_environment(const struct account *account, const struct strings *shell,
                                   const char *language);

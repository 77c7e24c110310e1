/* Whom a job runs as. Lookups can hang, so all this is for a forked child. */
#pragma once

#include "base/cause.h"
#include "model/job.h"

#include <limits.h>
#include <sys/types.h>

/* Flat, so that it can pass between processes. Most of it is never touched. */
struct account {
    uid_t uid;
    gid_t gid;
    bool is_ours;   /* the daemon's own user */
    bool has_entry; /* in passwd, and so a name and a home */
    char name[LOGIN_NAME_MAX], home[PATH_MAX];
    size_t group_count; /* 0 if it is ours */
    gid_t groups[NGROUPS_MAX];
};

/* Either may be a name, a number or NULL. */
int account_find(const char *user, const char *group, struct account *ret, struct cause *cause);
void account_copy(struct account *to, const struct account *from);
/* For good: no privilege of the daemon's is left. */
int account_become(const struct account *account, struct cause *cause);
/* All that another user's job starts with. */
struct strings account_environment(const struct account *account, const struct strings *shell,
                                   const char *language);

/* The accounts that the children of one batch have found, in memory that they share. A lookup loads
 * the name service's modules anew in each child, and is a third of the cost of its start. Nobody
 * waits for another's answer, so a lookup that hangs still holds up only its own child. */
#pragma once

#include "process/account.h"

struct roster;

/* For `count` children. NULL if there is no memory for it, which the calls below accept. */
struct roster *roster_new(size_t count);
/* Each process for itself. A child must do so while it is still the daemon's user. */
void roster_close(struct roster *roster);

/* As account_find. The names must date from before the first fork. */
int roster_find(struct roster *roster, const char *user, const char *group, struct account *ret,
                struct cause *cause);

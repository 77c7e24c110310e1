/* Which processes are whose. */
#pragma once

#include "process/children.h"

/* Renews the members of every child that is being stopped, from one look at /proc. Fails as
 * procfs_list does, and then changes nothing. -EAGAIN says that it may have missed one. */
int trees_survey(struct processes *processes);

/* Which processes are whose. */
#pragma once

#include "process/children.h"

/* Renews the members of every child that is being stopped, from one look at /proc. Fails as
 * procfs_list does, and then changes nothing. */
int trees_survey(struct processes *processes);

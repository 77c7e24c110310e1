/* A daemon whose wall clock differs from the machine's, and can be stepped while it runs. Its jobs
 * tell the true time.
 *
 *   instance_start("%s daemon", shift_variables("a", 5 * SECOND_US));
 *   shift_set("a", -HOUR_US);
 */
#pragma once

#include "support/command.h"

/* The NAME=value words that give a process the clock of this name. */
const char *shift_variables(const char *clock, int64_t shift_us);
/* The process notices a little later. */
void shift_set(const char *clock, int64_t shift_us);

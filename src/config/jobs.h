/* From a section to a job. */
#pragma once

#include "config/load.h"

/* NULL, after saying why, if the section is faulty. */
struct job *jobs_build(struct load *load, const struct section *section);
/* Builds the job, and adds its definition to the load whether it is faulty or not. */
bool jobs_define(struct load *load, const struct section *section);
/* Reports what is wrong with [defaults], and keeps the rest for the jobs. */
void jobs_set_defaults(struct load *load, const struct section *section);
/* Reports `auto` without an API key. */
void jobs_check_auto(struct load *load, const struct section *section);

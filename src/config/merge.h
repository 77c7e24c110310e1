/* From all files' definitions, and the previous load's jobs, to the jobs that are to run. */
#pragma once

#include "config/load.h"

/* Fills in the config's jobs and faulty jobs, and takes the definitions over. */
void merge_definitions(struct load *load);

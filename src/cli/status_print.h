/* The status document, for people. Times are shown in `zone`. */
#pragma once

#include "cli/ledger.h"

void print_overview(const json_t *document, const struct zone *zone);
/* For a document with one job. `runs` are its latest. */
void print_one_job(const json_t *document, const struct run_list *runs, const struct zone *zone);
/* An array from status_of_problems. */
void print_problems(const json_t *problems);

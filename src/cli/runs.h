/* Runs, as a table and as JSON. */
#pragma once

#include "cli/ledger.h"

/* A table no wider than the terminal, or 80 columns, with times in `zone`. */
void run_list_print(const struct run_list *list, const struct zone *zone, bool with_job);
/* The log's fields, with `state`, `started` and `finished`. */
json_t *run_to_json(const struct run_record *run);
enum colour result_colour(enum result result);

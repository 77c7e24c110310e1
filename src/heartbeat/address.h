/* Which of a job's monitors a ping is for, said without its URL and so that it survives an edit.
 * An address is these members of a JSON object, which may be a saved row:
 *
 *   tags      a hash of each URL that the job had; if missing, the ping is for all monitors
 *   monitor   the place of this one among them
 *   retired   true if the job has since lost it, so that no other takes its place */
#pragma once

#include "base/json.h"
#include "base/text.h"

json_t *address_new(const struct strings *urls, size_t place, bool is_retired);
/* Yields whether that changed the row. */
bool address_put(json_t *row, json_t *address);
bool address_is_for_all(const json_t *address);
/* The place among `urls` of the same URL, or else of the one that took its place; or -ENOENT. */
int address_find(const json_t *address, const struct strings *urls);

/* From an entry's text to a field: what is the same for every key. Faults are reported. */
#pragma once

#include "config/keys.h"

/* The entry's key; NULL if it is unknown, or in `seen` and may not repeat. Adds it to `seen`. */
const struct key *entry_key(struct load *load, const struct key_table *table,
                            const struct entry *entry, uint64_t *seen);
/* The value without quotes and comment, valid until the next call; NULL if it is faulty. */
const char *entry_text(struct load *load, const struct key *key, const struct entry *entry);
/* Parses the value into the key's field of `target`. */
void entry_apply(struct load *load, const struct key *key, const struct entry *entry, void *target);
/* Likewise for text that has no quotes or comment, such as a flag's. */
void key_apply(struct load *load, const struct key *key, const char *text, uint32_t line,
               void *target);

/* Keeps the variable from jobs. */
void note_secret_variable(struct load *load, const char *name);

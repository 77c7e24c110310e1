/* An ordered set on tsearch(3). It holds pointers to keys that live inside their owners: make the
 * key the first member, or look for the owner with INDEX_FIND_OWNER. */
#pragma once

#include <stddef.h>

struct index {
    int (*compare)(const void *, const void *);
    void *root;
    size_t count;
};

int compare_text(const void *a, const void *b);  /* keys are char arrays */
int compare_int(const void *a, const void *b);   /* int or pid_t */
int compare_id128(const void *a, const void *b); /* sd_id128_t */

/* Yields the key now in the set: `key`, unless an equal one was there before. Add a pointer
 * once only. */
void *index_add(struct index *index, void *key);
void *index_find(const struct index *index, const void *key);
/* The `type` whose `member` equals `key`, or NULL. */
#define INDEX_FIND_OWNER(index, key, type, member)                                                 \
    ((type *) index_find_owner(index, key, offsetof(type, member)))
void *index_find_owner(const struct index *index, const void *key, size_t offset);
void index_remove(struct index *index, const void *key);
/* In order. `visit` must not change the set. */
void index_each(const struct index *index, void (*visit)(void *key, void *context), void *context);
/* Empties the set. `release` may be NULL. */
void index_clear(struct index *index, void (*release)(void *key));

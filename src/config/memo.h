/* A hash table from text to a pointer. It lives in two blocks, however much it holds, so freeing it
 * leaves no small holes among the jobs that were made meanwhile. */
#pragma once

#include "base/text.h"

struct memo_slot {
    uint32_t hash; /* 0 while the slot is free */
    uint32_t uses; /* for the caller to count */
    size_t key_at; /* in `keys` */
    void *value;
};

struct memo {
    struct memo_slot *slots;
    size_t capacity, count;
    struct buffer keys;
};

/* The key's slot, with a NULL value if it is new. It is valid until the next call. */
struct memo_slot *memo_at(struct memo *memo, const char *key);
/* `release` is given each value that is not NULL, and may itself be NULL. */
void memo_clear(struct memo *memo, void (*release)(void *value));

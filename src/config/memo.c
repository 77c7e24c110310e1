#include "config/memo.h"

#include <stdlib.h>
#include <string.h>

static struct memo_slot *probe(const struct memo *memo, uint32_t hash, const char *key) {
    for (size_t at = hash;; at++) {
        struct memo_slot *slot = &memo->slots[at & (memo->capacity - 1)];
        if (slot->hash == 0 ||
            (slot->hash == hash && strcmp(memo->keys.data + slot->key_at, key) == 0))
            return slot;
    }
}

static void grow(struct memo *memo) {
    struct memo old = *memo;
    memo->capacity = old.capacity > 0 ? 2 * old.capacity : 16;
    memo->slots = xcalloc(memo->capacity, sizeof *memo->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].hash != 0)
            *probe(memo, old.slots[i].hash, old.keys.data + old.slots[i].key_at) = old.slots[i];
    free(old.slots);
}

struct memo_slot *memo_at(struct memo *memo, const char *key) {
    if (3 * memo->count >= 2 * memo->capacity)
        grow(memo);
    uint64_t wide = hash_text(HASH_START, key);
    uint32_t hash = (uint32_t) (wide ^ wide >> 32) | UINT32_C(1) << 31;
    struct memo_slot *slot = probe(memo, hash, key);
    if (slot->hash == 0) {
        *slot = (struct memo_slot){ .hash = hash, .key_at = memo->keys.size };
        buffer_add(&memo->keys, key, strlen(key) + 1);
        memo->count++;
    }
    return slot;
}

void memo_clear(struct memo *memo, void (*release)(void *value)) {
    for (size_t i = 0; release && i < memo->capacity; i++)
        if (memo->slots[i].value)
            release(memo->slots[i].value);
    free(memo->slots);
    buffer_free(&memo->keys);
    *memo = (struct memo){ 0 };
}

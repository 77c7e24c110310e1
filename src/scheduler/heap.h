/* A binary heap of deadlines that live inside their owners. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct deadline {
    int64_t at_us;
    uint32_t place; /* from 1; 0 while it is not in a heap */
    uint32_t order; /* of equal deadlines, the one set first comes first */
};

struct heap {
    struct deadline **deadlines;
    uint32_t count, capacity, next_order;
};

/* Adds or moves the deadline; NEVER removes it. */
void heap_set(struct heap *heap, struct deadline *deadline, int64_t at_us);
/* For a deadline that was copied to a new address. */
void heap_note_move(struct heap *heap, struct deadline *deadline);
/* NEVER if the heap is empty. */
int64_t heap_first_us(const struct heap *heap);
/* Removes the first deadline, if `now_us` has reached it. */
struct deadline *heap_take_due(struct heap *heap, int64_t now_us);
void heap_free(struct heap *heap);

#include "scheduler/heap.h"

#include "base/clock.h"
#include "base/memory.h"

#include <stdbool.h>
#include <stdlib.h>

static bool precedes(const struct deadline *a, const struct deadline *b) {
    return a->at_us != b->at_us ? a->at_us < b->at_us : (int32_t) (a->order - b->order) < 0;
}

static void put(struct heap *heap, uint32_t place, struct deadline *deadline) {
    heap->deadlines[place] = deadline;
    deadline->place = place;
}

/* Puts `deadline` where it belongs, starting from the vacant `place`. */
static void settle(struct heap *heap, uint32_t place, struct deadline *deadline) {
    struct deadline *const *all = heap->deadlines;
    for (; place > 1 && precedes(deadline, all[place / 2]); place /= 2)
        put(heap, place, all[place / 2]);
    for (uint32_t child; (child = 2 * place) <= heap->count; place = child) {
        if (child < heap->count && precedes(all[child + 1], all[child]))
            child++;
        if (!precedes(all[child], deadline))
            break;
        put(heap, place, all[child]);
    }
    put(heap, place, deadline);
}

static void remove_deadline(struct heap *heap, struct deadline *deadline) {
    struct deadline *last = heap->deadlines[heap->count--];
    if (last != deadline)
        settle(heap, deadline->place, last);
    deadline->place = 0;
}

void heap_set(struct heap *heap, struct deadline *deadline, int64_t at_us) {
    if (at_us == NEVER) {
        if (deadline->place > 0)
            remove_deadline(heap, deadline);
        return;
    }
    if (heap->count + 1 >= heap->capacity) {
        heap->capacity = 2 * heap->capacity + 16;
        heap->deadlines = xreallocarray(heap->deadlines, heap->capacity, sizeof *heap->deadlines);
    }
    deadline->at_us = at_us;
    deadline->order = heap->next_order++;
    settle(heap, deadline->place > 0 ? deadline->place : ++heap->count, deadline);
}

void heap_note_move(struct heap *heap, struct deadline *deadline) {
    if (deadline->place > 0)
        put(heap, deadline->place, deadline);
}

int64_t heap_first_us(const struct heap *heap) {
    return heap->count > 0 ? heap->deadlines[1]->at_us : NEVER;
}

struct deadline *heap_take_due(struct heap *heap, int64_t now_us) {
    if (heap->count == 0 || heap_first_us(heap) > now_us)
        return NULL;
    struct deadline *first = heap->deadlines[1];
    remove_deadline(heap, first);
    return first;
}

void heap_free(struct heap *heap) {
    free(heap->deadlines);
}

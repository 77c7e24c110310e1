#include "scheduler/sparse.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

struct named_number {
    int64_t number;
    char name[];
};

static struct named_number *find(const struct index *numbers, const char *name) {
    return INDEX_FIND_OWNER(numbers, name, struct named_number, name);
}

int64_t sparse_get(const struct index *numbers, const char *name) {
    const struct named_number *entry = find(numbers, name);
    return entry ? entry->number : 0;
}

void sparse_set(struct index *numbers, const char *name, int64_t number) {
    struct named_number *entry = find(numbers, name);
    if (number == 0) {
        index_remove(numbers, name);
        free(entry);
        return;
    }
    if (!entry) {
        entry = xmalloc(sizeof *entry + strlen(name) + 1);
        (void) index_add(numbers, memcpy(entry->name, name, strlen(name) + 1));
    }
    entry->number = number;
}

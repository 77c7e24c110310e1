#include "base/index.h"

#include "base/memory.h"

#include <search.h>
#include <string.h>
#include <systemd/sd-id128.h>

int compare_text(const void *a, const void *b) {
    return strcmp(a, b);
}

int compare_int(const void *a, const void *b) {
    const int *left = a, *right = b;
    return (*left > *right) - (*left < *right);
}

int compare_id128(const void *a, const void *b) {
    return memcmp(a, b, sizeof(sd_id128_t));
}

void *index_add(struct index *index, void *key) {
    void *const *node = must(tsearch(key, &index->root, index->compare));
    if (*node == key)
        index->count++;
    return *node;
}

void *index_find(const struct index *index, const void *key) {
    void *const *node = tfind(key, &index->root, index->compare);
    return node ? *node : NULL;
}

void *index_find_owner(const struct index *index, const void *key, size_t offset) {
    char *found = index_find(index, key);
    return found ? found - offset : NULL;
}

void index_remove(struct index *index, const void *key) {
    if (tdelete(key, &index->root, index->compare))
        index->count--;
}

struct walk {
    void (*visit)(void *key, void *context);
    void *context;
};

static void visit_node(const void *node, VISIT order, void *context) {
    const struct walk *walk = context;
    if (order == postorder || order == leaf)
        walk->visit(*(void *const *) node, walk->context);
}

void index_each(const struct index *index, void (*visit)(void *key, void *context), void *context) {
    twalk_r(index->root, visit_node, &(struct walk){ visit, context });
}

static void keep(UNUSED void *key) {
}

void index_clear(struct index *index, void (*release)(void *key)) {
    index->count = 0;
    tdestroy(TAKE(index->root), release ? release : keep);
}

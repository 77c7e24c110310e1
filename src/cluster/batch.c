#include "cluster/batch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    BATCH_WRITES = 50, /* a few milliseconds of the database's time, and of others' waiting */
};

static const char *const kind_names[] = {
    [WRITE_BEGIN] = "begin", [WRITE_CONTINUE] = "continue", [WRITE_ADOPT] = "adopt",
    [WRITE_JOIN] = "join",   [WRITE_RETIRE] = "retire",
};

void writes_add(struct writes *writes, struct write write) {
    *APPEND(writes->items, writes->count) = write;
    writes->is_sorted = false;
}

static int compare_writes(const void *a, const void *b) {
    const struct write *left = a, *right = b;
    int order = strcmp(left->job, right->job);
    return order != 0 ? order : (left->order > right->order) - (left->order < right->order);
}

/* The first write of the job that the batch begins with. The ends of the queue get as many turns as
 * its middle, or under lasting load their jobs would starve. */
static size_t find_start(const struct writes *queue, uint32_t spread) {
    size_t end = spread % (queue->count + BATCH_WRITES) + 1;
    end = MIN(end, queue->count);
    size_t start = end > BATCH_WRITES ? end - BATCH_WRITES : 0;
    while (start > 0 && strcmp(queue->items[start - 1].job, queue->items[start].job) == 0)
        start--;
    return start;
}

struct writes writes_take_batch(struct writes *queue, uint32_t spread) {
    if (queue->count == 0)
        return (struct writes){ 0 };
    if (!queue->is_sorted)
        qsort(queue->items, queue->count, sizeof *queue->items, compare_writes);
    queue->is_sorted = true;
    size_t start = find_start(queue, spread), count = MIN(BATCH_WRITES, queue->count - start);
    struct write *first = queue->items + start;
    struct writes batch = { .items = xmemdup(first, count * sizeof *first), .count = count };
    queue->count -= count;
    memmove(first, first + count, (queue->count - start) * sizeof *first);
    return batch;
}

struct writes writes_take_perishable(struct writes *queue) {
    struct writes taken = { 0 };
    size_t kept = 0;
    for (size_t i = 0; i < queue->count; i++)
        if (queue->items[i].is_perishable)
            writes_add(&taken, queue->items[i]);
        else
            queue->items[kept++] = queue->items[i];
    queue->count = kept;
    return taken;
}

bool writes_only_join(const struct writes *writes) {
    for (size_t i = 0; i < writes->count; i++)
        if (writes->items[i].kind != WRITE_JOIN)
            return false;
    return true;
}

json_t *writes_to_json(const struct writes *batch, bool with_perishable) {
    json_t *array = json_array();
    for (size_t i = 0; i < batch->count; i++) {
        const struct write *write = &batch->items[i];
        if (write->is_perishable && !with_perishable)
            continue;
        json_t *fields = json_copy(write->fields);
        json_put_integer(fields, "n", (int64_t) i);
        json_put_text(fields, "kind", kind_names[write->kind]);
        json_put_text(fields, "job", write->job);
        json_put_text(fields, "id", SD_ID128_TO_UUID_STRING(write->run_id));
        (void) json_array_append_new(array, fields);
    }
    return array;
}

void writes_free(struct writes *writes) {
    for (size_t i = 0; i < writes->count; i++)
        json_decref(writes->items[i].fields);
    free(writes->items);
    *writes = (struct writes){ 0 };
}

#include "heartbeat/address.h"

#include <errno.h>

/* Sixteen bits tell a job's few monitors apart, and give away nothing of use about a URL. */
static json_t *tags_of(const struct strings *urls) {
    json_t *tags = json_array();
    for (size_t i = 0; i < urls->count; i++) {
        uint64_t hash = hash_text(HASH_START, urls->items[i]);
        (void) json_array_append_new(tags, json_integer((uint16_t) (hash ^ hash >> 32)));
    }
    return tags;
}

json_t *address_new(const struct strings *urls, size_t place, bool is_retired) {
    json_t *address = json_object();
    json_put(address, "tags", tags_of(urls));
    json_put_integer(address, "monitor", (int64_t) place);
    json_put(address, "retired", json_boolean(is_retired));
    return address;
}

bool address_put(json_t *row, json_t *address) {
    CLEANUP(json_decrefp) json_t *before = json_copy(row);
    (void) json_object_update(row, address);
    return !json_equal(before, row);
}

bool address_is_for_all(const json_t *address) {
    return !json_object_get(address, "tags");
}

static int find_tag(const json_t *tags, const json_t *tag) {
    for (size_t i = 0; i < json_array_size(tags); i++)
        if (json_equal(json_array_get(tags, i), tag))
            return (int) i;
    return -ENOENT;
}

/* The nth URL that went is taken to have been corrected to the nth that came. */
int address_find(const json_t *address, const struct strings *urls) {
    const json_t *before = json_object_get(address, "tags");
    CLEANUP(json_decrefp) json_t *after = tags_of(urls);
    size_t place = (size_t) json_get_integer(address, "monitor");
    const json_t *tag = json_array_get(before, place);
    if (!tag)
        return -ENOENT;
    if (json_equal(tag, json_array_get(after, place)))
        return (int) place;
    if (find_tag(after, tag) >= 0)
        return find_tag(after, tag);
    if (json_get_boolean(address, "retired"))
        return -ENOENT;

    size_t gone = 0;
    for (size_t i = 0; i < place; i++)
        gone += find_tag(after, json_array_get(before, i)) < 0;
    for (size_t i = 0; i < urls->count; i++)
        if (find_tag(before, json_array_get(after, i)) < 0 && gone-- == 0)
            return (int) i;
    return -ENOENT;
}

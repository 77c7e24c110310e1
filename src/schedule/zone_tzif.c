/* The TZif format (RFC 8536), from version 2 on. */
#include "schedule/zone_table.h"

#include <errno.h>
#include <string.h>

enum {
    HEADER_BYTES = 44,
    TYPE_BYTES = 6,
};

#define BIG_BANG (-(INT64_C(1) << 59)) /* no time in a file is earlier */

/* A header and the data that it counts. */
struct block {
    size_t time_count, type_count, leap_count;
    const uint8_t *times, *type_indexes, *types, *end;
};

static uint32_t read_32(const uint8_t *at) {
    return (uint32_t) at[0] << 24 | (uint32_t) at[1] << 16 | (uint32_t) at[2] << 8 | at[3];
}

static int64_t read_64(const uint8_t *at) {
    return (int64_t) ((uint64_t) read_32(at) << 32 | read_32(at + 4));
}

static bool find_block(const uint8_t *at, const uint8_t *end, size_t time_bytes,
                       struct block *block) {
    if (end - at < HEADER_BYTES || memcmp(at, "TZif", 4) != 0 || at[4] < '2')
        return false;
    uint64_t flags = (uint64_t) read_32(at + 20) + read_32(at + 24), leaps = read_32(at + 28);
    uint64_t times = read_32(at + 32), types = read_32(at + 36), letters = read_32(at + 40);
    uint64_t size =
        times * (time_bytes + 1) + types * TYPE_BYTES + letters + leaps * (time_bytes + 4) + flags;
    at += HEADER_BYTES;
    if (types == 0 || size > (uint64_t) (end - at))
        return false;
    *block = (struct block){
        .time_count = (size_t) times,
        .type_count = (size_t) types,
        .leap_count = (size_t) leaps,
        .times = at,
        .type_indexes = at + times * time_bytes,
        .types = at + times * (time_bytes + 1),
        .end = at + size,
    };
    return true;
}

static bool read_offset(const struct block *block, size_t type, int32_t *ret) {
    if (type >= block->type_count)
        return false;
    *ret = (int32_t) read_32(block->types + type * TYPE_BYTES);
    return *ret > -OFFSET_MAX && *ret < OFFSET_MAX;
}

/* The rule for the time after the last transition stands between two newlines. */
static int read_footer(struct zone *zone, const uint8_t *at, const uint8_t *end, int64_t after) {
    const uint8_t *close = end - at >= 2 ? memchr(at + 1, '\n', (size_t) (end - at - 1)) : NULL;
    if (!close || at[0] != '\n' || memchr(at, '\0', (size_t) (close - at)))
        return -EINVAL;
    CLEANUP(freep) char *rule = xstrndup((const char *) at + 1, (size_t) (close - at - 1));
    return *rule ? zone_extend_by_rule(zone, rule, after) : 0;
}

int zone_from_tzif(const uint8_t *bytes, size_t size, struct zone **ret) {
    const uint8_t *end = bytes + size;
    struct block block;
    int32_t offset;
    /* The first block has 32-bit times, for old readers. */
    if (!find_block(bytes, end, 4, &block) || !find_block(block.end, end, 8, &block) ||
        !read_offset(&block, 0, &offset))
        return -EINVAL;
    if (block.leap_count > 0)
        return -ENOTSUP;

    CLEANUP(zone_unrefp) struct zone *zone = zone_new(offset);
    int64_t last = BIG_BANG - 1;
    for (size_t i = 0; i < block.time_count; i++) {
        int64_t time = read_64(block.times + 8 * i);
        if (time <= last || time > LATEST_TIME ||
            !read_offset(&block, block.type_indexes[i], &offset))
            return -EINVAL;
        zone_add_transition(zone, time, offset);
        last = time;
    }
    int r = read_footer(zone, block.end, end, last);
    if (r < 0)
        return r;
    *ret = TAKE(zone);
    return 0;
}

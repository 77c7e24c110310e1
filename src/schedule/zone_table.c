#include "schedule/zone_table.h"

#include <stdlib.h>
#include <sys/param.h>

#define BEFORE_ALL_TIMES (INT64_MIN / 2) /* leaves room to add an offset */

struct zone *zone_new(int32_t offset) {
    struct zone *zone = xmalloc(sizeof *zone);
    *zone = (struct zone){ .references = 1, .name = "localtime", .cycle_start = INT64_MAX };
    *APPEND(zone->transitions, zone->count) =
        (struct transition){ BEFORE_ALL_TIMES, offset, offset };
    return zone;
}

void zone_add_transition(struct zone *zone, int64_t time, int32_t offset) {
    while (zone->count > 1 && zone->transitions[zone->count - 1].time >= time)
        zone->count--;
    struct transition last = zone->transitions[zone->count - 1];
    if (offset == last.offset)
        return;
    int32_t peak_offset = (int32_t) MAX(last.offset, last.time + last.peak_offset - time);
    *APPEND(zone->transitions, zone->count) = (struct transition){ time, offset, peak_offset };
}

struct zone *zone_ref(struct zone *zone) {
    zone->references++;
    return zone;
}

void zone_unref(struct zone *zone) {
    if (!zone || --zone->references > 0)
        return;
    free(zone->transitions);
    free(zone);
}

const char *zone_name(const struct zone *zone) {
    return zone->name;
}

struct span zone_span(const struct zone *zone, int64_t time) {
    time = MIN(time, LATEST_TIME);
    int64_t shift = 0;
    if (time > zone->cycle_start)
        shift = (time - zone->cycle_start) / CYCLE_SECONDS * CYCLE_SECONDS;

    const struct transition *at = zone->transitions;
    for (size_t left = zone->count; left > 1; left -= left / 2)
        if (at[left / 2].time <= time - shift)
            at += left / 2;
    return (struct span){
        .start = at->time + shift,
        .end = at + 1 < zone->transitions + zone->count ? at[1].time + shift : INT64_MAX,
        .offset = at->offset,
        .first_new_reading = at->time + shift + at->peak_offset,
    };
}

int32_t zone_offset(const struct zone *zone, int64_t time) {
    return zone_span(zone, time).offset;
}

bool zone_same_offsets(const struct zone *a, const struct zone *b) {
    int64_t both_repeat = MIN(MAX(a->cycle_start, b->cycle_start), LATEST_TIME);
    int64_t end = MIN(both_repeat + CYCLE_SECONDS, LATEST_TIME);
    for (int64_t time = EARLIEST_TIME; time <= end;) {
        struct span in_a = zone_span(a, time), in_b = zone_span(b, time);
        if (in_a.offset != in_b.offset)
            return false;
        time = MIN(in_a.end, in_b.end);
    }
    return true;
}

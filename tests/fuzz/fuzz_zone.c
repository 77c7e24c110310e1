/* A TZif file or a POSIX rule. */
#include "fuzz/fuzz.h"

#include "base/clock.h"
#include "schedule/zone_table.h"

#include <errno.h>
#include <stdlib.h>

static struct schedule *fixed, *wildcard;

void fuzz_setup(void) {
    struct cause cause;
    REQUIRE(schedule_parse("30 2 * * *", &fixed, &cause) == 0);
    REQUIRE(schedule_parse("*/20 * * * *", &wildcard, &cause) == 0);
}

static void check_around(const struct zone *zone, int64_t time) {
    struct span span = zone_span(zone, time);
    REQUIRE(span.start <= time && time < span.end && abs(span.offset) <= OFFSET_MAX);
    REQUIRE(zone_offset(zone, span.end - 1) == span.offset);
    REQUIRE(fuzz_next(fixed, zone, time) != NEVER);
    REQUIRE(fuzz_next(wildcard, zone, time) != NEVER);
}

void fuzz_one(char *text, size_t size) {
    CLEANUP(zone_unrefp) struct zone *zone = NULL;
    CLEANUP(freep) uint8_t *exact = xmemdup(text, size); /* so that one byte too far is seen */
    int r = text_starts_with(text, "TZ") ? zone_from_tzif(exact, size, &zone)
                                         : zone_from_rule(text, &zone);
    if (r < 0) {
        REQUIRE(!zone && (r == -EINVAL || r == -ENOTSUP));
        return;
    }
    for (size_t i = 1; i < zone->count; i++) {
        const struct transition *change = &zone->transitions[i];
        REQUIRE(change->time > change[-1].time && abs(change->offset) <= OFFSET_MAX);
        bool is_sampled = i < 4 || i % 97 == 0 || i + 1 == zone->count;
        if (is_sampled && change->time > EARLIEST_TIME + DAY && change->time < LATEST_TIME / 2)
            check_around(zone, change->time - 1);
    }
    check_around(zone, 0);
    check_around(zone, LATEST_TIME / 2);
}

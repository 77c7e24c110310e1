/* The inside of a zone: a table of the changes of its offset. */
#pragma once

#include "schedule/calendar.h"
#include "schedule/zone.h"

enum {
    OFFSET_MAX = 26 * HOUR, /* east or west, as RFC 8536 has it */
};

struct transition {
    int64_t time;
    int32_t offset;
    int32_t peak_offset; /* `time` plus this is the first reading that the clock has not shown */
};

struct zone {
    uint32_t references;
    char name[ZONE_NAME_MAX + 1];
    int64_t cycle_start; /* from here the table repeats with the calendar; INT64_MAX if not */
    size_t count;
    struct transition *transitions; /* the first is before all times */
};

/* A stretch of time with one offset. */
struct span {
    int64_t start, end; /* the end is not part of it */
    int32_t offset;
    int64_t first_new_reading; /* the clock showed all earlier ones, or passed them, before start */
};

struct span zone_span(const struct zone *zone, int64_t time);

/* A zone that has always had `offset`. */
struct zone *zone_new(int32_t offset);
/* Adds a change, in place of any at or after `time`. */
void zone_add_transition(struct zone *zone, int64_t time, int32_t offset);

/* These yield -EINVAL for what they cannot read. */

/* -ENOTSUP if the file counts leap seconds. */
int zone_from_tzif(const uint8_t *bytes, size_t size, struct zone **ret);
/* A POSIX rule, such as "CET-1CEST,M3.5.0,M10.5.0/3". */
int zone_from_rule(const char *text, struct zone **ret);
/* Lets a POSIX rule govern the time after `after`. */
int zone_extend_by_rule(struct zone *zone, const char *text, int64_t after);

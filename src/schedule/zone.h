/* Time zones, read from TZif files into immutable objects. glibc offers one zone a process and
 * takes a mistyped name for UTC. */
#pragma once

#include "base/cause.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    ZONE_NAME_MAX = 47,
};

struct zone;

/* Reads the file anew at each call. `name` is an IANA name; "UTC" needs no tzdata. */
int zone_load(const char *name, struct zone **ret, struct cause *cause);
/* The zone of $TZ, else of /etc/localtime, else UTC. */
int zone_load_system(struct zone **ret, struct cause *cause);
struct zone *zone_ref(struct zone *zone);
void zone_unref(struct zone *zone);
DEFINE_CLEANUP(struct zone *, zone_unref)

/* The IANA name; "localtime" for a system zone that has none. */
const char *zone_name(const struct zone *zone);
/* Seconds east of UTC at `time`. */
int32_t zone_offset(const struct zone *zone, int64_t time);
/* Whether the two give the same offset at all times, whatever their names. */
bool zone_same_offsets(const struct zone *a, const struct zone *b);
/* The folder that holds the TZif files. */
const char *zone_folder(void);

/* RFC 3339, a date with or without a time of day, or @epoch. Without an offset, it is in `zone`:
 * the first instant at which the clock there reaches or passes that reading. */
int zone_parse_time(const struct zone *zone, const char *text, int64_t *ret, struct cause *cause);

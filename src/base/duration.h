/* Durations as people write them. */
#pragma once

#include "base/clock.h"

/* "90", "1h 30m", "1.5h", "2 days", "500ms"; "none" is NEVER. Rounds up to whole
 * milliseconds; -ERANGE past a hundred years. */
int duration_parse(const char *text, int64_t *ret_us);

/* Exact, and fit for duration_parse: "1h30m", "500ms", "none". */
struct short_text duration_format(int64_t span_us);
/* Cut short, for a glance: "3ms", "1.2s", "5m3s", "2d4h". */
struct short_text duration_format_roughly(int64_t span_us);

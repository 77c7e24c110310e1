/* From readings to instants: the daylight-saving rule, and the searches that rest on it. */
#include "base/clock.h"
#include "schedule/pattern.h"
#include "schedule/zone_table.h"

#include <errno.h>
#include <sys/param.h>

enum {
    GAP_YEARS = 40,       /* every kind of year comes round in that time */
    WEEKLY_GAP_YEARS = 2, /* enough to meet each change of the clocks */
};

/* The least reading that can fire at `time` or later in its span. A fixed time answers for the
 * readings that the clock jumped over, and not for those that it shows again. */
static int64_t least_reading(const struct pattern *pattern, struct span span, int64_t time) {
    if (pattern->wildcard)
        return time + span.offset;
    if (time == span.start)
        return span.first_new_reading;
    return MAX(time + span.offset, span.first_new_reading);
}

/* NEVER if there is none. */
static int64_t next_of_pattern(const struct pattern *pattern, const struct zone *zone,
                               int64_t from) {
    /* A wildcard whose readings are all skipped, year after year, never fires. */
    int64_t limit = MIN(from + CYCLE_SECONDS, LATEST_TIME);
    int64_t searched_from = INT64_MAX, reading = 0;
    for (int64_t time = from; time <= limit;) {
        struct span span = zone_span(zone, time);
        int64_t least = least_reading(pattern, span, time);
        if (least < searched_from || least > reading) {
            if (pattern_next_reading(pattern, least, &reading) < 0)
                return NEVER;
            searched_from = least;
        }
        if (reading - span.offset < span.end)
            return MAX(reading - span.offset, time);
        time = span.end;
    }
    return NEVER;
}

int schedule_next(const struct schedule *schedule, const struct zone *zone, int64_t after,
                  int64_t *ret) {
    after = MIN(MAX(after, EARLIEST_TIME), LATEST_TIME);
    const union meaning meaning = schedule_meaning(schedule);
    int64_t next = NEVER;
    if (schedule_kind(schedule) == SCHEDULE_EVERY)
        next = (divide_down(after, meaning.period) + 1) * meaning.period;
    else if (schedule_kind(schedule) == SCHEDULE_CRON)
        next = next_of_pattern(&meaning.pattern, zone, after + 1);
    if (next > LATEST_TIME)
        return -ENOENT;
    *ret = next;
    return 0;
}

/* Probes back from the end in growing strides, then bisects. */
int schedule_previous(const struct schedule *schedule, const struct zone *zone, int64_t after,
                      int64_t before, int64_t *ret) {
    int64_t found;
    if (schedule_next(schedule, zone, after, &found) < 0 || found >= before)
        return -ENOENT;
    int64_t latest_possible = MIN(before - 1, LATEST_TIME);
    for (int64_t stride = 1; found < latest_possible; stride = MIN(stride * 4, LATEST_TIME)) {
        int64_t middle = found + (latest_possible - found) / 2;
        int64_t probe = MAX(latest_possible - stride, middle), next;
        if (schedule_next(schedule, zone, probe, &next) == 0 && next <= latest_possible)
            found = next;
        else
            latest_possible = probe;
    }
    *ret = found;
    return 0;
}

/* The widest step between neighbouring members; 0 if there is but one. */
static int widest_step(uint64_t bits) {
    int widest = 0;
    for (uint64_t rest = bits & (bits - 1); rest != 0; bits = rest, rest &= rest - 1)
        widest = MAX(widest, bits_first(rest) - bits_first(bits));
    return widest;
}

static int longest_gap_within_day(const struct pattern *pattern) {
    int longest = 0, unit = 1, covered = 0; /* from first to last within one `unit` */
    for (enum field field = FIELD_SECOND; field <= FIELD_HOUR; field++, unit *= 60) {
        uint64_t bits = pattern->values[field];
        longest = MAX(longest, widest_step(bits) * unit - covered);
        covered += (bits_last(bits) - bits_first(bits)) * unit;
    }
    return longest;
}

/* The last instant before the day ends or the clocks change, starting from the instant `time`. */
static int64_t skip_within_day(const struct schedule *schedule, const struct zone *zone,
                               int64_t time) {
    struct span span = zone_span(zone, time);
    if (time == span.start) /* it may stand in for a reading of the day before */
        return time;
    const union meaning meaning = schedule_meaning(schedule);
    int64_t midnight = divide_down(time + span.offset, DAY) * DAY - span.offset;
    int64_t last = midnight + pattern_last_time(&meaning.pattern);
    if (last < span.end)
        return last;
    return schedule_previous(schedule, zone, time, span.end, &last) == 0 ? last : time;
}

int schedule_longest_gap(const struct schedule *schedule, const struct zone *zone, int64_t from,
                         int64_t *ret) {
    int64_t time, next;
    if (schedule_next(schedule, zone, MAX(from, EARLIEST_TIME) - 1, &time) < 0)
        return -ENOENT;
    const union meaning meaning = schedule_meaning(schedule);
    if (schedule_kind(schedule) == SCHEDULE_EVERY) {
        *ret = meaning.period;
        return 0;
    }
    const struct pattern *pattern = &meaning.pattern;
    bool weekly = pattern_has_all(pattern, FIELD_DAY) && pattern_has_all(pattern, FIELD_MONTH) &&
                  pattern->nth_weekdays == 0 && pattern->last_weekdays == 0;
    int64_t horizon = time + (int64_t) (weekly ? WEEKLY_GAP_YEARS : GAP_YEARS) * 366 * DAY;
    int64_t longest = longest_gap_within_day(pattern);
    while (time < horizon && schedule_next(schedule, zone, time, &next) == 0) {
        longest = MAX(longest, next - time);
        time = skip_within_day(schedule, zone, next);
    }
    if (longest == 0)
        return -ENOENT;
    *ret = longest;
    return 0;
}

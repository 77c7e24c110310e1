/* A parsed schedule's life and identity. */
#include "schedule/pattern.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

struct schedule *schedule_ref(struct schedule *schedule) {
    schedule->references++;
    return schedule;
}

void schedule_unref(struct schedule *schedule) {
    if (schedule && --schedule->references == 0)
        free(schedule);
}

enum schedule_kind schedule_kind(const struct schedule *schedule) {
    return schedule->kind;
}

const char *schedule_text(const struct schedule *schedule) {
    return schedule->text;
}

const char *schedule_zone_name(const struct schedule *schedule) {
    const char *name = schedule->text + strlen(schedule->text) + 1;
    return *name != '\0' ? name : NULL;
}

/* The same on hosts of either byte order. */
static uint64_t hash_number(uint64_t hash, uint64_t number) {
    uint64_t bytes = htole64(number);
    return hash_bytes(hash, &bytes, sizeof bytes);
}

uint64_t schedule_hash(const struct schedule *schedule) {
    uint64_t hash = hash_number(HASH_START, schedule->kind);
    if (schedule->kind == SCHEDULE_EVERY)
        return hash_number(hash, (uint64_t) schedule->period);
    if (schedule->kind != SCHEDULE_CRON)
        return hash;
    const struct pattern *pattern = &schedule->pattern;
    for (enum field field = 0; field < FIELD_COUNT; field++)
        hash = hash_number(hash, pattern->values[field]);
    hash = hash_number(hash_number(hash, pattern->nth_weekdays), pattern->near_workdays);
    const uint8_t rest[] = { pattern->last_weekdays, pattern->last_day, pattern->last_workday,
                             pattern->either_day, pattern->wildcard };
    return hash_bytes(hash, rest, sizeof rest);
}

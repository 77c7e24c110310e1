/* The inside of a schedule. A pattern is a cron expression as sets of values, one bit for each. */
#pragma once

#include "schedule/calendar.h"
#include "schedule/schedule.h"

enum field {
    FIELD_SECOND,
    FIELD_MINUTE,
    FIELD_HOUR,
    FIELD_DAY,
    FIELD_MONTH,
    FIELD_WEEKDAY,
    FIELD_COUNT,
};

struct field_kind {
    const char *name;
    int least, most;
    const char *const *value_names; /* from `least` on, or NULL */
};
extern const struct field_kind field_kinds[FIELD_COUNT];

/* Times a set of weekdays, this gives that set in each of a month's five weeks. */
#define EVERY_WEEK UINT64_C(0x10204081)

struct pattern {
    uint64_t values[FIELD_COUNT];
    uint64_t nth_weekdays;  /* d#n is bit 7 * (n - 1) + d */
    uint32_t near_workdays; /* nW is bit n */
    uint8_t last_weekdays;  /* dL is bit d */
    bool last_day : 1, last_workday : 1;
    bool either_day : 1; /* a day needs to match one of its two fields, not both */
    bool wildcard : 1; /* it follows the clock through daylight saving, and keeps no fixed times */
};

/* What an expression says. A schedule holds it packed. */
union meaning {
    uint64_t words[sizeof(struct pattern) / sizeof(uint64_t)];
    struct pattern pattern; /* SCHEDULE_CRON */
    int64_t period;         /* SCHEDULE_EVERY */
};

/* A word of an expression. A blank or a NUL follows it. */
struct word {
    const char *text;
    int size;
};

struct schedule *schedule_new(enum schedule_kind kind, const union meaning *meaning,
                              const char *text, struct word zone);
union meaning schedule_meaning(const struct schedule *schedule);

/* Stores the first `capacity` words, and counts all. */
size_t split_words(const char *text, struct word *words, size_t capacity);
/* Whether it begins with * or ?. */
bool is_starred(struct word word);

/* Adds what one field says to the pattern. */
int pattern_parse_field(struct pattern *pattern, enum field field, struct word word,
                        struct cause *cause);
/* The first matching reading from `from` on; -ENOENT if the pattern matches no day. */
int pattern_next_reading(const struct pattern *pattern, int64_t from, int64_t *ret);

static inline uint64_t bit(int value) {
    return UINT64_C(1) << value;
}

static inline uint64_t bits_between(int first, int last) {
    return bit(last + 1) - bit(first);
}

static inline int bits_count(uint64_t bits) {
    return __builtin_popcountll(bits);
}

/* For these two, `bits` must not be empty. */
static inline int bits_first(uint64_t bits) {
    return __builtin_ctzll(bits);
}

static inline int bits_last(uint64_t bits) {
    return 63 - __builtin_clzll(bits);
}

/* The end of the run of neighbours that begins at the lowest bit. */
static inline int bits_run_end(uint64_t bits) {
    return bits_first(bits + bit(bits_first(bits))) - 1;
}

static inline uint64_t bits_stepping(int first, int last, int step) {
    uint64_t bits = 0;
    for (int value = first; value <= last; value += step)
        bits |= bit(value);
    return bits;
}

/* The distance between members, if there are several and it is the same throughout; else 0. */
static inline int bits_step(uint64_t bits) {
    if (bits_count(bits) < 2)
        return 0;
    int step = bits_first(bits & (bits - 1)) - bits_first(bits);
    return bits == bits_stepping(bits_first(bits), bits_last(bits), step) ? step : 0;
}

static inline uint64_t field_all(enum field field) {
    return bits_between(field_kinds[field].least, field_kinds[field].most);
}

static inline bool pattern_has_all(const struct pattern *pattern, enum field field) {
    return pattern->values[field] == field_all(field);
}

/* The first and the last matching time of a day, in seconds. */
static inline int pattern_first_time(const struct pattern *pattern) {
    return bits_first(pattern->values[FIELD_HOUR]) * HOUR +
           bits_first(pattern->values[FIELD_MINUTE]) * MINUTE +
           bits_first(pattern->values[FIELD_SECOND]);
}

static inline int pattern_last_time(const struct pattern *pattern) {
    return bits_last(pattern->values[FIELD_HOUR]) * HOUR +
           bits_last(pattern->values[FIELD_MINUTE]) * MINUTE +
           bits_last(pattern->values[FIELD_SECOND]);
}

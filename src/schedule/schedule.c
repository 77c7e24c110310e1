/* A parsed schedule's storage and identity. */
#include "schedule/pattern.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

/* Of the schedules of many jobs, few are alike, but most of their words are one bit, none or all.
 * A byte says that: the bit's number, or one of these. */
enum {
    WORD_EMPTY = 64,
    WORD_FULL,
    WORD_FOLLOWS, /* plus how many of its bytes do, the lowest first */
};

struct schedule {
    uint32_t references;
    uint8_t kind;
    uint8_t text_at;
    uint8_t bytes[]; /* the meaning, the text, and the zone's name, which may be empty */
};

static uint8_t *pack_word(uint8_t *out, uint64_t word, size_t place) {
    if (word == 0) {
        *out = WORD_EMPTY;
    } else if (bits_count(word) == 1) {
        *out = (uint8_t) bits_first(word);
    } else if (place < FIELD_COUNT && word == field_all((enum field) place)) {
        *out = WORD_FULL;
    } else {
        uint8_t *code = out++;
        for (*code = WORD_FOLLOWS; word != 0; word >>= 8, ++*code)
            *out++ = (uint8_t) word;
        return out;
    }
    return out + 1;
}

struct schedule *schedule_new(enum schedule_kind kind, const union meaning *meaning,
                              const char *text, struct word zone) {
    uint8_t packed[sizeof meaning->words + COUNT_OF(meaning->words)], *end = packed;
    for (size_t i = 0; i < COUNT_OF(meaning->words); i++)
        end = pack_word(end, meaning->words[i], i);
    size_t packed_size = (size_t) (end - packed), text_size = strlen(text) + 1;
    struct schedule *schedule = xcalloc(1, offsetof(struct schedule, bytes) + packed_size +
                                               text_size + (size_t) zone.size + 1);
    schedule->references = 1;
    schedule->kind = (uint8_t) kind;
    schedule->text_at = (uint8_t) packed_size;
    end = mempcpy(schedule->bytes, packed, packed_size);
    memcpy(mempcpy(end, text, text_size), zone.text, (size_t) zone.size);
    return schedule;
}

union meaning schedule_meaning(const struct schedule *schedule) {
    union meaning meaning = { 0 };
    const uint8_t *in = schedule->bytes;
    for (size_t i = 0; i < COUNT_OF(meaning.words); i++) {
        uint8_t code = *in++;
        if (code < WORD_EMPTY) {
            meaning.words[i] = bit(code);
        } else if (code == WORD_FULL) {
            meaning.words[i] = field_all((enum field) i);
        } else {
            for (int byte = 0; byte < code - WORD_FOLLOWS; byte++)
                meaning.words[i] |= (uint64_t) *in++ << 8 * byte;
        }
    }
    return meaning;
}

struct schedule *schedule_ref(struct schedule *schedule) {
    schedule->references++;
    return schedule;
}

void schedule_unref(struct schedule *schedule) {
    if (schedule && --schedule->references == 0)
        free(schedule);
}

enum schedule_kind schedule_kind(const struct schedule *schedule) {
    return (enum schedule_kind) schedule->kind;
}

const char *schedule_text(const struct schedule *schedule) {
    return (const char *) schedule->bytes + schedule->text_at;
}

const char *schedule_zone_name(const struct schedule *schedule) {
    const char *name = strchr(schedule_text(schedule), '\0') + 1;
    return *name != '\0' ? name : NULL;
}

/* The same on hosts of either byte order. */
static uint64_t hash_number(uint64_t hash, uint64_t number) {
    uint64_t bytes = htole64(number);
    return hash_bytes(hash, &bytes, sizeof bytes);
}

uint64_t schedule_hash(const struct schedule *schedule) {
    const union meaning meaning = schedule_meaning(schedule);
    uint64_t hash = hash_number(HASH_START, schedule->kind);
    if (schedule->kind == SCHEDULE_EVERY)
        return hash_number(hash, (uint64_t) meaning.period);
    if (schedule->kind != SCHEDULE_CRON)
        return hash;
    const struct pattern *pattern = &meaning.pattern;
    for (enum field field = 0; field < FIELD_COUNT; field++)
        hash = hash_number(hash, pattern->values[field]);
    hash = hash_number(hash_number(hash, pattern->nth_weekdays), pattern->near_workdays);
    const uint8_t rest[] = { pattern->last_weekdays, pattern->last_day, pattern->last_workday,
                             pattern->either_day, pattern->wildcard };
    return hash_bytes(hash, rest, sizeof rest);
}

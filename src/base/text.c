#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum {
    SUGGESTION_MAX_BYTES = 64, /* longer than any key, command or job name */
};

void text_copy(char *to, size_t capacity, const char *text) {
    size_t size = strnlen(text, capacity - 1);
    memmove(to, text, size);
    to[size] = '\0';
}

const char *text_skip_blanks(const char *text) {
    return text + strspn(text, " \t");
}

bool text_is_same(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

int text_to_integer(const char *text, int64_t least, int64_t most, int64_t *ret) {
    char *end;
    errno = 0;
    int64_t number = strtoimax(text, &end, 10);
    if (end == text || *end != '\0')
        return -EINVAL;
    if (errno != 0 || number < least || number > most)
        return -ERANGE;
    *ret = number;
    return 0;
}

int text_lookup(const char *text, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (names[i] && strcasecmp(text, names[i]) == 0)
            return (int) i;
    return -ENOENT;
}

/* FNV-1a. */
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *) bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t hash_text(uint64_t hash, const char *text) {
    return hash_bytes(hash, text, strlen(text) + 1);
}

/* The size of the well-formed character at `at`, or 0. mbrtowc would need a UTF-8 locale, which a
 * bare container lacks, and it lets values past U+10FFFF through. */
static size_t character_size(const uint8_t *at, size_t left) {
    if (at[0] < 0x80)
        return 1;
    size_t size = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    if (at[0] < 0xc2 || at[0] > 0xf4 || size > left)
        return 0;
    uint32_t code = at[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[size] || code > 0x10ffff || surrogate ? 0 : size;
}

static bool is_control(const uint8_t *character) {
    return (character[0] < ' ' && character[0] != '\t') || character[0] == 0x7f ||
           (character[0] == 0xc2 && character[1] < 0xa0);
}

static void add_filtered(struct buffer *out, const char *bytes, size_t size, bool escape) {
    size_t copied = 0;
    for (size_t i = 0; i < size;) {
        const uint8_t *at = (const uint8_t *) bytes + i;
        if (*at >= ' ' && *at < 0x7f) {
            i++;
            continue;
        }
        size_t step = character_size(at, size - i);
        if (step > 0 && (escape ? !is_control(at) : *at != '\0')) {
            i += step;
            continue;
        }
        buffer_add(out, bytes + copied, i - copied);
        if (escape)
            buffer_printf(out, "\\x%02x", *at);
        else
            buffer_add_text(out, "\xef\xbf\xbd");
        copied = ++i;
    }
    buffer_add(out, size > 0 ? bytes + copied : "", size - copied);
}

void text_add_clean(struct buffer *out, const char *bytes, size_t size) {
    add_filtered(out, bytes, size, false);
}

void text_add_escaped(struct buffer *out, const char *bytes, size_t size) {
    add_filtered(out, bytes, size, true);
}

static bool same_letter(char a, char b) {
    return tolower((unsigned char) a) == tolower((unsigned char) b);
}

/* Insertions, deletions, substitutions and swaps of neighbours count one each. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size) {
    size_t rows[3][SUGGESTION_MAX_BYTES + 1] = { 0 };
    for (size_t i = 0; i <= a_size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                row[j] = i + j;
                continue;
            }
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1,
                         above[j - 1] + (same_letter(a[i - 1], b[j - 1]) ? 0 : 1));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate) {
    size_t typed_size = strlen(suggestion->typed), size = strlen(candidate);
    if (typed_size > SUGGESTION_MAX_BYTES || size > SUGGESTION_MAX_BYTES)
        return;
    size_t most = MAX(1, typed_size / 3);
    bool is_begun = typed_size >= 3 && strncasecmp(suggestion->typed, candidate, typed_size) == 0;
    if (!is_begun && (size > typed_size + most || typed_size > size + most))
        return; /* their sizes alone are too far apart */
    size_t distance = edit_distance(suggestion->typed, typed_size, candidate, size);
    bool near = is_begun || distance <= most;
    if (near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

void strings_add(struct strings *strings, char *text) {
    if (!strings->items)
        strings->items = xmalloc(sizeof *strings->items);
    strings->items[strings->count++] = text;
    strings->items = array_grow(strings->items, strings->count, sizeof *strings->items);
}

bool strings_contain(const struct strings *strings, const char *text) {
    for (size_t i = 0; i < strings->count; i++)
        if (strcmp(strings->items[i], text) == 0)
            return true;
    return false;
}

void strings_free(struct strings *strings) {
    for (size_t i = 0; i < strings->count; i++)
        free(strings->items[i]);
    free(strings->items);
    *strings = (struct strings){ 0 };
}

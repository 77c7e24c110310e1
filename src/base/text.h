/* Small jobs on strings, and making other people's bytes safe to show. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

#define HASH_START UINT64_C(0xcbf29ce484222325)

/* Copies into an array, cutting what does not fit. */
#define COPY_TEXT(array, text) text_copy((array), sizeof(array), (text))
void text_copy(char *to, size_t capacity, const char *text);

/* Past spaces and tabs. */
const char *text_skip_blanks(const char *text);
/* Either may be NULL, which is the same only as NULL. */
bool text_is_same(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* A whole decimal number from `least` to `most`; -EINVAL or -ERANGE otherwise. */
int text_to_integer(const char *text, int64_t least, int64_t most, int64_t *ret);
/* The place of `text` among `names`, ignoring case and NULL entries; -ENOENT if it is not there. */
int text_lookup(const char *text, const char *const *names, size_t count);

/* Continues `hash` over the bytes. Hashes are stored and compared across hosts: never change it. */
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t hash_text(uint64_t hash, const char *text);

/* Adds the bytes as valid UTF-8: NUL and ill-formed sequences become U+FFFD. */
void text_add_clean(struct buffer *out, const char *bytes, size_t size);
/* Adds them for a terminal: ill-formed bytes, and control characters but tab, become \xNN. */
void text_add_escaped(struct buffer *out, const char *bytes, size_t size);

/* Finds the likely word for a typo: set `typed`, offer each candidate, then read `best`. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL while nothing is near */
    size_t distance;
};
void suggestion_offer(struct suggestion *suggestion, const char *candidate);

/* A list of strings that owns them. `items` is NULL while empty, and otherwise ends in NULL. */
struct strings {
    char **items;
    size_t count;
};
/* Takes `text` over. */
void strings_add(struct strings *strings, char *text);
bool strings_contain(const struct strings *strings, const char *text);
/* Also fit for CLEANUP. */
void strings_free(struct strings *strings);

/* A struct's fields by name, for whatever stores it as a row. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum column_kind {
    COLUMN_INTEGER, /* of 1, 4 or 8 bytes */
    COLUMN_TEXT,    /* an array of char */
    COLUMN_BYTES,
};

/* A list of these ends with a NULL name. */
struct column {
    const char *name;
    size_t offset, size;
    enum column_kind kind;
    int64_t most; /* for an enum, its last value */
};
#define COLUMN(type, member, name, ...)                                                            \
    { name, offsetof(type, member), sizeof(((type *) 0)->member), __VA_ARGS__ }

/* Every field of a struct run_record, with the id first. */
extern const struct column record_columns[];

/* For a COLUMN_INTEGER. A value that its enum lacks becomes 0. */
int64_t column_get_integer(const struct column *column, const void *row);
void column_set_integer(const struct column *column, void *row, int64_t value);
/* For the other kinds. Cuts what does not fit; `bytes` may be NULL. */
void column_set_bytes(const struct column *column, void *row, const void *bytes, size_t size);

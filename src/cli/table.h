/* Aligned columns for people. Control characters are escaped; colour is for terminals alone. */
#pragma once

#include "base/text.h"

enum colour {
    COLOUR_NONE,
    COLOUR_DIM,
    COLOUR_BOLD,
    COLOUR_RED,
    COLOUR_GREEN,
    COLOUR_YELLOW,
};

struct table {
    size_t column_count;
    struct cell *cells;
    size_t cell_count;
    struct buffer text; /* of one cell after the other */
};

/* Begins the next cell, row by row. */
void table_cell(struct table *table, enum colour colour, const char *format, ...) PRINTF_LIKE(3, 4);
/* A cell of at most `width` characters. */
void table_cut_cell(struct table *table, enum colour colour, const char *text, size_t width);
/* Adds to the last cell. */
void table_extend(struct table *table, enum colour colour, const char *text);
/* A row of headings, up to NULL, which also sets the number of columns. */
void table_headings(struct table *table, ...) __attribute__((sentinel));
/* Prints to standard output, and empties the table. */
void table_print(struct table *table);

/* The ending of a noun that is counted. */
static inline const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

/* The terminal's columns, and at least 80. */
size_t terminal_width(void);
/* How many bytes of `text` go on a line with that much room, if it breaks between words. */
size_t line_break(const char *text, size_t room);
/* One line on standard output, escaped and coloured likewise. */
void print_line(enum colour colour, const char *format, ...) PRINTF_LIKE(2, 3);

#include "cli/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

struct cell {
    uint32_t size, width; /* in bytes of the table's text, and in characters */
};

static bool colour_is_wanted(void) {
    static int wanted = -1;
    if (wanted < 0) {
        const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
        wanted = isatty(STDOUT_FILENO) && (!refusal || *refusal == '\0') &&
                 (!terminal || strcmp(terminal, "dumb") != 0);
    }
    return wanted;
}

void table_extend(struct table *table, enum colour colour, const char *text) {
    static const char *const codes[] = {
        [COLOUR_DIM] = "\033[2m",    [COLOUR_BOLD] = "\033[1m",    [COLOUR_RED] = "\033[31m",
        [COLOUR_GREEN] = "\033[32m", [COLOUR_YELLOW] = "\033[33m",
    };
    bool coloured = colour != COLOUR_NONE && *text != '\0' && colour_is_wanted();
    struct cell *cell = &table->cells[table->cell_count - 1];
    struct buffer *out = &table->text;
    size_t old_size = out->size;
    if (coloured)
        buffer_add_text(out, codes[colour]);
    size_t start = out->size;
    text_add_escaped(out, text, strlen(text));
    for (size_t i = start; i < out->size; i++)
        cell->width += (out->data[i] & 0xc0) != 0x80;
    if (coloured)
        buffer_add_text(out, "\033[0m");
    cell->size += (uint32_t) (out->size - old_size);
}

void table_cell(struct table *table, enum colour colour, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *text = xvasprintf(format, arguments);
    va_end(arguments);
    (void) APPEND(table->cells, table->cell_count);
    table_extend(table, colour, text);
}

void table_cut_cell(struct table *table, enum colour colour, const char *text, size_t width) {
    size_t characters = 0, kept = 0;
    for (size_t i = 0; text[i] != '\0'; i++)
        if ((text[i] & 0xc0) != 0x80 && ++characters == width)
            kept = i;
    if (characters <= width)
        table_cell(table, colour, "%s", text);
    else
        table_cell(table, colour, "%.*s%s", (int) kept, text, width > 0 ? "…" : "");
}

void table_headings(struct table *table, ...) {
    va_list headings;
    va_start(headings, table);
    for (const char *heading; (heading = va_arg(headings, const char *)); table->column_count++)
        table_cell(table, COLOUR_BOLD, "%s", heading);
    va_end(headings);
}

void table_print(struct table *table) {
    CLEANUP(freep) size_t *widths = xcalloc(table->column_count, sizeof *widths);
    for (size_t i = 0; i < table->cell_count; i++) {
        size_t *width = &widths[i % table->column_count];
        *width = MAX(*width, table->cells[i].width);
    }
    size_t padding = 0; /* owed, and paid only if more text follows on the line */
    const char *text = table->text.data;
    for (size_t i = 0; i < table->cell_count; i++) {
        const struct cell *cell = &table->cells[i];
        if (cell->width > 0) {
            printf("%*s%.*s", (int) padding, "", (int) cell->size, text);
            padding = 0;
        }
        padding += widths[i % table->column_count] - cell->width + 2;
        if ((i + 1) % table->column_count == 0) {
            putchar('\n');
            padding = 0;
        }
        text += cell->size;
    }
    buffer_free(&table->text);
    free(table->cells);
    *table = (struct table){ 0 };
}

size_t terminal_width(void) {
    struct winsize window = { 0 };
    (void) ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    return MAX(80, (size_t) window.ws_col);
}

size_t line_break(const char *text, size_t room) {
    size_t size = strnlen(text, room + 1);
    if (size <= room)
        return size;
    const char *space = memrchr(text + 1, ' ', room);
    return space ? (size_t) (space - text) : 1 + strcspn(text + 1, " ");
}

void print_line(enum colour colour, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *text = xvasprintf(format, arguments);
    va_end(arguments);
    struct table table = { .column_count = 1 };
    table_cell(&table, colour, "%s", text);
    table_print(&table);
}

/* Lines as editors save them. */
#pragma once

#include "base/text.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define NAME_CHARACTERS LETTERS DIGITS "_.-"

struct lines {
    char *rest;
    char ending;
    uint32_t number; /* of the line last given */
};

/* The lines are cut out of `text` itself. */
struct lines lines_of(char *text);
/* The next line without a BOM or outer white space; NULL after the last. */
char *lines_next(struct lines *lines);

/* Cuts off white space at the end, and yields what follows that at the start. */
char *trim(char *text);
/* Whether `text` has something, and nothing but `characters`. */
bool consists_of(const char *text, const char *characters);
/* Whether one kind of quote both begins and ends the text. */
bool is_quoted(const char *text);
/* Cuts such a pair of quotes off. */
char *unquoted(char *text);
/* Names a character that word processors and web pages put in place of an ASCII one, if one begins
 * in the first `size` bytes; else NULL. */
const char *find_lookalike(const char *text, size_t size);

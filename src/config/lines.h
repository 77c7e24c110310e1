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
    uint32_t number;        /* of the line last given */
    bool had_escaped_blank; /* that line ended in a backslash and a space, before it was trimmed */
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
/* Where a comment begins: at one of `marks` that is first or follows a blank. Else NULL. */
char *find_comment(char *text, const char *marks);
/* The closing quote of a value that begins with one: the first that only a comment follows. */
char *find_closing_quote(char *text);
/* Names a character that word processors and web pages put in place of an ASCII one, if one begins
 * in the first `size` bytes; else NULL. */
const char *find_lookalike(const char *text, size_t size);

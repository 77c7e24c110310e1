#include "config/lines.h"

#include <ctype.h>
#include <string.h>

#define BOM "\xef\xbb\xbf"

struct lines lines_of(char *text) {
    return (struct lines){ .rest = text, .ending = strchr(text, '\n') ? '\n' : '\r' };
}

static char *trim_span(char *start, char *end) {
    while (start < end && isspace((unsigned char) *start))
        start++;
    while (end > start && isspace((unsigned char) end[-1]))
        end--;
    *end = '\0';
    return start;
}

char *lines_next(struct lines *lines) {
    char *line = lines->rest;
    if (*line == '\0')
        return NULL;
    lines->number++;
    char *end = strchrnul(line, lines->ending);
    lines->rest = end + (*end != '\0');
    while (*line == *BOM && text_starts_with(line, BOM)) /* on any line: files get joined */
        line += strlen(BOM);
    while (end > line && isspace((unsigned char) end[-1]))
        end--;
    lines->had_escaped_blank = end > line && end[-1] == '\\' && *end == ' ';
    return trim_span(line, end);
}

char *trim(char *text) {
    return trim_span(text, text + strlen(text));
}

bool consists_of(const char *text, const char *characters) {
    return *text != '\0' && text[strspn(text, characters)] == '\0';
}

bool is_quoted(const char *text) {
    return (*text == '"' || *text == '\'') && text[1] != '\0' && text[strlen(text) - 1] == *text;
}

char *unquoted(char *text) {
    if (!is_quoted(text))
        return text;
    text[strlen(text) - 1] = '\0';
    return text + 1;
}

char *find_comment(char *text, const char *marks) {
    for (char *at = text; (at = strpbrk(at, marks)); at++)
        if (at == text || isblank((unsigned char) at[-1]))
            return at;
    return NULL;
}

char *find_closing_quote(char *text) {
    if (*text != '"' && *text != '\'')
        return NULL;
    for (char *at = text; (at = strchr(at + 1, *text));)
        if (strchr("#;", at[1 + strspn(at + 1, BLANKS)]))
            return at;
    return NULL;
}

const char *find_lookalike(const char *text, size_t size) {
    static const struct {
        const char *name, *characters[7];
    } lookalikes[] = {
        { "a no-break space", { "\u00a0", "\u202f", "\u2007" } },
        { "a typographic space", { "\u2002", "\u2003", "\u2009", "\u3000" } },
        { "an invisible character", { "\u200b", "\u200e", "\u2060", "\u00ad", BOM } },
        { "a curly quote", { "\u2018", "\u2019", "\u201a", "\u201c", "\u201d", "\u201e" } },
        { "a typographic dash", { "\u2010", "\u2011", "\u2013", "\u2014", "\u2212" } },
    };
    for (size_t at = 0; at < size && text[at] != '\0'; at++)
        for (size_t i = 0; (text[at] & 0xc0) == 0xc0 && i < COUNT_OF(lookalikes); i++)
            for (const char *const *each = lookalikes[i].characters; *each; each++)
                if (text_starts_with(text + at, *each))
                    return lookalikes[i].name;
    return NULL;
}

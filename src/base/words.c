#include "base/words.h"

#include <errno.h>
#include <string.h>

#define BLANKS " \t\n"

/* Yields what follows the word, or NULL if a quote is left open. */
static const char *read_word(const char *text, struct buffer *word) {
    char quote = '\0';
    for (; *text != '\0' && (quote || !strchr(BLANKS, *text)); text++) {
        if (*text == quote) {
            quote = '\0';
        } else if (!quote && (*text == '\'' || *text == '"')) {
            quote = *text;
        } else {
            if (*text == '\\' && text[1] != '\0' &&
                (!quote || (quote == '"' && strchr("\"\\$`", text[1]))))
                text++;
            buffer_add(word, text, 1);
        }
    }
    return quote ? NULL : text;
}

int words_split(const char *text, struct strings *ret) {
    struct strings words = { 0 };
    while (*(text += strspn(text, BLANKS)) != '\0') {
        CLEANUP(buffer_free) struct buffer word = { 0 };
        text = read_word(text, &word);
        if (!text) {
            strings_free(&words);
            return -EINVAL;
        }
        strings_add(&words, buffer_take(&word));
    }
    *ret = words;
    return 0;
}

void words_add_quoted(struct buffer *out, const char *word) {
    buffer_add_text(out, "'");
    for (; *word != '\0'; word++)
        if (*word == '\'')
            buffer_add_text(out, "'\\''");
        else
            buffer_add(out, word, 1);
    buffer_add_text(out, "'");
}

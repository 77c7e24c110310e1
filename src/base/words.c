#include "base/words.h"

#include <errno.h>
#include <string.h>

#define BLANKS " \t\n"

const char *words_read(const char *text, struct buffer *word) {
    char quote = '\0';
    for (; *text != '\0' && (quote || !strchr(BLANKS, *text)); text++) {
        bool escapes = *text == '\\' && text[1] != '\0' && quote != '\'' &&
                       (!quote || strchr("\"\\$`\n", text[1]));
        if (escapes && *++text == '\n')
            continue;
        if (!escapes && *text == quote)
            quote = '\0';
        else if (!escapes && !quote && strchr("'\"", *text))
            quote = *text;
        else
            buffer_add(word, text, 1);
    }
    return quote ? NULL : text;
}

int words_split(const char *text, struct strings *ret) {
    struct strings words = { 0 };
    while (*(text += strspn(text, BLANKS)) != '\0') {
        CLEANUP(buffer_free) struct buffer word = { 0 };
        text = words_read(text, &word);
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

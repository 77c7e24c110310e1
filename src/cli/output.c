#include "cli/output.h"

#include "base/text.h"

#include <string.h>
#include <unistd.h>

void output_add(struct buffer *out, int fd, const char *bytes, size_t size) {
    if (!isatty(fd)) {
        buffer_add(out, bytes, size);
        return;
    }
    for (const char *end = bytes + size; bytes < end;) {
        const char *newline = memchr(bytes, '\n', (size_t) (end - bytes));
        text_add_escaped(out, bytes, (size_t) ((newline ? newline : end) - bytes));
        buffer_add_text(out, newline ? "\n" : "");
        bytes = newline ? newline + 1 : end;
    }
}

void output_print(FILE *to, const char *bytes, size_t size) {
    if (size == 0)
        return;
    CLEANUP(buffer_free) struct buffer shown = { 0 };
    output_add(&shown, fileno(to), bytes, size);
    (void) fwrite(shown.data, shown.size, 1, to);
    (void) fflush(to);
}

/* JSON lets the controls from U+0080 to U+009F stand as they are. */
void output_json(const json_t *document, size_t flags) {
    static int is_terminal = -1;
    if (is_terminal < 0)
        is_terminal = isatty(STDOUT_FILENO);
    (void) json_dumpf(document, stdout, flags | (is_terminal ? JSON_ENSURE_ASCII : 0));
}

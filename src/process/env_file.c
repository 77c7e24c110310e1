#include "process/env_file.h"

#include "base/words.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define BOM "\xef\xbb\xbf"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

static bool ends_line(const char *text) {
    return *text == '\0' || *text == '\n' || *text == '#';
}

/* Takes all up to the line's end or a comment, less the blanks around it. */
static const char *read_bare(const char *text, struct buffer *out) {
    const char *start = text_skip_blanks(text), *end = start;
    for (const char *at = start; *at != '\0' && *at != '\n'; at++) {
        if (*at == '#' && at > text && isblank((unsigned char) at[-1]))
            break;
        if (!isblank((unsigned char) *at))
            end = at + 1;
    }
    buffer_add(out, start, (size_t) (end - start));
    return end;
}

/* Reads the setting at `*at`, if there is one, and moves to its end. Yields the fault, or NULL. */
static const char *read_setting(const char **at, struct strings *variables) {
    const char *name = text_skip_blanks(*at);
    if (ends_line(name) || *name == ';')
        return NULL;
    bool exported = (text_starts_with(name, "export ") || text_starts_with(name, "export\t")) &&
                    *text_skip_blanks(name + strlen("export")) != '=';
    if (exported)
        name = text_skip_blanks(name + strlen("export"));
    size_t name_size = strspn(name, NAME_CHARACTERS);
    const char *equals = text_skip_blanks(name + name_size);
    if (exported && ends_line(equals))
        return NULL;
    if (name_size == 0 || *equals != '=')
        return "expected NAME=value, with a name of letters, digits and _";

    CLEANUP(buffer_free) struct buffer variable = { 0 };
    buffer_add(&variable, name, name_size);
    buffer_add_text(&variable, "=");
    const char *value = text_skip_blanks(equals + 1);
    const char *end = *value == '"' || *value == '\'' ? words_read(value, &variable)
                                                      : read_bare(equals + 1, &variable);
    if (!end)
        return "a quote is not closed";
    if (!ends_line(text_skip_blanks(end)))
        return "text follows the closing quote";
    strings_add(variables, buffer_take(&variable));
    *at = end;
    return NULL;
}

static char *with_plain_newlines(const char *bytes, size_t size) {
    char *text = xcalloc(size + 1, 1), *end = text;
    for (size_t i = 0; i < size; i++)
        if (bytes[i] != '\r')
            *end++ = bytes[i];
        else if (i + 1 == size || bytes[i + 1] != '\n')
            *end++ = '\n';
    return text;
}

static size_t line_number(const char *text, const char *at) {
    size_t line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return line;
}

int env_file_parse(const char *bytes, size_t size, struct strings *ret, struct cause *cause) {
    if (memchr(bytes, '\0', size))
        return cause_set(cause, -EINVAL, "holds NUL bytes, as UTF-16 does; save it as UTF-8");
    CLEANUP(freep) char *text = with_plain_newlines(bytes, size);
    struct strings variables = { 0 };
    for (const char *at = text; *at != '\0'; at += *at == '\n') {
        if (text_starts_with(at, BOM)) /* on any line, since files get concatenated */
            at += strlen(BOM);
        const char *fault = read_setting(&at, &variables);
        if (fault) {
            strings_free(&variables);
            return cause_set(cause, -EINVAL, "line %zu: %s", line_number(text, at), fault);
        }
        at = strchrnul(at, '\n');
    }
    *ret = variables;
    return 0;
}

int env_file_read(const char *path, struct strings *ret, struct cause *cause) {
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return cause_set(cause, -EINVAL, "is %s, not a regular file",
                         S_ISFIFO(status.st_mode)  ? "a FIFO"
                         : S_ISDIR(status.st_mode) ? "a directory"
                                                   : "a device or socket");
    CLEANUP(closep) int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return cause_set(cause, -errno, "open: %s", strerror(errno));
    CLEANUP(buffer_free) struct buffer contents = { 0 };
    int r = buffer_read(&contents, fd, ENV_FILE_MAX_BYTES);
    if (r == -EFBIG)
        return cause_set(cause, r, "is larger than 1 MiB");
    if (r < 0)
        return cause_set(cause, r, "read: %s", strerror(-r));
    return env_file_parse(contents.data, contents.size, ret, cause);
}

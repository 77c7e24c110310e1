/* Left to itself, inih cuts long lines and values at " ;", and takes indentation for continuation,
 * all without a word. So it is fed each setting's `key =` alone, and the value is kept here. */
#include "config/ini.h"

#include "config/lines.h"

#include <ini.h>
#include <stdlib.h>
#include <string.h>

struct reader {
    struct load *load;
    section_handler *handle;
    struct lines lines;
    struct section section; /* its name is NULL before the first */
    char *setting, *value;  /* the line that inih has been given */
    uint32_t line;
};

static void refuse(struct reader *reader, const char *why) {
    load_error(reader->load, reader->line, "%s", why);
    reader->section.is_faulty = true;
}

static bool is_comment(const char *line) {
    return *line == '#' || *line == ';';
}

static void end_section(struct reader *reader) {
    if (reader->section.name)
        (void) reader->handle(reader->load, &reader->section);
    reader->section = (struct section){ .entries = reader->section.entries };
}

static void begin_section(struct reader *reader, char *line) {
    end_section(reader);
    char *end = strchr(line, ']');
    if (end) {
        *end = '\0';
        const char *rest = trim(end + 1);
        if (*rest != '\0' && !is_comment(rest))
            refuse(reader, "only a comment may follow the ] of a section's name");
    } else {
        refuse(reader, "the section's name lacks its closing ]");
    }
    reader->section.name = trim(line + 1);
    reader->section.line = reader->line;
}

/* Moves the lines that continue `line` up to its end. Yields its size. */
static size_t join_continuations(struct reader *reader, char *line) {
    size_t size = strlen(line);
    for (bool goes_on = line[size - 1] == '\\'; goes_on;) {
        line[--size] = '\0';
        const char *next = lines_next(&reader->lines);
        if (!next) {
            refuse(reader, "the line ends in \\, but the file ends there");
            break;
        }
        if (*next == ';')
            refuse(reader, "a continued line begins with ';', which could be a comment or part of "
                           "the value; use '#', or move the ';' to the line above");
        goes_on = text_ends_with(next, "\\");
        if (is_comment(next))
            next = goes_on ? "\\" : "";
        size_t next_size = strlen(next);
        memmove(line + size, next, next_size + 1);
        size += next_size;
    }
    return size;
}

static bool looks_like_crontab(const char *line) {
    size_t size = strspn(line, DIGITS "*/,-");
    return *line == '@' || (size > 0 && *line != '-' && strspn(line + size, BLANKS) > 0);
}

/* The size of `key =`, or 0 after saying why the line is no setting. */
static size_t measure_key(struct reader *reader, char *line) {
    size_t size = join_continuations(reader, line), key_size = strcspn(line, "=:");
    const char *lookalike = find_lookalike(line, key_size);
    struct cause cause;
    if (size > LINE_MAX_BYTES)
        (void) cause_set(&cause, 0, "the line is longer than %d bytes", LINE_MAX_BYTES);
    else if (lookalike)
        (void) cause_set(&cause, 0, "the line holds %s; retype it in plain ASCII", lookalike);
    else if (looks_like_crontab(line))
        (void) cause_set(&cause, 0,
                         "this looks like a crontab line; write it as 'schedule =' and "
                         "'command =' under a [name], or convert it with 'hbcron import'");
    else if (key_size == 0 || key_size == size || memchr(line, ';', key_size))
        (void) cause_set(&cause, 0,
                         "expected 'key = value' or '[name]'; to continue a line, end it in \\");
    else if (!reader->section.name)
        (void) cause_set(&cause, 0, "a setting must stand below a section's [name]");
    else
        return key_size + 1;
    refuse(reader, cause.text);
    return 0;
}

static char *feed(char *to, int room, void *context) {
    struct reader *reader = context;
    for (char *line; (line = lines_next(&reader->lines));) {
        reader->line = reader->lines.number;
        if (*line == '[')
            begin_section(reader, line);
        if (*line == '[' || *line == '\0' || is_comment(line))
            continue;
        size_t size = measure_key(reader, line);
        if (size == 0)
            continue;
        reader->setting = line;
        reader->value = trim(line + size);
        line[size - 1] = '\0';
        if (strlen(trim(line)) + sizeof "=" < (size_t) room) {
            memcpy(stpcpy(to, line), "=", sizeof "=");
            return to;
        }
        refuse(reader, "unknown key");
    }
    return NULL;
}

static int take_setting(void *context, UNUSED const char *section, const char *key,
                        UNUSED const char *value) {
    struct reader *reader = context;
    reader->setting[strlen(key)] = '\0';
    *APPEND(reader->section.entries, reader->section.entry_count) =
        (struct entry){ reader->setting, reader->value, reader->line };
    return 1;
}

void ini_read(struct load *load, char *text, section_handler *handle) {
    struct reader reader = { .load = load, .handle = handle, .lines = lines_of(text) };
    if (ini_parse_stream(feed, &reader, take_setting, &reader) != 0)
        refuse(&reader, "the file cannot be read as INI");
    end_section(&reader);
    free(reader.section.entries);
}

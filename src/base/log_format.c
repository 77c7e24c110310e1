#include "base/log_format.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

enum log_format log_format_detect(void) {
    /* The variable is inherited by whatever a service starts, so it must name our own output. */
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat output;
    if (journal && fstat(STDOUT_FILENO, &output) == 0) {
        CLEANUP(freep)
        char *ours = xasprintf("%ju:%ju", (uintmax_t) output.st_dev, (uintmax_t) output.st_ino);
        if (strcmp(journal, ours) == 0)
            return LOG_FORMAT_JOURNAL;
    }
    return isatty(STDOUT_FILENO) ? LOG_FORMAT_TEXT : LOG_FORMAT_JSON;
}

enum log_level log_entry_level(const json_t *entry) {
    const char *name = json_get_text(entry, "level");
    return (enum log_level) text_lookup(name, log_level_names, COUNT_OF(log_level_names));
}

void log_format_message(const json_t *entry, struct buffer *out) {
    const char *job = json_get_text(entry, "job"), *message = json_get_text(entry, "msg");
    if (job) {
        /* The bar keeps a job's own words from passing for ours. */
        buffer_add_text(out, job);
        buffer_add_text(out, json_object_get(entry, "line") ? "| " : ": ");
    }
    text_add_escaped(out, message, strlen(message));
}

static void add_text(const json_t *entry, struct buffer *out) {
    buffer_printf(out, "%s %-7s ", json_get_text(entry, "time"), json_get_text(entry, "level"));
    log_format_message(entry, out);
    buffer_add_text(out, "\n");
}

static char *journal_field(const char *key, const json_t *value) {
    CLEANUP(freep) char *dumped = json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY);
    char *field = xasprintf("HBCRON_%s=%s", key, dumped ? dumped : json_string_value(value));
    for (char *letter = field; *letter != '='; letter++)
        *letter = (char) toupper((unsigned char) *letter);
    return field;
}

static void send_to_journal(json_t *entry) {
    static const int priorities[] = { LOG_ERR, LOG_WARNING, LOG_INFO, LOG_DEBUG };
    CLEANUP(strings_free) struct strings fields = { 0 };
    struct buffer message = { 0 };
    buffer_add_text(&message, "MESSAGE=");
    log_format_message(entry, &message);
    strings_add(&fields, buffer_take(&message));
    strings_add(&fields, xasprintf("PRIORITY=%d", priorities[log_entry_level(entry)]));
    strings_add(&fields, xstrdup("SYSLOG_IDENTIFIER=hbcron"));

    static const char *const said_above[] = { "time", "level", "msg" };
    const char *key;
    json_t *value;
    json_object_foreach(entry, key, value)
        if (text_lookup(key, said_above, COUNT_OF(said_above)) < 0)
            strings_add(&fields, journal_field(key, value));

    CLEANUP(freep) struct iovec *vector = xcalloc(fields.count, sizeof *vector);
    for (size_t i = 0; i < fields.count; i++)
        vector[i] = (struct iovec){ fields.items[i], strlen(fields.items[i]) };
    (void) sd_journal_sendv(vector, (int) fields.count);
}

void log_format_entry(enum log_format format, json_t *entry, struct buffer *out) {
    switch (format) {
    case LOG_FORMAT_JOURNAL:
        send_to_journal(entry);
        break;
    case LOG_FORMAT_TEXT:
        add_text(entry, out);
        break;
    case LOG_FORMAT_AUTO:
        buffer_add_text(out, "hbcron: ");
        log_format_message(entry, out);
        buffer_add_text(out, "\n");
        break;
    case LOG_FORMAT_JSON:
        json_add_line(out, entry);
        break;
    }
}

static void set_line(json_t *entry, json_t *line) {
    json_put(entry, "msg", json_incref(line));
    json_put(entry, "line", line);
}

struct log_stencil log_stencil(enum log_format format, json_t *entry) {
    struct log_stencil stencil = { .format = format, .entry = entry };
    if (format == LOG_FORMAT_JOURNAL)
        return stencil;
    if (format == LOG_FORMAT_JSON)
        (void) json_object_del(entry, "msg");
    else
        set_line(entry, json_string(""));
    log_format_entry(format, entry, &stencil.head);
    stencil.head.size -= strlen(format == LOG_FORMAT_JSON ? "}\n" : "\n");
    return stencil;
}

void log_stencil_free(struct log_stencil *stencil) {
    buffer_free(&stencil->head);
    buffer_free(&stencil->quoted);
}

void log_format_line(struct log_stencil *stencil, const char *line, size_t size,
                     struct buffer *out) {
    if (stencil->format == LOG_FORMAT_JOURNAL) {
        set_line(stencil->entry, json_bytes(line, size));
        send_to_journal(stencil->entry);
        return;
    }
    buffer_add(out, stencil->head.data, stencil->head.size);
    if (stencil->format != LOG_FORMAT_JSON) {
        text_add_escaped(out, line, size);
        buffer_add_text(out, "\n");
        return;
    }
    struct buffer *quoted = &stencil->quoted;
    CLEANUP(json_decrefp) json_t *text = json_bytes(line, size);
    buffer_drop_front(quoted, quoted->size);
    json_add_line(quoted, text);
    buffer_add_text(out, ",\"msg\":");
    buffer_add(out, quoted->data, quoted->size - 1);
    buffer_add_text(out, ",\"line\":");
    buffer_add(out, quoted->data, quoted->size - 1);
    buffer_add_text(out, "}\n");
}

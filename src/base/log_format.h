/* A log entry as a JSON line, as text, or as journal fields. */
#pragma once

#include "base/log.h"

/* journal if standard output is the journal's, text if it is a terminal, else json. */
enum log_format log_format_detect(void);
enum log_level log_entry_level(const json_t *entry);

/* Adds "job: message", fit for a terminal. */
void log_format_message(const json_t *entry, struct buffer *out);
/* Adds the entry's line; for auto, a plain message. The journal is sent to directly, which may
 * block. */
void log_format_entry(enum log_format format, json_t *entry, struct buffer *out);

/* For many lines of output under one entry, whose other fields are then rendered only once. */
struct log_stencil {
    enum log_format format;
    json_t *entry;
    struct buffer head, quoted;
};
struct log_stencil log_stencil(enum log_format format, json_t *entry);
void log_stencil_free(struct log_stencil *stencil);
/* Adds the entry with `line` as its msg and line. */
void log_format_line(struct log_stencil *stencil, const char *line, size_t size,
                     struct buffer *out);

/* The log. An entry is a JSON object, whatever format it is written in. Until log_configure,
 * warnings and errors go to standard error as plain messages, as a command's should. After it,
 * or log_start, they are queued for a thread to write, so that no reader can hold us up. */
#pragma once

#include "base/json.h"

enum log_level {
    LEVEL_ERROR,
    LEVEL_WARNING,
    LEVEL_INFO,
    LEVEL_DEBUG,
};
extern const char *const log_level_names[LEVEL_DEBUG + 1];

enum log_format {
    LOG_FORMAT_AUTO,
    LOG_FORMAT_JOURNAL,
    LOG_FORMAT_JSON,
    LOG_FORMAT_TEXT,
};
extern const char *const log_format_names[LOG_FORMAT_TEXT + 1];

void log_configure(enum log_format format, enum log_level level);
bool log_wants(enum log_level level);

/* An entry with the fields that all have: time, level, msg and event. */
json_t *log_entry(enum log_level level, const char *event, const char *message);
json_t *log_entry_at(int64_t wall_us, enum log_level level, const char *event, const char *message);
/* Takes the entry over. */
void log_write(json_t *entry);
/* `job` may be NULL. */
void log_say(enum log_level level, const char *event, const char *job, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* Writes an entry for each line of `lines`: `entry`, which it takes over, with msg and line set. */
void log_write_lines(json_t *entry, const char *lines, size_t size);
/* Writes the bytes as they are, in their turn among the entries. */
void log_write_raw(int fd, const char *bytes, size_t size);
bool log_raw_has_failed(void);

/* Yields an eventfd that becomes readable when the lag has lessened. */
int log_start(void);
/* Wakes the writer, which it starts the first time. Once a loop turn is enough. */
void log_flush(void);

enum log_lag {
    LOG_KEEPING_UP,
    LOG_BEHIND,     /* jobs that print much should wait */
    LOG_FAR_BEHIND, /* all that print should */
};
enum log_lag log_lag(void);
/* About how many bytes the log makes of these lines of output. */
size_t log_weight(const char *lines, size_t size);

/* Waits until all is written. Unless it is patient, it gives up after five seconds, or after one in
 * which the reader took nothing. */
void log_drain(bool is_patient);

/* Bytes that grow. A zeroed buffer is empty; once added to, `data` always ends in a NUL. */
#pragma once

#include "base/memory.h"

struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_drop_front(struct buffer *buffer, size_t size);
/* Adds all that `fd` holds; -EFBIG if that is more than `limit` bytes. */
int buffer_read(struct buffer *buffer, int fd, size_t limit);
/* The contents as a string that the caller frees. Leaves the buffer empty. */
char *buffer_take(struct buffer *buffer);
/* Also fit for CLEANUP. */
void buffer_free(struct buffer *buffer);

/* Writes everything, waiting as long as that takes. */
int write_all(int fd, const void *bytes, size_t size);

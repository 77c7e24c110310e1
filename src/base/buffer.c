#include "base/buffer.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *reserve(struct buffer *buffer, size_t size) {
    if (buffer->capacity - buffer->size <= size) {
        buffer->capacity += buffer->capacity + size + 32;
        buffer->data = xreallocarray(buffer->data, buffer->capacity, 1);
        buffer->data[buffer->size] = '\0';
    }
    return buffer->data + buffer->size;
}

static void lengthen(struct buffer *buffer, size_t size) {
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

void buffer_add(struct buffer *buffer, const void *bytes, size_t size) {
    char *end = reserve(buffer, size);
    if (size > 0)
        memcpy(end, bytes, size);
    lengthen(buffer, size);
}

void buffer_add_text(struct buffer *buffer, const char *text) {
    buffer_add(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *text = xvasprintf(format, arguments);
    va_end(arguments);
    buffer_add_text(buffer, text);
}

void buffer_drop_front(struct buffer *buffer, size_t size) {
    if (size == 0)
        return;
    buffer->size -= size;
    memmove(buffer->data, buffer->data + size, buffer->size + 1);
}

int buffer_read(struct buffer *buffer, int fd, size_t limit) {
    for (size_t total = 0; total <= limit;) {
        char *end = reserve(buffer, 4096);
        ssize_t size = read(fd, end, buffer->capacity - buffer->size - 1);
        if (size == 0)
            return 0;
        if (size < 0 && errno == EINTR)
            continue;
        if (size < 0)
            return -errno;
        lengthen(buffer, (size_t) size);
        total += (size_t) size;
    }
    return -EFBIG;
}

char *buffer_take(struct buffer *buffer) {
    char *text = buffer->data ? buffer->data : xstrdup("");
    *buffer = (struct buffer){ 0 };
    return text;
}

void buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){ 0 };
}

int write_all(int fd, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *) bytes + done, size - done);
        if (written >= 0)
            done += (size_t) written;
        else if (errno == EAGAIN)
            (void) poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
        else if (errno != EINTR)
            return -errno;
    }
    return 0;
}

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void freep(void *pointer) {
    free(take_pointer(pointer));
}

void closep(const int *fd) {
    if (*fd >= 0)
        (void) close(*fd);
}

void *take_pointer(void *pointer) {
    void *taken;
    memcpy(&taken, pointer, sizeof taken);
    memset(pointer, 0, sizeof taken);
    return taken;
}

/* The capacity is the next power of two, so nobody has to store it. It is four at least: a short
 * array that is filled again and again would leave holes. */
void *array_grow(void *array, size_t count, size_t element_size) {
    if ((count & (count - 1)) == 0)
        array = xreallocarray(array, count < 2 ? 4 : 2 * count, element_size);
    memset((char *) array + count * element_size, 0, element_size);
    return array;
}

void *must(void *allocated) {
    if (allocated)
        return allocated;
    fputs("hbcron: out of memory\n", stderr);
    abort();
}

void *xmalloc(size_t size) {
    return must(malloc(size > 0 ? size : 1));
}

void *xcalloc(size_t count, size_t size) {
    return must(calloc(count > 0 ? count : 1, size));
}

void *xreallocarray(void *array, size_t count, size_t size) {
    return must(reallocarray(array, count > 0 ? count : 1, size));
}

void *xmemdup(const void *bytes, size_t size) {
    void *copy = xmalloc(size);
    return size > 0 ? memcpy(copy, bytes, size) : copy;
}

char *xstrdup(const char *text) {
    return must(strdup(text));
}

char *xstrndup(const char *text, size_t size) {
    return must(strndup(text, size));
}

char *xvasprintf(const char *format, va_list arguments) {
    char *text;
    return must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    return text;
}

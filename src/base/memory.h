/* Allocation that cannot fail, and ownership by scope. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *) (void *) ((char *) (pointer) - (offsetof(type, member))))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define UNUSED __attribute__((unused))

#define CLEANUP(function) __attribute__((cleanup(function)))
/* Defines `function`p, for CLEANUP. */
#define DEFINE_CLEANUP(type, function)                                                             \
    static inline void function##p(__typeof__(type) *pointer) {                                    \
        if (*pointer)                                                                              \
            (void) function(*pointer);                                                             \
    }
/* Hands a pointer over: yields it and leaves NULL behind. */
#define TAKE(pointer) ((__typeof__(pointer)) take_pointer(&(pointer)))
/* Lengthens a heap array by one zeroed element, and yields that element's address. */
#define APPEND(array, count)                                                                       \
    ((array) = array_grow((array), (count), sizeof *(array)), &(array)[(count)++])

void freep(void *pointer);
void closep(const int *fd);
void *take_pointer(void *pointer);
void *array_grow(void *array, size_t count, size_t element_size);

/* Yields `allocated`, or aborts if it is NULL. Recovery is the path that every crash takes. */
void *must(void *allocated) __attribute__((returns_nonnull));

void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
void *xmemdup(const void *bytes, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t size) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

#include "base/cause.h"

#include <stdio.h>

int cause_set(struct cause *cause, int error, const char *format, ...) {
    struct cause fresh; /* an argument may be the old text */
    va_list arguments;
    va_start(arguments, format);
    (void) vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    *cause = fresh;
    return error;
}

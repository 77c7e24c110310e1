/* Why a call failed, in words for a person. Its errno is for the program. */
#pragma once

#include "base/memory.h"

struct cause {
    char text[400];
};

/* Yields `error`, so that a failure is one statement. */
int cause_set(struct cause *cause, int error, const char *format, ...) PRINTF_LIKE(3, 4);

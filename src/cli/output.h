/* Other people's text: as it is, unless a terminal would take it for commands. */
#pragma once

#include "base/json.h"

#include <stdio.h>

/* Adds the bytes as they should be written to `fd`. */
void output_add(struct buffer *out, int fd, const char *bytes, size_t size);
/* Writes them at once. main reports a failure. */
void output_print(FILE *to, const char *bytes, size_t size);
/* Likewise a document, with no newline after it. */
void output_json(const json_t *document, size_t flags);

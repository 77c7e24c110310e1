/* Words as a shell quotes them. */
#pragma once

#include "base/text.h"

/* Adds the first word of `text`, honouring '...', "..." and \, and expanding nothing. Yields what
 * follows it, or NULL if a quote is left open. */
const char *words_read(const char *text, struct buffer *word);
/* Reads them all. -EINVAL for an open quote. */
int words_split(const char *text, struct strings *ret);
/* Adds `word` so that a shell, or words_split, reads it back as it is. */
void words_add_quoted(struct buffer *out, const char *word);

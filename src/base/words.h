/* Words as a shell quotes them. */
#pragma once

#include "base/text.h"

/* Splits at blanks, honouring '...', "..." and \, and expands nothing. -EINVAL for an open quote.
 */
int words_split(const char *text, struct strings *ret);
/* Adds `word` so that a shell, or words_split, reads it back as it is. */
void words_add_quoted(struct buffer *out, const char *word);

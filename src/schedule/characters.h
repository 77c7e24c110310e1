/* What word processors and web pages do to an expression that is copied from them. */
#pragma once

#include "base/cause.h"

/* -EINVAL, naming the character, unless `text` is all printable ASCII and white space. */
int check_characters(const char *text, struct cause *cause);

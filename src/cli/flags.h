/* From a command's words to its invocation, and to its help. */
#pragma once

#include "cli/cli.h"

/* `words` begin with the command's name. Yields 0 to go on, 1 if help was asked for, or
 * -EINVAL after saying what is wrong. */
int flags_parse(struct invocation *invocation, int count, char **words);
void invocation_free(struct invocation *invocation);

/* With NULL, the flags that every command takes. */
void flags_print_help(const struct command *command);

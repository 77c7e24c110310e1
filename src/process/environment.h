/* Lists of NAME=value. */
#pragma once

#include "base/text.h"
#include "process/process.h"

/* The last value of `name`, or NULL. */
const char *environment_get(const struct strings *variables, const char *name);
void environment_remove(struct strings *variables, const char *name);
/* Our own, less what systemd or another hbcron meant for this process alone. */
struct strings environment_inherit(void);

/* Each name once, with the value of the last layer that has it; a layer may be NULL. The
 * texts lie in one block with their list: free `items`, and nothing else. */
struct strings environment_merge(const struct strings *const *layers, size_t count);

/* The variables by which a child's descendants are known, wherever they go. */
struct strings environment_marks(const struct child_tag *tag);
/* Finds them in the NUL-separated `block`, and sets the tag's run_id and role. */
bool environment_read_marks(const struct buffer *block, struct child_tag *ret);

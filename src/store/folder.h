/* The state folder and the plain files in it. */
#pragma once

#include "base/cause.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define LEDGER_NAME "ledger.db"
#define LOCK_NAME "lock"
#define MARK_NAME "mark"

/* Opens a file to read and write, making it if need be, and keeps it from other users. */
int folder_open_file(const char *folder, const char *name, struct cause *cause);
/* What tells a file from a later one of the same name, while it is open; 0 if there is none. */
ino_t folder_inode(const char *folder, const char *name);
/* Whether the name is known to lead to another file now, or to none. A failing disk proves neither.
 */
bool folder_has_lost(const char *folder, const char *name, ino_t inode);
/* The bytes that we may still write; UINT64_MAX if that cannot be told. */
uint64_t folder_room(const char *folder);

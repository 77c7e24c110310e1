/* What a crontab's path says about it. "-" says nothing. */
#pragma once

#include <stdbool.h>

/* Whether it has a user column. */
bool crontab_is_system(const char *path);
/* The name of a file in cron's spool; else NULL if it has a user column, else our own user. The
 * caller frees it. */
char *crontab_owner(const char *path, bool is_said_to_be_system);
/* For struct file_kind. */
const char *crontab_why_skipped(const char *folder, const char *name);

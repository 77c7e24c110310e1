/* What a crontab's path says about it. "-" says nothing. */
#pragma once

#include <stdbool.h>

/* Whether it has a user column. */
bool crontab_is_system(const char *path);
/* The name of a file in cron's spool, else the caller. The caller frees it. */
char *crontab_owner(const char *path);
/* For struct file_kind. */
const char *crontab_why_skipped(const char *folder, const char *name);

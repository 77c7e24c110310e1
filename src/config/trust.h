/* Who may be able to write what we run. */
#pragma once

#include "config/load.h"

#include <sys/stat.h>

enum trust {
    TRUST_DEFAULT_PLACE, /* may be absent; only root and we may be able to write it */
    TRUST_NAMED,         /* anything but writable by all */
    TRUST_ANY,           /* nothing of it will run */
};

/* Who can write it and should not, or NULL. */
const char *trust_unsafe_writer(const char *path, const struct stat *status, enum trust trust);

/* These are for default places, and report a refusal. */
bool trust_folder_of(struct load *load, const char *path);
bool trust_link(struct load *load, const char *path);

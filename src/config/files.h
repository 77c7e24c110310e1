/* Finding and reading files, and whether to trust them. Faults are reported. */
#pragma once

#include "config/load.h"

enum trust {
    TRUST_DEFAULT_PLACE, /* may be absent; only root and we may be able to write it */
    TRUST_NAMED,         /* anything but writable by all */
    TRUST_ANY,           /* nothing of it will run */
};

struct file_kind {
    /* Why a folder's file is left unread, or NULL. */
    const char *(*why_skipped)(const char *folder, const char *name);
    /* `text` may be changed. load_file has the path. */
    void (*read)(struct load *load, char *text);
};

/* Reads a file, or each file of a folder. */
void files_read(struct load *load, const char *path, enum trust trust,
                const struct file_kind *kind);
/* One file's text, for the caller to free; NULL if it is absent or faulty. */
char *files_read_text(struct load *load, const char *path, enum trust trust);
/* Likewise for standard input, which can then be read again. */
char *files_read_input(struct load *load);

/* The folder of hbcron.conf and jobs.d, for the caller to free; NULL for a user with no home. */
char *files_default_folder(void);

/* Reading files and folders. Faults are reported. */
#pragma once

#include "config/trust.h"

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

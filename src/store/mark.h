/* The mark's file. It is never cleared: the commit that makes a mark needless records the mark's
 * identity, so the two cannot be parted by a crash. */
#pragma once

#include "store/store.h"

struct mark_file {
    int fd; /* -1 until the file exists, with its space */
    struct mark mark;
    uint64_t identity; /* 0 if the file was never written */
};

/* Makes the file if need be, and reads it. */
int mark_open(struct mark_file *file, const char *folder, struct cause *cause);
void mark_close(struct mark_file *file);
/* Opens it again if that had failed, or it has been deleted. */
int mark_keep_open(struct mark_file *file, const char *folder);
int mark_write(struct mark_file *file, const char *folder, const struct mark *mark);

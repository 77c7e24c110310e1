/* The inotify watches that tell when a path comes to mean something else. Each is on the very file,
 * link or folder that it is about, so that busy neighbours wake nobody. */
#pragma once

#include "base/index.h"
#include "base/text.h"

#include <sys/inotify.h>
#include <time.h>

struct watches {
    int fd;
    struct index by_number;
    struct index passed; /* the paths of folders on the way, while paths are being added */

    const struct watches *previous;
    struct timespec read_at; /* when the files began to be read */
    bool is_stale;           /* something changed since then, before it had a watch */

    int error; /* the first, and where */
    char *error_path;
};

/* An empty set, to take the place of `previous`. */
struct watches watches_begin(const struct watches *previous, struct timespec read_at);
/* Watches a file, or a folder's files, and every link and folder on the way. It need not exist. */
void watches_add(struct watches *watches, const char *path);
/* Gives up what only the previous set needed. */
void watches_end(struct watches *watches);
void watches_free(struct watches *watches);

/* Whether the event calls for reading the files again. */
bool watches_heed(const struct watches *watches, const struct inotify_event *event,
                  bool any_name_is_read);

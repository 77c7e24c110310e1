#include "daemon/watches.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LINKS_MAX = 40, /* as in the kernel */

    ON_WAY = IN_DELETE_SELF | IN_MOVE_SELF,
    ON_FILE = ON_WAY | IN_ATTRIB | IN_CLOSE_WRITE, /* to be renamed over is to lose a link */
    ON_ARRIVAL = IN_CREATE | IN_MOVED_TO,
    ON_FOLDER = ON_FILE | ON_ARRIVAL | IN_DELETE | IN_MOVED_FROM,
};

struct watch {
    int number; /* the key of the index */
    uint32_t mask;
    char *path;
    struct strings awaited; /* names that this folder lacks */
};

DEFINE_CLEANUP(DIR *, closedir)

struct watches watches_begin(const struct watches *previous, struct timespec read_at) {
    return (struct watches){
        .fd = previous->fd,
        .by_number.compare = compare_int,
        .passed.compare = compare_text,
        .previous = previous,
        .read_at = read_at,
    };
}

static bool has_changed(const struct watches *watches, int folder, const char *name) {
    struct stat status;
    const struct timespec *then = &watches->read_at, *last = &status.st_ctim;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || last->tv_sec > then->tv_sec ||
           (last->tv_sec == then->tv_sec && last->tv_nsec >= then->tv_nsec);
}

static bool has_changed_within(const struct watches *watches, const char *path) {
    CLEANUP(closedirp) DIR *folder = opendir(path);
    for (const struct dirent *file; folder && (file = readdir(folder));)
        if (*file->d_name != '.' && has_changed(watches, dirfd(folder), file->d_name))
            return true;
    return false;
}

static bool is_new(const struct watches *watches, int number, uint32_t mask) {
    const struct watch *old = index_find(&watches->previous->by_number, &number);
    return !old || (mask & ~old->mask) != 0;
}

static struct watch *watch_add(struct watches *watches, const char *path, uint32_t mask) {
    int number = inotify_add_watch(watches->fd, path, mask | IN_DONT_FOLLOW | IN_MASK_ADD);
    if (number < 0) {
        watches->is_stale |= errno == ENOENT;
        /* What we may not read we have not loaded, or only pass through. */
        if (errno != ENOENT && errno != EACCES && watches->error == 0) {
            watches->error = -errno;
            watches->error_path = xstrdup(path);
        }
        return NULL;
    }
    if (mask != ON_WAY && !watches->is_stale && is_new(watches, number, mask))
        watches->is_stale = has_changed(watches, AT_FDCWD, path) ||
                            (mask == ON_FOLDER && has_changed_within(watches, path));
    struct watch *watch = index_find(&watches->by_number, &number);
    if (!watch) {
        watch = xmalloc(sizeof *watch);
        *watch = (struct watch){ .number = number, .path = xstrdup(path) };
        (void) index_add(&watches->by_number, watch);
    }
    watch->mask |= mask;
    return watch;
}

/* A path, part of the way through being resolved. */
struct walk {
    struct buffer reached; /* it has no link in it, and ends in a slash while it is a folder */
    char *text;
    const char *rest; /* of `text` */
    unsigned links;
};

static void walk_into(struct walk *walk, const char *path) {
    char *text = xasprintf("%s/%s", path, walk->rest);
    free(walk->text);
    walk->text = text;
    walk->rest = text + strspn(text, "/");
    if (*path == '/') {
        walk->reached.size = 0;
        buffer_add_text(&walk->reached, "/");
    }
}

static void await_name(struct watches *watches, const char *folder, const char *path,
                       bool is_last) {
    const char *name = path + strlen(folder);
    struct watch *watch = watch_add(watches, folder, ON_ARRIVAL | (is_last ? IN_CLOSE_WRITE : 0));
    if (watch && !strings_contain(&watch->awaited, name))
        strings_add(&watch->awaited, xstrdup(name));
    watches->is_stale |= watch && lstat(path, &(struct stat){ 0 }) == 0;
}

static bool follow_link(struct watches *watches, struct walk *walk, const char *path) {
    char target[PATH_MAX] = "";
    (void) watch_add(watches, path, ON_FILE);
    if (readlink(path, target, sizeof target - 1) <= 0 || ++walk->links > LINKS_MAX)
        return false;
    walk_into(walk, target);
    return true;
}

/* Takes the next name of the path, and yields whether to go on. */
static bool step(struct watches *watches, struct walk *walk) {
    size_t length = strcspn(walk->rest, "/");
    CLEANUP(freep) char *path = xasprintf("%s%.*s", walk->reached.data, (int) length, walk->rest);
    walk->rest += length + strspn(walk->rest + length, "/");
    bool is_last = *walk->rest == '\0', is_passed = index_find(&watches->passed, path);
    struct stat status = { .st_mode = S_IFDIR };
    if (!is_passed && lstat(path, &status) < 0) {
        if (errno == ENOENT)
            await_name(watches, walk->reached.data, path, is_last);
        return false;
    }
    if (S_ISLNK(status.st_mode))
        return follow_link(watches, walk, path);
    if (is_last || !S_ISDIR(status.st_mode)) {
        (void) watch_add(watches, path, S_ISDIR(status.st_mode) ? ON_FOLDER : ON_FILE);
        return false;
    }
    buffer_printf(&walk->reached, "%s/", path + walk->reached.size);
    if (!is_passed)
        (void) watch_add(watches, index_add(&watches->passed, TAKE(path)), ON_WAY);
    return true;
}

void watches_add(struct watches *watches, const char *path) {
    struct walk walk = { .rest = "" };
    buffer_add_text(&walk.reached, "./");
    walk_into(&walk, path);
    while (step(watches, &walk))
        continue;
    buffer_free(&walk.reached);
    free(walk.text);
}

static void give_up(void *key, void *context) {
    const struct watches *watches = context;
    const struct watch *old = key, *kept = index_find(&watches->by_number, &old->number);
    if (!kept)
        (void) inotify_rm_watch(watches->fd, old->number);
    else if (old->mask & ~kept->mask)
        (void) inotify_add_watch(watches->fd, kept->path, kept->mask | IN_DONT_FOLLOW);
}

void watches_end(struct watches *watches) {
    index_each(&TAKE(watches->previous)->by_number, give_up, watches);
    index_clear(&watches->passed, free);
}

static void watch_free(void *key) {
    struct watch *watch = key;
    free(watch->path);
    strings_free(&watch->awaited);
    free(watch);
}

void watches_free(struct watches *watches) {
    index_clear(&watches->by_number, watch_free);
    free(watches->error_path);
}

/* Its writer has yet to close it. A link, hard or soft, is whole from the start. */
static bool is_fresh_file(const struct watch *folder, const char *name) {
    CLEANUP(freep) char *path = xasprintf("%s/%s", folder->path, name);
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1;
}

bool watches_heed(const struct watches *watches, const struct inotify_event *event,
                  bool any_name_is_read) {
    const struct watch *watch = index_find(&watches->by_number, &event->wd);
    if (!watch || event->len == 0)
        return watch || (event->mask & IN_Q_OVERFLOW);
    const char *name = event->name;
    bool is_listed = watch->mask == ON_FOLDER && *name != '.';
    /* Any other file is worth a warning, but what it holds is nothing to us. One made with
     * O_TMPFILE is closed under the name "#inode". */
    bool is_read = any_name_is_read || text_ends_with(name, ".ini") || *name == '#';
    if (!(is_listed && is_read) && !strings_contain(&watch->awaited, name))
        return is_listed && !(event->mask & (IN_CLOSE_WRITE | IN_ATTRIB));
    return !(event->mask & IN_CREATE) || !is_fresh_file(watch, name);
}

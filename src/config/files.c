#include "config/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
#define OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

DEFINE_CLEANUP(DIR *, closedir)

static void watch(struct load *load, const char *path) {
    strings_add(&load->config->watched_paths, xstrdup(path));
}

struct place {
    int folder;       /* AT_FDCWD, or the folder that is being listed */
    const char *name; /* within it */
    const char *path;
    enum trust trust;
};

static int follow_link(struct load *load, const struct place *place) {
    if (place->folder != AT_FDCWD)
        watch(load, place->path);
    if (place->trust == TRUST_DEFAULT_PLACE && !trust_link(load, place->path))
        return -1;
    int fd = openat(place->folder, place->name, OPEN_FLAGS);
    if (fd < 0 && errno == ENOENT)
        load_error(load, 0, "it is a dangling symbolic link: its target does not exist");
    else if (fd < 0)
        load_error(load, 0, "cannot follow the symbolic link: %s", strerror(errno));
    return fd;
}

/* A read lease is refused while a writer has the file, and keeps a new one waiting until we close
 * it. Network file systems refuse it always. Its signal is one that does nothing. */
static bool has_writer(int fd) {
    struct statfs system;
    return fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) < 0 &&
           errno == EAGAIN && fstatfs(fd, &system) == 0 && system.f_type != NFS_SUPER_MAGIC &&
           (uint32_t) system.f_type != CIFS_SUPER_MAGIC &&
           (uint32_t) system.f_type != SMB2_SUPER_MAGIC;
}

/* A descriptor, or -1. */
static int open_place(struct load *load, const struct place *place, struct stat *status) {
    load_enter(load, place->path);
    bool is_listed = place->folder != AT_FDCWD;
    int fd = openat(place->folder, place->name, OPEN_FLAGS | O_NOFOLLOW);
    if (fd < 0 && errno == ELOOP)
        fd = follow_link(load, place);
    else if (fd < 0 && errno == ENXIO)
        load_error(load, 0, "it is a socket or a device, not a regular file");
    else if (fd < 0 && !(errno == ENOENT && (is_listed || place->trust == TRUST_DEFAULT_PLACE)))
        load_error(load, 0, "cannot open it: %s", strerror(errno));
    if (fd < 0)
        return -1;

    const char *why = NULL;
    if (fstat(fd, status) < 0)
        why = strerror(errno);
    else if (S_ISFIFO(status->st_mode))
        why = "it is a FIFO or pipe, not a regular file";
    else if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode))
        why = "it is a device, not a regular file";
    else if ((load->previous || load->sources->runs_jobs) && S_ISREG(status->st_mode) &&
             has_writer(fd))
        why = "it is still being written; it is read once it is closed";
    else
        why = trust_unsafe_writer(place->path, status, place->trust);
    if (!why)
        return fd;
    load_error(load, 0, "refused: %s", why);
    (void) close(fd);
    return -1;
}

static bool read_text(struct load *load, int fd, struct buffer *text) {
    text->size = 0;
    buffer_add_text(text, "");
    int r = buffer_read(text, fd, FILE_MAX_BYTES);
    if (r == -EFBIG)
        load_error(load, 0, "the file is larger than %d MiB", FILE_MAX_BYTES >> 20);
    else if (r == -EISDIR)
        load_error(load, 0, "it is a folder, not a regular file");
    else if (r < 0)
        load_error(load, 0, "cannot read it: %s", strerror(-r));
    else if (strlen(text->data) < text->size)
        load_error(load, 0, "the file holds NUL bytes, as UTF-16 does; save it as UTF-8");
    else
        return true;
    return false;
}

static bool is_leftover(const char *name) {
    static const char *const patterns[] = {
        "*~",        "#*#",      "*.sw[a-p]", "*.bak",     "*.orig",   "*.rej",
        "*.tmp",     "*.save",   "*.dpkg-*",  "*.ucf-*",   "*.rpmnew", "*.rpmsave",
        "*.rpmorig", "*.pacnew", "*.pacsave", "*.apk-new", "4913", /* with which vim tries the
                                                                      folder */
    };
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static int compare_names(const void *a, const void *b, void *names) {
    return strcmp((char *) names + *(const size_t *) a, (char *) names + *(const size_t *) b);
}

/* The names lie in one block, for the reason given in memo.h. */
struct listing {
    struct buffer names;
    size_t *starts; /* in the order of the names */
    size_t count;
};

static void listing_free(struct listing *listing) {
    buffer_free(&listing->names);
    free(listing->starts);
}

static int list_folder(int fd, struct listing *listing) {
    CLEANUP(closedirp) DIR *folder = fdopendir(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (!folder)
        return -errno;
    for (const struct dirent *file; (errno = 0, file = readdir(folder));) {
        *APPEND(listing->starts, listing->count) = listing->names.size;
        buffer_add(&listing->names, file->d_name, strlen(file->d_name) + 1);
    }
    if (errno != 0)
        return -errno;
    if (listing->count > 0)
        qsort_r(listing->starts, listing->count, sizeof(size_t), compare_names,
                listing->names.data);
    return 0;
}

static void read_folder(struct load *load, int fd, const struct place *folder,
                        const struct file_kind *kind) {
    CLEANUP(listing_free) struct listing listing = { 0 };
    int r = list_folder(fd, &listing);
    if (r < 0)
        load_error(load, 0, "cannot list it: %s", strerror(-r));
    CLEANUP(buffer_free) struct buffer path = { 0 };
    CLEANUP(buffer_free) struct buffer text = { 0 };
    buffer_printf(&path, "%s/", folder->path);
    for (size_t i = 0, prefix_size = path.size; r == 0 && i < listing.count; i++) {
        const char *name = listing.names.data + listing.starts[i];
        if (*name == '.' || (!text_ends_with(name, ".ini") && is_leftover(name)))
            continue;
        path.size = prefix_size;
        buffer_add_text(&path, name);
        const char *why_skipped = kind->why_skipped(folder->path, name);
        if (why_skipped) {
            load_enter(load, path.data);
            load_warning(load, 0, "not read: %s", why_skipped);
            continue;
        }
        struct stat status;
        CLEANUP(closep)
        int file = open_place(load, &(struct place){ fd, name, path.data, folder->trust }, &status);
        if (file >= 0 && read_text(load, file, &text))
            kind->read(load, text.data);
    }
}

void files_read(struct load *load, const char *path, enum trust trust,
                const struct file_kind *kind) {
    CLEANUP(freep) char *plain = xstrdup(path);
    while (strlen(plain) > 1 && text_ends_with(plain, "/"))
        plain[strlen(plain) - 1] = '\0';
    watch(load, plain);
    const struct place place = { AT_FDCWD, plain, plain, trust };
    struct stat status;
    CLEANUP(closep) int fd = open_place(load, &place, &status);
    CLEANUP(buffer_free) struct buffer text = { 0 };
    if (fd >= 0 && S_ISDIR(status.st_mode))
        read_folder(load, fd, &place, kind);
    else if (fd >= 0 && read_text(load, fd, &text))
        kind->read(load, text.data);
}

char *files_read_text(struct load *load, const char *path, enum trust trust) {
    watch(load, path);
    struct stat status;
    CLEANUP(closep)
    int fd = open_place(load, &(struct place){ AT_FDCWD, path, path, trust }, &status);
    if (fd < 0 || (trust == TRUST_DEFAULT_PLACE && !trust_folder_of(load, path)))
        return NULL;
    CLEANUP(buffer_free) struct buffer text = { 0 };
    return read_text(load, fd, &text) ? buffer_take(&text) : NULL;
}

/* Unlike memory, a descriptor also outlives an upgrade. */
static int keep_as_input(const struct buffer *text) {
    CLEANUP(closep) int fd = memfd_create("crontab", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || write_all(fd, text->data, text->size) < 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE) < 0 || dup2(fd, STDIN_FILENO) < 0)
        return -errno;
    return 0;
}

char *files_read_input(struct load *load) {
    load_enter(load, "-");
    bool is_kept = fcntl(STDIN_FILENO, F_GET_SEALS) == F_SEAL_WRITE;
    if (is_kept)
        (void) lseek(STDIN_FILENO, 0, SEEK_SET);
    CLEANUP(buffer_free) struct buffer text = { 0 };
    bool is_good = read_text(load, STDIN_FILENO, &text);
    int r = is_kept ? 0 : keep_as_input(&text);
    if (r < 0)
        load_error(load, 0, "cannot keep standard input for reloads: %s", strerror(-r));
    return is_good ? buffer_take(&text) : NULL;
}

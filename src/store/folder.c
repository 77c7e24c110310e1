#include "store/folder.h"

#include "store/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

DEFINE_CLEANUP(DIR *, closedir)

static int unusable(const char *folder, const char *name, struct cause *cause) {
    int error = errno;
    return cause_set(cause, -error,
                     "cannot keep state in %s: %s%s%s; name a writable folder with --state-dir",
                     folder, name, *name ? ": " : "", strerror(error));
}

static int make_folders(const char *folder) {
    CLEANUP(freep) char *path = xasprintf("%s/", folder);
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (access(path, F_OK) < 0 && mkdir(path, 0700) < 0 && errno != EEXIST)
            return -errno;
        *slash = '/';
    }
    return 0;
}

static bool holds_only_state(DIR *listing) {
    static const char *const names[] = { ".", "..", "lost+found", LOCK_NAME, MARK_NAME };
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (text_lookup(entry->d_name, names, COUNT_OF(names)) < 0 &&
            !text_starts_with(entry->d_name, LEDGER_NAME) &&
            !text_starts_with(entry->d_name, "control"))
            return false;
    return true;
}

/* A folder with other uses, such as /tmp or /var/lib, is not ours to close. */
static int prepare_folder(const char *folder, struct cause *cause) {
    if (make_folders(folder) < 0)
        return unusable(folder, "", cause);
    CLEANUP(closedirp) DIR *listing = opendir(folder);
    struct stat status;
    if (!listing || fstat(dirfd(listing), &status) < 0 || access(folder, W_OK) < 0)
        return unusable(folder, "", cause);
    if ((status.st_mode & 077) != 0 && status.st_uid == geteuid() && !(status.st_mode & S_ISVTX) &&
        holds_only_state(listing))
        (void) fchmod(dirfd(listing), 0700);
    return 0;
}

/* In a folder such as /tmp, anyone could have made the file first. */
static bool is_planted(const char *folder, const struct stat *file) {
    struct stat status;
    return file->st_uid != geteuid() && file->st_uid != 0 && stat(folder, &status) == 0 &&
           (status.st_mode & S_ISVTX) && file->st_uid != status.st_uid;
}

int folder_open_file(const char *folder, const char *name, struct cause *cause) {
    CLEANUP(freep) char *path = xasprintf("%s/%s", folder, name);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return unusable(folder, name, cause);
    struct stat status;
    if (fstat(fd, &status) < 0 || is_planted(folder, &status)) {
        (void) close(fd);
        return cause_set(cause, -EPERM, "%s belongs to another user; name a private --state-dir",
                         path);
    }
    if ((status.st_mode & 0777) != 0600)
        (void) fchmod(fd, 0600); /* not all file systems have modes */
    return fd;
}

ino_t folder_inode(const char *folder, const char *name) {
    CLEANUP(freep) char *path = xasprintf("%s/%s", folder, name);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

bool folder_has_lost(const char *folder, const char *name, ino_t inode) {
    CLEANUP(freep) char *path = xasprintf("%s/%s", folder, name);
    struct stat status;
    if (stat(path, &status) == 0)
        return status.st_ino != inode;
    return inode != 0 && (errno == ENOENT || errno == ENOTDIR);
}

uint64_t folder_room(const char *folder) {
    struct statvfs status;
    if (statvfs(folder, &status) < 0 || status.f_blocks == 0)
        return UINT64_MAX;
    return (uint64_t) (geteuid() == 0 ? status.f_bfree : status.f_bavail) * status.f_frsize;
}

/* Not flock: a child would share that from fork to exec, and keep it if it hung there. */
static int take_lock(int fd, const char *folder, bool wait, struct cause *cause) {
    struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
    if (fcntl(fd, wait ? F_SETLKW : F_SETLK, &lock) == 0)
        return 0;
    if (errno != EAGAIN && errno != EACCES)
        return unusable(folder, LOCK_NAME, cause);
    if (fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_pid > 0)
        return cause_set(cause, -EBUSY, "another hbcron (pid %d) is already running on %s",
                         lock.l_pid, folder);
    return cause_set(cause, -EBUSY, "another hbcron is already running on %s", folder);
}

int store_lock(const char *folder, bool wait, struct cause *cause) {
    int r = prepare_folder(folder, cause);
    if (r < 0)
        return r;
    int fd = folder_open_file(folder, LOCK_NAME, cause);
    if (fd < 0)
        return fd;
    r = take_lock(fd, folder, wait, cause);
    if (r < 0) {
        (void) close(fd);
        return r;
    }
    return fd;
}

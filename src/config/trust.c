#include "config/trust.h"

#include <errno.h>
#include <grp.h>
#include <libgen.h>
#include <limits.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    LINKS_MAX = 40, /* as in the kernel */
};

/* Many systems give each user a group of their own, and a umask that lets it write. */
static bool is_own_group(gid_t gid, const char *path) {
    const struct passwd *user = geteuid() != 0 ? getpwuid(geteuid()) : NULL;
    const struct group *group = user && user->pw_gid == gid ? getgrgid(gid) : NULL;
    if (!group || strcmp(group->gr_name, user->pw_name) != 0)
        return false;
    for (char **member = group->gr_mem; *member; member++)
        if (strcmp(*member, user->pw_name) != 0)
            return false;
    return getxattr(path, "system.posix_acl_access", NULL, 0) < 0;
}

const char *trust_unsafe_writer(const char *path, const struct stat *status, enum trust trust) {
    const char *who = NULL;
    if (trust != TRUST_ANY && (status->st_mode & S_IWOTH))
        who = "anyone can write it (chmod o-w)";
    else if (trust != TRUST_DEFAULT_PLACE)
        return NULL;
    else if (status->st_uid != 0 && status->st_uid != geteuid())
        who = "it belongs to another user, who can write it (chown)";
    else if ((status->st_mode & S_IWGRP) && !is_own_group(status->st_gid, path))
        who = "its group can write it (chmod g-w)";
    struct statvfs mount;
    return who && statvfs(path, &mount) == 0 && (mount.f_flag & ST_RDONLY) ? NULL : who;
}

bool trust_folder_of(struct load *load, const char *path) {
    CLEANUP(freep) char *copy = xstrdup(path);
    const char *folder = dirname(copy);
    struct stat status;
    const char *who = stat(folder, &status) < 0
                          ? strerror(errno)
                          : trust_unsafe_writer(folder, &status, TRUST_DEFAULT_PLACE);
    if (who)
        load_error(load, 0, "refused for its folder %s: %s", folder, who);
    return !who;
}

/* In a sticky folder such as /tmp, others can replace only what they own. */
static const char *who_can_divert(const char *way, const struct stat *status) {
    if (S_ISLNK(status->st_mode))
        return status->st_uid == 0 ? NULL : "it is a link of another user (chown -h)";
    if (!S_ISDIR(status->st_mode) || ((status->st_mode & S_ISVTX) && status->st_uid == 0))
        return NULL;
    return trust_unsafe_writer(way, status, TRUST_DEFAULT_PLACE);
}

/* Judges the absolute `path` as far as its first link, and leaves in `*ret` where that leads. What
 * cannot be reached passes, for opening it will say why. */
static bool way_is_roots(struct load *load, const char *path, char **ret) {
    for (const char *end = path; *end != '\0';) {
        const char *name = end + 1;
        end = strchrnul(name, '/');
        CLEANUP(freep) char *way = xstrndup(path, (size_t) (end - path));
        struct stat status;
        const char *who = lstat(way, &status) == 0 ? who_can_divert(way, &status) : NULL;
        if (who) {
            load_error(load, 0, "refused for %s, on the way to its target: %s", way, who);
            return false;
        }
        char target[PATH_MAX] = "";
        if (readlink(way, target, sizeof target - 1) > 0) {
            *ret =
                xasprintf("%.*s%s%s", *target == '/' ? 0 : (int) (name - path), path, target, end);
            break;
        }
    }
    return true;
}

/* Whoever can change a step of the way could aim the link at any file that only root may read. */
bool trust_link(struct load *load, const char *path) {
    CLEANUP(freep) char *target = realpath(path, NULL);
    if (target && !trust_folder_of(load, target))
        return false;
    CLEANUP(freep) char *next = geteuid() == 0 ? xstrdup(path) : NULL;
    for (int links = 0; next; links++) {
        CLEANUP(freep) char *way = TAKE(next);
        if (links > LINKS_MAX)
            break; /* a loop, which cannot be opened */
        if (!way_is_roots(load, way, &next))
            return false;
    }
    return true;
}

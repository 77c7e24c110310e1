#include "config/crontab_place.h"

#include "config/lines.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool folder_ends_with(const char *folder, const char *const *endings) {
    CLEANUP(freep) char *resolved = realpath(folder, NULL);
    for (; *endings; endings++)
        if (text_ends_with(folder, *endings) || (resolved && text_ends_with(resolved, *endings)))
            return true;
    return false;
}

static bool lies_in(const char *path, const char *const *folders) {
    const char *slash = strrchr(path, '/');
    CLEANUP(freep) char *folder = slash ? xstrndup(path, (size_t) (slash - path)) : xstrdup(".");
    return strcmp(path, "-") != 0 && folder_ends_with(folder, folders);
}

static const char *const cron_d[] = { "/etc/cron.d", NULL };

bool crontab_is_system(const char *path) {
    CLEANUP(freep) char *resolved = strcmp(path, "-") != 0 ? realpath(path, NULL) : NULL;
    return lies_in(path, cron_d) || (resolved && lies_in(resolved, cron_d)) ||
           text_ends_with(path, "/etc/crontab") ||
           (resolved && text_ends_with(resolved, "/etc/crontab"));
}

const char *crontab_why_skipped(const char *folder, const char *name) {
    if (consists_of(name, LETTERS DIGITS "_-") || !folder_ends_with(folder, cron_d))
        return NULL;
    return "cron too reads only files named with letters, digits, '_' and '-' here";
}

static char *spool_owner(const char *path) {
    static const char *const spools[] = { "/spool/cron", "/spool/cron/crontabs", "/cron/tabs",
                                          "/etc/crontabs", NULL };
    if (lies_in(path, spools))
        return xstrdup(basename(path));
    CLEANUP(freep) char *resolved = strcmp(path, "-") != 0 ? realpath(path, NULL) : NULL;
    return resolved && lies_in(resolved, spools) ? xstrdup(basename(resolved)) : NULL;
}

/* Users write their own files in the spool, so a user column there would let them name root. */
char *crontab_owner(const char *path, bool is_said_to_be_system) {
    char *owner = spool_owner(path);
    if (owner || is_said_to_be_system || crontab_is_system(path))
        return owner;
    const struct passwd *caller = getpwuid(geteuid());
    return caller ? xstrdup(caller->pw_name) : xasprintf("%u", geteuid());
}

#include "config/places.h"

#include "config/config.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

/* For root, `system_folder`; else ours within an XDG base folder. */
static char *default_folder(const char *system_folder, const char *variable, const char *in_home) {
    if (geteuid() == 0)
        return xstrdup(system_folder);
    const char *base = getenv(variable), *home = getenv("HOME");
    if (base && *base == '/')
        return xasprintf("%s/hbcron", base);
    if (!home || *home != '/') {
        const struct passwd *user = getpwuid(geteuid());
        home = user ? user->pw_dir : NULL;
    }
    return home ? xasprintf("%s/%s/hbcron", home, in_home) : NULL;
}

char *places_config_folder(void) {
    return default_folder("/etc/hbcron", "XDG_CONFIG_HOME", ".config");
}

int config_default_state_dir(char **ret, struct cause *cause) {
    char *folder = default_folder("/var/lib/hbcron", "XDG_STATE_HOME", ".local/state");
    if (!folder)
        return cause_set(cause, -ENOENT,
                         "this user has no home to keep state in; name a folder with --state-dir");
    *ret = folder;
    return 0;
}

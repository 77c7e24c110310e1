#include "process/account.h"

#include "process/call.h"
#include "process/environment.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    NO_GROUP = 65534, /* for a uid without a passwd entry, which must not keep the daemon's */
};

static bool parse_id(const char *text, id_t *ret) {
    int64_t id;
    if (text_to_integer(text, 0, UINT32_MAX - 1, &id) < 0)
        return false;
    *ret = (id_t) id;
    return true;
}

/* After a lookup that yielded nothing: whether it broke, or there is just no such entry. */
static bool lookup_broke(void) {
    return errno != 0 && errno != ENOENT && errno != ESRCH;
}

static int lookup_failed(struct cause *cause, const char *call, const char *name,
                         const char *kind) {
    if (lookup_broke())
        return call_failed(cause, call, name);
    return cause_set(cause, -ENOENT, "%s %s: no such %s", call, name, kind);
}

static int find_user(const char *user, struct account *account, struct cause *cause) {
    account->uid = geteuid();
    bool by_name = user && !parse_id(user, &account->uid);
    errno = 0;
    const struct passwd *entry = by_name ? getpwnam(user) : getpwuid(account->uid);
    if (!entry && by_name)
        return lookup_failed(cause, "getpwnam", user, "user");
    if (!entry && lookup_broke() && account->uid != geteuid())
        return call_failed(cause, "getpwuid", user);
    account->has_entry = entry;
    if (entry) {
        if (strlen(entry->pw_name) >= sizeof account->name ||
            strlen(entry->pw_dir) >= sizeof account->home)
            return cause_set(cause, -ENAMETOOLONG, "user %u: its name or home is too long",
                             entry->pw_uid);
        account->uid = entry->pw_uid;
        COPY_TEXT(account->name, entry->pw_name);
        COPY_TEXT(account->home, entry->pw_dir);
    }
    account->is_ours = account->uid == geteuid();
    account->gid = account->is_ours ? getegid() : entry ? entry->pw_gid : NO_GROUP;
    return 0;
}

static int find_group(const char *group, gid_t *ret, struct cause *cause) {
    if (parse_id(group, ret))
        return 0;
    errno = 0;
    const struct group *entry = getgrnam(group);
    if (!entry)
        return lookup_failed(cause, "getgrnam", group, "group");
    *ret = entry->gr_gid;
    return 0;
}

/* Groups past the kernel's limit are left out, as at a login. */
static int list_groups(struct account *account, struct cause *cause) {
    int count = account->has_entry ? NGROUPS_MAX : 1;
    account->groups[0] = account->gid;
    if (account->has_entry &&
        getgrouplist(account->name, account->gid, account->groups, &count) < 0 &&
        count <= NGROUPS_MAX)
        return call_failed(cause, "getgrouplist", account->name);
    account->group_count = (size_t) MIN(count, NGROUPS_MAX);
    return 0;
}

int account_find(const char *user, const char *group, struct account *ret, struct cause *cause) {
    int r = find_user(user, ret, cause);
    if (r >= 0 && group)
        r = find_group(group, &ret->gid, cause);
    return r < 0 || ret->is_ours ? r : list_groups(ret, cause);
}

void account_copy(struct account *to, const struct account *from) {
    memcpy(to, from, offsetof(struct account, groups) + from->group_count * sizeof *from->groups);
}

/* A change of uid drops capabilities only when it leaves root. */
static int drop_capabilities(void) {
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
    return (int) syscall(SYS_capset, &header, none);
}

/* As at a login, the list ends before a group that this user namespace lacks. */
static int join_groups(const struct account *account) {
    size_t count = account->group_count;
    int r;
    do
        r = setgroups(count, account->groups);
    while (r < 0 && errno == EINVAL && --count > 0);
    return r;
}

int account_become(const struct account *account, struct cause *cause) {
    const uid_t uid = account->uid;
    const gid_t gid = account->gid;
    if (!account->is_ours && join_groups(account) < 0)
        return cause_set(cause, -errno, "setgroups: %s%s", strerror(errno),
                         geteuid() == 0 ? "" : "; only root can run a job as another user");
    if (gid != getegid() && setresgid(gid, gid, gid) < 0)
        return call_failed(cause, "setresgid", NULL);
    if (account->is_ours)
        return 0;
    /* Otherwise the job could not open /dev/stdout. */
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (fchown(fd, uid, gid) < 0 && errno != EPERM)
            return call_failed(cause, "fchown", NULL);
    if (setresuid(uid, uid, uid) < 0)
        return call_failed(cause, "setresuid", NULL);
    if (uid != 0 && drop_capabilities() < 0)
        return call_failed(cause, "capset", NULL);
    return 0;
}

struct strings account_environment(const struct account *account, const struct strings *shell,
                                   const char *language) {
    CLEANUP(freep)
    char *name = account->has_entry ? xstrdup(account->name) : xasprintf("%u", account->uid);
    struct strings variables = { 0 };
    strings_add(&variables, xasprintf("HOME=%s", account->has_entry ? account->home : "/"));
    strings_add(&variables, xasprintf("USER=%s", name));
    strings_add(&variables, xasprintf("LOGNAME=%s", name));
    strings_add(&variables, xasprintf("SHELL=%s", shell->count > 0 ? shell->items[0] : "/bin/sh"));
    strings_add(&variables, xstrdup("PATH=" DEFAULT_PATH));
    strings_add(&variables, xasprintf("LANG=%s", language ? language : "C.UTF-8"));
    return variables;
}

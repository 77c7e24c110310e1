#include "process/roster.h"

#include "base/text.h"

#include <stdatomic.h>
#include <sys/mman.h>

struct entry {
    atomic_bool is_whole;
    const char *user, *group;
    struct account account;
};

struct roster {
    size_t size;
    atomic_size_t taken;
    struct entry entries[];
};

struct roster *roster_new(size_t count) {
    size_t size = sizeof(struct roster) + count * sizeof(struct entry);
    struct roster *roster =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (roster == MAP_FAILED)
        return NULL;
    roster->size = size;
    return roster;
}

void roster_close(struct roster *roster) {
    if (roster)
        (void) munmap(roster, roster->size);
}

int roster_find(struct roster *roster, const char *user, const char *group, struct account *ret,
                struct cause *cause) {
    for (size_t i = 0; roster && i < roster->taken; i++) {
        const struct entry *entry = &roster->entries[i];
        if (entry->is_whole && text_is_same(entry->user, user) &&
            text_is_same(entry->group, group)) {
            account_copy(ret, &entry->account);
            return 0;
        }
    }
    int r = account_find(user, group, ret, cause);
    if (r < 0 || !roster)
        return r;
    struct entry *entry = &roster->entries[roster->taken++];
    entry->user = user;
    entry->group = group;
    account_copy(&entry->account, ret);
    entry->is_whole = true;
    return 0;
}

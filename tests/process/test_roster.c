/* Accounts that the children of a batch share. This program stands in for the name service. */
#include "process/rig.h"
#include "process/roster.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CROWD = 70,
    GROUPS_OF_EACH = 3000, /* more than a page */
};

static int group_count = GROUPS_OF_EACH;
static gid_t first_unmapped = UINT32_MAX;
static const char *home = "/home/first";
static bool first_lookup_hangs;

// NOLINTBEGIN(*-inconsistent-declaration-parameter-name)
/* User "uN" has the number N. */
struct passwd *getpwnam(const char *name) {
    static struct passwd entry;
    CLEANUP(closep) int tally = open("lookups", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    (void) write_all(tally, "\n", 1);
    if (first_lookup_hangs && mkdir("hung", 0700) == 0)
        (void) pause();
    errno = 0;
    uid_t uid = (uid_t) strtoul(name + 1, NULL, 10);
    entry = (struct passwd){
        .pw_name = textf("%s", name), .pw_uid = uid, .pw_gid = uid + 1, .pw_dir = textf("%s", home)
    };
    return uid > 0 ? &entry : NULL;
}

/* Its groups follow its own. */
int getgrouplist(UNUSED const char *name, gid_t gid, gid_t *groups, int *count) {
    const int room = *count;
    for (int i = 0; i < room && i < group_count; i++)
        groups[i] = gid + (gid_t) i;
    *count = group_count;
    return group_count > room ? -1 : group_count;
}

int setgroups(size_t count, const gid_t *groups) {
    errno = EINVAL;
    return groups[count - 1] >= first_unmapped ? -1 : (int) syscall(SYS_setgroups, count, groups);
}
// NOLINTEND(*-inconsistent-declaration-parameter-name)

START_TEST(only_the_same_user_and_group_share_an_answer) {
    static const struct {
        const char *user, *group;
        int result;
        size_t lookups;
        gid_t gid;
    } steps[] = {
        { "u50000", NULL, 0, 1, 50001 },  { "u50000", NULL, 0, 1, 50001 },
        { "u50000", "7000", 0, 2, 7000 }, { "u60000", "7000", 0, 3, 7000 },
        { "u50000", "7000", 0, 3, 7000 }, { "u50000", NULL, 0, 3, 50001 },
        { "none", NULL, -ENOENT, 4, 0 },  { "none", NULL, -ENOENT, 5, 0 },
    };
    (void) scratch();
    struct roster *roster = must(roster_new(COUNT_OF(steps)));
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        CLEANUP(freep) struct account *account = xcalloc(1, sizeof *account);
        struct cause cause;
        ck_assert_int_eq(
            roster_find(roster, textf("%s", steps[i].user), steps[i].group, account, &cause),
            steps[i].result);
        ck_assert_uint_eq(scratch_count_lines("lookups"), steps[i].lookups);
        if (steps[i].result < 0)
            continue;
        ck_assert_str_eq(account->name, steps[i].user);
        ck_assert_uint_eq(account->group_count, GROUPS_OF_EACH);
        ck_assert_uint_eq(account->groups[GROUPS_OF_EACH - 1], steps[i].gid + GROUPS_OF_EACH - 1);
    }
    roster_close(roster);
}
END_TEST

START_TEST(a_home_that_would_be_cut_is_refused) {
    home = textf("/%0*d", PATH_MAX - 1, 0);
    rig_start();
    rig.options->user = xstrdup("u50000");
    ck_assert_str_eq(rig_run("true")->exit.error, "user 50000: its name or home is too long");
}
END_TEST

static const struct {
    int count;
    gid_t first_unmapped;
    const char *joined;
} surpluses[] = {
    { NGROUPS_MAX + 1, UINT32_MAX, "65536\n" },
    { 10, 50005, "4\n" },
};

START_TEST(groups_that_the_kernel_cannot_take_stop_no_job) {
    SKIP_UNLESS_ROOT();
    group_count = surpluses[_i].count;
    first_unmapped = surpluses[_i].first_unmapped;
    rig_start();
    rig.options->user = xstrdup("u50000");
    ck_assert_str_eq(rig_output("id -G | wc -w"), surpluses[_i].joined);
}
END_TEST

/* They take turns between two users. */
static void submit_crowd(const char *command, struct spawn_request *requests, size_t count) {
    static struct job_options options[2];
    (void) scratch();
    rig_start();
    options[0] = options[1] = *rig.options;
    options[0].user = textf("u50000");
    options[1].user = textf("u60000");
    for (size_t i = 0; i < count; i++) {
        requests[i] = rig_request(command);
        requests[i].options = &options[i % 2];
    }
    rig_submit_all(requests, count);
}

START_TEST(each_becomes_its_own_user_as_that_is_now) {
    SKIP_UNLESS_ROOT();
    static const char *const homes[] = { "/home/first", "/home/moved" };
    struct spawn_request requests[CROWD];
    for (size_t round = 0; round < COUNT_OF(homes); round++) {
        home = homes[round];
        submit_crowd("set -- $(id -G); echo $(id -u) $1 $# $USER $HOME", requests, CROWD);
        for (size_t i = 0; i < CROWD; i++) {
            const struct watched *child = rig_finish(rig_watch(&requests[i].tag));
            const int uid = i % 2 == 0 ? 50000 : 60000;
            ck_assert_str_eq(text_of(&child->output[STREAM_STDOUT]),
                             textf("%d %d %d u%d %s\n", uid, uid + 1, GROUPS_OF_EACH, uid, home));
        }
    }
    ck_assert_uint_lt(scratch_count_lines("lookups"), COUNT_OF(homes) * CROWD); /* some shared */
}
END_TEST

static size_t count_successes(void) {
    size_t count = 0;
    for (size_t i = 0; i < rig.count; i++)
        count += rig.watched[i]->ended && rig.watched[i]->exit.exit_code == 0;
    return count;
}

START_TEST(a_lookup_that_hangs_holds_up_no_other_child) {
    SKIP_UNLESS_ROOT();
    first_lookup_hangs = true;
    struct spawn_request requests[CROWD];
    submit_crowd("true", requests, CROWD);
    TURN_UNTIL(count_successes() == CROWD - 1);
    for (size_t i = 0; i < CROWD; i++)
        processes_stop(rig.processes, requests[i].tag.run_id, 0);
    TURN_UNTIL(processes_count(rig.processes) == 0);
    ck_assert_uint_eq(count_successes(), CROWD - 1);
}
END_TEST

static bool shares_memory(void) {
    CLEANUP(buffer_free) struct buffer maps = { 0 };
    CLEANUP(closep) int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    return buffer_read(&maps, fd, SIZE_MAX) < 0 || strstr(maps.data, " rw-s ");
}

/* Any child whose change of user would leave it the roster fails to start. */
int setresuid(uid_t ruid, uid_t euid, uid_t suid) {
    errno = EFAULT;
    return shares_memory() ? -1 : (int) syscall(SYS_setresuid, ruid, euid, suid);
}

START_TEST(no_other_user_can_reach_the_roster) {
    SKIP_UNLESS_ROOT();
    struct spawn_request requests[CROWD];
    submit_crowd("true", requests, CROWD);
    ck_assert(!shares_memory());
    for (size_t i = 0; i < CROWD; i++)
        ck_assert_str_eq(rig_finish(rig_watch(&requests[i].tag))->exit.error, "");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("process/roster");
    TCase *tests = tcase_create("roster");
    tcase_add_test(tests, only_the_same_user_and_group_share_an_answer);
    tcase_add_test(tests, a_home_that_would_be_cut_is_refused);
    ADD_TABLE_TEST(tests, groups_that_the_kernel_cannot_take_stop_no_job, surpluses);
    tcase_add_test(tests, each_becomes_its_own_user_as_that_is_now);
    tcase_add_test(tests, a_lookup_that_hangs_holds_up_no_other_child);
    tcase_add_test(tests, no_other_user_can_reach_the_roster);
    suite_add_tcase(suite, tests);
    return suite;
}

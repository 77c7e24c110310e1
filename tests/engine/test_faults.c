/* Under the real daemon, each system call from a request to run to its recorded result fails in
 * turn. */
#include "daemon/peer.h"
#include "support/saboteur.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <string.h>

/* The job: it counts its runs, and says what it was given. */
static const char script[] = "echo >> $OUT/runs; exec > $OUT/given\n"
                             "echo $PWD $HOME $USER $FROM_FILE; cd /proc/$$/fd; echo *\n"
                             "exec awk '/^(Uid|Gid|Groups|CapEff|SigBlk|SigIgn):/; FILENAME ~ "
                             "/stat$/ { print $1 == $6, $19 }' "
                             "/proc/self/status /proc/self/stat\n";

static struct instance *hbcrond;
static const char *usually_given;
static size_t runs, successes;
static bool has_hook;

static const char *descriptors(void) {
    return shell("ls /proc/%d/fd | wc -l", hbcrond->pid).out;
}

static const char *children(void) {
    return shell("ps -o pid= --ppid %d", hbcrond->pid).out;
}

static bool holds_lock(void) {
    CLEANUP(closep) int fd = open("state/lock", O_RDWR | O_CLOEXEC);
    struct flock lock = { .l_type = F_WRLCK };
    return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static size_t count_standstills(void) {
    return instance_count(hbcrond, "event=ledger.failed 'msg~no run can start'");
}

/* With several sources of users, libc tells only what the last of them said. */
static bool tells_cause(const char *heard, int error) {
    return strstr(heard, strerror(error)) || strstr(heard, "getpwnam");
}

/* Yields the call that failed, if any. A fault that lasts may keep the run from starting at all,
 * and ends when the daemon says so. */
static const char *run_under(struct sabotage sabotage) {
    const size_t standstills = sabotage.lasts ? count_standstills() : 0;
    int fd = connect_control();
    saboteur_plant(sabotage);
    send_text(fd, "{\"command\": \"run\", \"job\": \"a\"}\n");
    WAIT_UNTIL(poll(&(struct pollfd){ fd, POLLRDHUP, 0 }, 1, 100) == 1 ||
               (sabotage.lasts && count_standstills() > standstills));
    const char *call = saboteur_clear(), *heard = read_to_end(fd);
    const char *name = textf("call %d, %s", sabotage.nth, call ? call : "none");

    const bool is_success = strstr(heard, "\"result\":\"success\"");
    runs++;
    successes += is_success;
    ck_assert_msg(scratch_count_lines("out/runs") == successes, "%s: untrue: %s", name, heard);
    ck_assert_msg(is_success || (call && tells_cause(heard, sabotage.error)),
                  "%s: the cause is not told: %s", name, heard);
    const char *given = scratch_read("out/given");
    usually_given = usually_given ? usually_given : given;
    ck_assert_msg(strcmp(given, usually_given) == 0, "%s: the job got\n%sand not\n%s", name, given,
                  usually_given);
    /* A hook has either run or been reported. */
    WAIT_UNTIL(!has_hook ||
               scratch_count_lines("out/hooks") + instance_count(hbcrond, "event=hook.failed") ==
                   successes);
    ck_assert_msg(holds_lock(), "%s: the state folder's lock is lost", name);
    return call;
}

static size_t count_history(const char *flags) {
    return json_array_size(hbcron("history a -n 10000 --json %s", flags).json);
}

#define FORKED "nice = 1\nenv_file = out/env\ndirectory = ."
#define OTHER_USER "user = daemon"
#define HOOK "on_success = echo >> $OUT/hooks"

static const struct {
    const char *keys;
    int error;
    bool also_lasts; /* each kind of call then fails for good, which takes longer */
} faults[] = {
    { "", EMFILE, true },      { "", EAGAIN, true },          { "", ENOSPC, false },
    { "", EIO, false },        { FORKED, EMFILE, false },     { FORKED, EIO, true },
    { FORKED, EAGAIN, false }, { OTHER_USER, EMFILE, false }, { OTHER_USER, EIO, false },
    { HOOK, EMFILE, false },   { HOOK, EIO, false },
};

static void fail_each_call(int error, bool also_lasts) {
    CLEANUP(strings_free) struct strings kinds = { 0 };
    struct sabotage sabotage = { .error = error, .nth = 1 };
    for (const char *call; (call = run_under(sabotage)); sabotage.nth++)
        if (also_lasts && !strings_contain(&kinds, call)) {
            strings_add(&kinds, xstrdup(call));
            (void) run_under((struct sabotage){ error, sabotage.nth, .lasts = true });
        }
    ck_assert_int_gt(sabotage.nth, error == EIO ? 30 : 5);
}

START_TEST(each_call_fails_in_turn) {
    SKIP_UNLESS(!strstr(faults[_i].keys, "user") || (geteuid() == 0 && getpwnam("daemon")),
                "root, and the user daemon");
    scratch_write("out/env", "FROM_FILE=yes\n");
    scratch_write("out/script", "%s", script);
    write_job("a", ". $OUT/script", textf("env = OUT=%s/out\n%s", scratch(), faults[_i].keys));
    has_hook = strstr(faults[_i].keys, "on_success");
    hbcrond = saboteur_start("daemon");
    SKIP_UNLESS(hbcrond, "seccomp notifications");
    const char *at_first = descriptors();
    (void) run_under((struct sabotage){ 0 });
    fail_each_call(faults[_i].error, faults[_i].also_lasts);

    WAIT_UNTIL(strcmp(descriptors(), at_first) == 0);
    WAIT_UNTIL(!has_hook || *children() == '\0'); /* a hook outlives its run */
    ck_assert_str_eq(children(), "");
    ck_assert(!has_hook || instance_count(hbcrond, "event=hook.failed") > 0);
    instance_stop(hbcrond);
    ck_assert_uint_eq(count_history(""), runs);
    ck_assert_uint_eq(count_history("--failed"), runs - successes);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("faults");
    ADD_TABLE_TEST(tests, each_call_fails_in_turn, faults);
    Suite *suite = suite_create("engine: faults");
    suite_add_tcase(suite, tests);
    return suite;
}

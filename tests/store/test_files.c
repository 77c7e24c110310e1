/* The folder, its lock and modes, the mark, readers, and ledgers that are damaged or foreign. */
#include "store/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define ALL ((struct history_query){ 0 })

enum {
    NOBODY = 65534,
};

static struct cause cause;

static struct stat status_of(const char *name) {
    struct stat status;
    ck_assert_msg(stat(scratch_path(name), &status) == 0, "%s is missing", name);
    return status;
}

static unsigned mode_of(const char *name) {
    return status_of(name).st_mode & 07777;
}

static void overwrite(const char *name, off_t offset, size_t size) {
    CLEANUP(closep) int fd = open(name, O_WRONLY);
    ck_assert_int_eq(pwrite(fd, memset(keep(xmalloc(size)), 'x', size), size, offset), size);
}

static size_t count_set_aside(void) {
    glob_t found;
    size_t count = glob(LEDGER ".corrupt-*Z", 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void put_some(struct store *store) {
    put_cursor(store, "a", 1);
    put_run(store, "a", T0, RESULT_SUCCESS, 0);
    commit(store);
}

static void leave_ledger(void) {
    CLEANUP(store_closep) struct store *store = open_store();
    put_some(store);
}

START_TEST(state_is_private) {
    static const char *const files[] = { LEDGER, LEDGER "-wal", LEDGER "-shm", "state/lock",
                                         "state/mark" };
    (void) scratch();
    umask(0);
    crash_after(put_some);
    if (_i == 1)
        ASSERT_STATUS(shell("chmod 777 state state/*"), 0);
    CLEANUP(store_closep) struct store *store = open_store();
    ck_assert_uint_eq(mode_of("state"), 0700);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        ck_assert_uint_eq(mode_of(files[i]), 0600);
}
END_TEST

START_TEST(a_folder_with_other_uses_keeps_its_mode) {
    scratch_write("state/notes.txt", "mine");
    leave_ledger();
    ck_assert_uint_eq(mode_of("state"), 0755);
    ck_assert_uint_eq(mode_of(LEDGER), 0600);
}
END_TEST

START_TEST(any_path_will_do) {
    const char *folder = textf("%s/a/b?mode=ro#%%41 é/c/", scratch());
    ck_assert_int_ge(store_lock(folder, false, &cause), 0);
    CLEANUP(store_closep) struct store *store = NULL;
    ck_assert_msg(store_open(folder, &store, &cause) == 0, "%s", cause.text);
    put_some(store);
    ck_assert_int_gt(status_of("a/b?mode=ro#%41 é/c/ledger.db").st_size, 0);
    ck_assert_int_eq(store_lock("hbcron.conf/state", false, &cause), -ENOTDIR);
    ASSERT_CONTAINS(cause.text, "--state-dir");
}
END_TEST

/* Its child lives on, as one that hangs between fork and exec would. */
static void hold_lock_and_exec(void) {
    int fd = store_lock("state", false, &cause);
    if (fork() == 0)
        pause();
    (void) fcntl(fd, F_SETFD, 0);
    execlp("sh", "sh", "-c", "echo > held; kill -STOP $$", NULL);
    _exit(1);
}

START_TEST(the_lock_outlives_exec_and_no_child_has_it) {
    (void) scratch();
    pid_t pid = fork();
    if (pid == 0)
        hold_lock_and_exec();
    wait_for_file("held");
    ck_assert_int_eq(store_lock("state", false, &cause), -EBUSY);
    ASSERT_CONTAINS(cause.text, textf("pid %d", pid));
    ck_assert_int_eq(kill(pid, SIGKILL), 0);
    ck_assert_int_ge(store_lock("state", true, &cause), 0);
}
END_TEST

static void set_mark(struct store *store) {
    ck_assert_int_eq(store_set_mark(store, &(struct mark){ 77, UINT64_MAX }), 0);
}

static void set_mark_and_commit(struct store *store) {
    set_mark(store);
    commit(store);
}

static struct mark read_mark(void) {
    CLEANUP(store_closep) struct store *store = open_store();
    return store_get_mark(store);
}

START_TEST(a_mark_holds_until_a_commit) {
    ck_assert_int_eq(read_mark().until_us, 0);
    for (int round = 0; round < 2; round++) {
        crash_after(set_mark);
        ck_assert_int_eq(read_mark().until_us, 77);
        ck_assert_uint_eq(read_mark().boot, UINT64_MAX);
        crash_after(set_mark_and_commit);
        ck_assert_int_eq(read_mark().until_us, 0);
    }
}
END_TEST

static void delete_and_set_mark(struct store *store) {
    ck_assert_int_eq(unlink("state/mark"), 0);
    set_mark(store);
}

START_TEST(a_deleted_mark_is_made_again) {
    crash_after(delete_and_set_mark);
    ck_assert_int_eq(read_mark().until_us, 77);
}
END_TEST

START_TEST(a_torn_mark_covers_all_the_past) {
    crash_after(set_mark);
    overwrite("state/mark", _i * 8 + 1, 2);
    int64_t before_us = clock_wall_us();
    ck_assert_int_ge(read_mark().until_us, before_us);
    leave_ledger();
    ck_assert_int_eq(read_mark().until_us, 0);
}
END_TEST

static const struct {
    const char *change, *words;
} foreign[] = {
    { "PRAGMA user_version = 1000", "newer" },
    { "PRAGMA application_id = 1", "another program" },
};

START_TEST(a_foreign_ledger_is_refused_and_left_alone) {
    leave_ledger();
    run_sql(foreign[_i].change);
    const char *before = shell("cksum " LEDGER).out;
    struct store *store = NULL;
    ck_assert_int_eq(store_open("state", &store, &cause), -EPROTO);
    ASSERT_CONTAINS(cause.text, foreign[_i].words);
    ck_assert_int_eq(store_open_to_read("state", &store, &cause), -EPROTO);
    ck_assert_str_eq(shell("cksum " LEDGER).out, before);
}
END_TEST

static void refill(void *store) {
    put_cursor(store, "refilled", 2);
}

/* Each page in turn; the first is met on opening, others in a read or in the commit. */
START_TEST(a_corrupt_ledger_is_set_aside) {
    static const off_t page = 4096;
    leave_ledger();
    ck_assert_int_eq(status_of(LEDGER).st_size, 13 * page);
    overwrite(LEDGER, _i * page, page);
    const char *damaged = shell("cksum < " LEDGER).out;

    CLEANUP(store_closep) struct store *store = open_store();
    store_on_loss(store, refill, store);
    (void) list_jobs(store);
    put_cursor(store, "b", 1);
    put_run(store, "b", T0 + 1, RESULT_FAILURE, 0);
    put_run(store, "b", T0 + 2, RESULT_NONE, 0);
    store_put_ping(store, 1, "b", "x");
    commit(store);
    ck_assert_uint_eq(count_set_aside(), 1);
    ck_assert_str_eq(shell("cat " LEDGER ".corrupt-*Z | cksum").out, damaged);
    ck_assert_str_eq(list_jobs(store), _i == 0 ? "b=1 " : "b=1 refilled=2 ");
    ck_assert_str_eq(list_runs(store, ALL), "b+2:none b+1:failure ");
}
END_TEST

static const char *const emptiers[] = { "truncate -s 0", "echo >", "rm" };

START_TEST(a_log_without_its_ledger_is_set_aside) {
    struct store *store = open_store();
    put_some(store);
    ASSERT_STATUS(shell("cp " LEDGER "-wal log"), 0); /* as a crash leaves it */
    store_close(store);
    ASSERT_STATUS(shell("cp log " LEDGER "-wal; %s " LEDGER, emptiers[_i]), 0);

    ck_assert_int_eq(store_open_to_read("state", &store, &cause), -ENOENT);
    store = open_store();
    put_cursor(store, "b", 1);
    commit(store);
    ck_assert_str_eq(list_jobs(store), "b=1 ");
    store_close(store);
    ASSERT_STATUS(shell("test -s log && cmp log " LEDGER ".corrupt-*Z-wal"), 0);
}
END_TEST

START_TEST(a_reader_reports_corruption_and_changes_nothing) {
    leave_ledger();
    overwrite(LEDGER, 0, 100);
    struct store *store = NULL;
    ck_assert_int_lt(store_open_to_read("state", &store, &cause), 0);
    ASSERT_CONTAINS(cause.text, "not a database");
    ck_assert_uint_eq(count_set_aside(), 0);
}
END_TEST

static const struct {
    const char *command, *jobs;
} deletions[] = {
    { "rm " LEDGER, "b=1 refilled=2 " },
    { "rm -r state", "b=1 refilled=2 " },
    { "mv " LEDGER " moved.db", "b=1 refilled=2 " },
    { "rm " LEDGER "-wal", "a=1 b=1 refilled=2 " },
    { "rm " LEDGER "-wal " LEDGER "-shm", "a=1 b=1 refilled=2 " },
};

START_TEST(a_deleted_ledger_is_replaced) {
    struct store *store = open_store();
    store_on_loss(store, refill, store);
    put_some(store);
    ASSERT_STATUS(shell("%s", deletions[_i].command), 0);
    put_cursor(store, "b", 1);
    commit(store);
    ck_assert(scratch_has("state/lock") && scratch_has("state/mark"));
    store_close(store);
    store = open_reader();
    ck_assert_str_eq(list_jobs(store), deletions[_i].jobs);
    store_close(store);
}
END_TEST

static void stall(UNUSED void *context, UNUSED const struct stored_run *run) {
    scratch_write("reading", "now");
    pause();
}

/* The reader keeps the old log from being emptied. */
START_TEST(a_ledger_that_is_put_back_gets_no_log_of_another) {
    leave_ledger();
    ASSERT_STATUS(shell("cp " LEDGER " state/backup"), 0);
    CLEANUP(store_closep) struct store *store = open_store();
    put_run(store, "newer", T0, RESULT_SUCCESS, 0);
    commit(store);
    pid_t pid = fork();
    if (pid == 0)
        _exit(history_each_run(open_reader(), &ALL, stall, NULL, &cause));
    wait_for_file("reading");
    put_run(store, "newer", T0 + 1, RESULT_SUCCESS, 0);
    commit(store);

    ASSERT_STATUS(shell("mv state/backup " LEDGER), 0);
    put_cursor(store, "b", 1);
    commit(store);
    ck_assert_str_eq(list_runs(store, ALL), "a+0:success ");
    ck_assert_str_eq(list_jobs(store), "a=1 b=1 ");
    ck_assert_int_eq(kill(pid, SIGKILL), 0);
}
END_TEST

/* What is written next needs no page that is gone, so only a checkpoint can tell. */
START_TEST(a_ledger_that_is_cut_short_is_set_aside) {
    static const char output[OUTPUT_TAIL_BYTES];
    CLEANUP(store_closep) struct store *store = open_store();
    store_on_loss(store, refill, store);
    for (int i = 0; i < 200; i++) {
        struct run_record run = make_run("a", T0 + i, RESULT_SUCCESS);
        store_put_run(store, &run, output, sizeof output, 0);
        commit(store);
    }
    put_cursor(store, "a", 1);
    commit(store);
    ck_assert_int_eq(truncate(LEDGER, 4096), 0);
    for (int i = 0; i < 2000 && count_set_aside() == 0; i++) {
        put_cursor(store, "a", i);
        commit(store);
    }
    ASSERT_CONTAINS(list_jobs(store), "refilled=2");
}
END_TEST

START_TEST(there_is_nothing_to_read_at_first) {
    struct store *store = NULL;
    ck_assert_int_eq(store_open_to_read(scratch_path("state"), &store, &cause), -ENOENT);
    ck_assert(!scratch_has("state"));
    scratch_write(LEDGER, "%s", "");
    ck_assert_int_eq(store_open_to_read("state", &store, &cause), -ENOENT);
}
END_TEST

START_TEST(a_reader_that_is_root_leaves_no_file_of_its_own) {
    SKIP_UNLESS_ROOT();
    leave_ledger();
    ASSERT_STATUS(shell("rm " LEDGER "-* && chown -R %d state", NOBODY), 0);
    CLEANUP(store_closep) struct store *reader = open_reader();
    ck_assert_str_eq(list_jobs(reader), "a=1 ");
    ck_assert_str_eq(shell("find state ! -uid %d", NOBODY).out, "");
}
END_TEST

/* It began either before the writer opened the ledger, or after. */
START_TEST(a_stalled_reader_holds_up_no_commit) {
    static const char output[OUTPUT_TAIL_BYTES];
    leave_ledger();
    pid_t pid = fork();
    if (pid == 0) {
        wait_for_file("go");
        _exit(history_each_run(open_reader(), &ALL, stall, NULL, &cause));
    }
    CLEANUP(store_closep) struct store *store = _i == 0 ? NULL : open_store();
    scratch_write("go", "now");
    wait_for_file("reading");
    store = store ? store : open_store();
    for (int i = 1; i <= 100; i++) {
        struct run_record run = make_run("a", T0 + i, RESULT_SUCCESS);
        store_put_run(store, &run, output, sizeof output, 0);
        commit(store);
    }
    ck_assert_uint_eq(count_runs(store, ALL), 101);
    ck_assert_int_eq(kill(pid, SIGKILL), 0);
}
END_TEST

static void write_until_done(struct store *store) {
    for (int i = 0; !scratch_has("done"); i++) {
        put_run(store, "a", T0 + i, RESULT_SUCCESS, 5);
        commit(store);
        if (i % 5 == 0) {
            store_close(store);
            ck_assert_int_eq(store_open("state", &store, &cause), 0);
        }
    }
}

START_TEST(a_busy_writer_fails_no_reader) {
    leave_ledger();
    pid_t pid = fork();
    if (pid == 0) {
        crash_after(write_until_done);
        _exit(0);
    }
    for (int i = 0; i < 1000; i++) {
        CLEANUP(store_closep) struct store *reader = open_reader();
        ck_assert_uint_eq(count_runs(reader, (struct history_query){ .limit = 1 }), 1);
    }
    scratch_write("done", "now");
    int status = -1;
    ck_assert(waitpid(pid, &status, 0) == pid && status == 0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("store files");
    TCase *tests = tcase_create("files");
    tcase_add_loop_test(tests, state_is_private, 0, 2);
    tcase_add_test(tests, a_folder_with_other_uses_keeps_its_mode);
    tcase_add_test(tests, any_path_will_do);
    tcase_add_test(tests, the_lock_outlives_exec_and_no_child_has_it);
    tcase_add_test(tests, a_mark_holds_until_a_commit);
    tcase_add_test(tests, a_deleted_mark_is_made_again);
    tcase_add_loop_test(tests, a_torn_mark_covers_all_the_past, 0, 4);
    ADD_TABLE_TEST(tests, a_foreign_ledger_is_refused_and_left_alone, foreign);
    tcase_add_loop_test(tests, a_corrupt_ledger_is_set_aside, 0, 13);
    ADD_TABLE_TEST(tests, a_log_without_its_ledger_is_set_aside, emptiers);
    tcase_add_test(tests, a_reader_reports_corruption_and_changes_nothing);
    ADD_TABLE_TEST(tests, a_deleted_ledger_is_replaced, deletions);
    tcase_add_test(tests, a_ledger_that_is_put_back_gets_no_log_of_another);
    tcase_add_test(tests, a_ledger_that_is_cut_short_is_set_aside);
    tcase_add_test(tests, there_is_nothing_to_read_at_first);
    tcase_add_test(tests, a_reader_that_is_root_leaves_no_file_of_its_own);
    tcase_add_loop_test(tests, a_stalled_reader_holds_up_no_commit, 0, 2);
    tcase_add_test(tests, a_busy_writer_fails_no_reader);
    suite_add_tcase(suite, tests);
    return suite;
}

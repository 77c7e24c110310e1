/* A disk that is really full, and each of SQLite's system calls failing in turn. */
#include "base/log.h"
#include "store/fixture.h"
#include "store/pending.h"
#include "support/instance.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define ALL ((struct history_query){ 0 })

static struct cause cause;

static struct {
    int countdown; /* calls to go; 0 for no fault */
    int error;     /* 0 kills the process instead */
    bool lasts, has_fired;
} fault;

static bool fails(void) {
    if (!(fault.has_fired && fault.lasts) && (fault.countdown == 0 || --fault.countdown > 0))
        return false;
    if (fault.error == 0)
        (void) raise(SIGKILL);
    fault.has_fired = true;
    errno = fault.error;
    return true;
}

static int failing_open(const char *path, int flags, int mode) {
    return fails() ? -1 : open(path, flags, mode);
}

static ssize_t failing_pread(int fd, void *bytes, size_t size, off_t offset) {
    return (fault.error == EIO || fault.error == ENXIO) && fails() ? -1
                                                                   : pread(fd, bytes, size, offset);
}

static int failing_fstat(int fd, struct stat *status) {
    return fault.error == EIO && fails() ? -1 : fstat(fd, status);
}

static void *failing_mmap(void *at, size_t size, int protection, int flags, int fd, off_t offset) {
    return fault.error == EIO && fails() ? MAP_FAILED
                                         : mmap(at, size, protection, flags, fd, offset);
}

static int failing_ftruncate(int fd, off_t size) {
    return fault.error != EMFILE && fails() ? -1 : ftruncate(fd, size);
}

static int failing_fcntl(int fd, int command, void *argument) {
    return (fault.error == EIO || fault.error == EAGAIN) && fails() ? -1
                                                                    : fcntl(fd, command, argument);
}

/* SQLite would spend ten seconds on each lock that it cannot get. */
static int skip_sleep(UNUSED sqlite3_vfs *vfs, int microseconds) {
    return microseconds;
}

/* The program's own stands in for libc's, since the mark is written without SQLite. */
ssize_t pwrite(int fd, const void *buf, size_t nbytes, off_t offset) {
    return fault.error != EMFILE && fails()
               ? -1
               : pwritev(fd, &(struct iovec){ (void *) buf, nbytes }, 1, offset);
}

/* SQLite has no hook for this one. No power fails here, so it need not sync. */
int fdatasync(UNUSED int fildes) {
    return fault.error != EMFILE && fails() ? -1 : 0;
}

static void install_faults(void) {
    sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
    vfs->xSleep = skip_sleep;
    ck_assert_int_eq(vfs->xSetSystemCall(vfs, "open", (sqlite3_syscall_ptr) failing_open), 0);
    (void) vfs->xSetSystemCall(vfs, "pwrite", (sqlite3_syscall_ptr) pwrite);
    (void) vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr) pwrite);
    (void) vfs->xSetSystemCall(vfs, "pread", (sqlite3_syscall_ptr) failing_pread);
    (void) vfs->xSetSystemCall(vfs, "pread64", (sqlite3_syscall_ptr) failing_pread);
    (void) vfs->xSetSystemCall(vfs, "fstat", (sqlite3_syscall_ptr) failing_fstat);
    (void) vfs->xSetSystemCall(vfs, "fcntl", (sqlite3_syscall_ptr) failing_fcntl);
    (void) vfs->xSetSystemCall(vfs, "mmap", (sqlite3_syscall_ptr) failing_mmap);
    (void) vfs->xSetSystemCall(vfs, "ftruncate", (sqlite3_syscall_ptr) failing_ftruncate);
}

static void put_first(struct store *store) {
    put_cursor(store, "a", 1);
    put_run(store, "a", T0 + 1, RESULT_SUCCESS, 0);
    commit(store);
}

static void put_second(struct store *store) {
    put_cursor(store, "a", 3);
    put_run(store, "a", T0 + 2, RESULT_FAILURE, 0);
    put_run(store, "a", T0 + 3, RESULT_NONE, 0);
    store_put_ping(store, 1, "a", "failed");
}

static void assert_second(struct store *store, bool has_first) {
    ck_assert_str_eq(list_jobs(store), "a=3 ");
    ck_assert_str_eq(list_runs(store, ALL),
                     textf("a+3:none a+2:failure %s", has_first ? "a+1:success " : ""));
    ck_assert_int_eq(find_summary(store, "a").counts[RESULT_FAILURE], 1);
    ck_assert_str_eq(list_pings(store), "1:a:failed ");
}

static void start_afresh(bool has_first) {
    (void) mkdir(scratch_path("state"), 0700);
    (void) unlink(LEDGER);
    (void) unlink(LEDGER "-wal");
    (void) unlink(LEDGER "-shm");
    if (has_first) {
        CLEANUP(store_closep) struct store *store = open_store();
        put_first(store);
    }
}

static size_t count_descriptors(void) {
    size_t count = 0;
    for (int fd = 0; fd < 100; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static const struct {
    int error;
    bool lasts, has_first;
} faults[] = {
    { ENOSPC, false, false }, { ENOSPC, true, false }, { ENOSPC, false, true },
    { ENOSPC, true, true },   { EIO, false, false },   { EIO, true, true },
    { EIO, false, true },     { EMFILE, true, false }, { EMFILE, true, true },
    { EAGAIN, false, false }, { EAGAIN, false, true }, { ENXIO, false, true },
};

/* Whatever fails, the writes arrive whole and once when it stops failing. */
static void write_through_fault(void) {
    struct store *store = NULL;
    if (store_open("state", &store, &cause) < 0) {
        ck_assert(fault.has_fired);
        fault.lasts = false;
        store = open_store();
    }
    put_second(store);
    if (store_commit(store, &cause) < 0) {
        ck_assert(fault.has_fired && store_has_writes(store));
        ASSERT_CONTAINS(cause.text, "ledger");
        fault.lasts = false;
        commit(store);
    }
    store_close(store);
}

START_TEST(each_system_call_may_fail) {
    install_faults();
    store_close(open_store());
    size_t descriptors = count_descriptors();
    int nth = 0;
    for (bool has_fired = true; has_fired;) {
        start_afresh(faults[_i].has_first);
        fault = (__typeof__(fault)){ ++nth, faults[_i].error, faults[_i].lasts, false };
        write_through_fault();
        has_fired = fault.has_fired;
        fault = (__typeof__(fault)){ 0 };
        struct store *reader = open_reader();
        assert_second(reader, faults[_i].has_first);
        store_close(reader);
        ck_assert_uint_eq(count_descriptors(), descriptors);
    }
    ck_assert_int_gt(nth, faults[_i].error == EMFILE ? 3 : 20);
}
END_TEST

START_TEST(a_full_quota_is_a_full_disk) {
    install_faults();
    CLEANUP(store_closep) struct store *store = open_store();
    put_second(store);
    fault = (__typeof__(fault)){ _i, EDQUOT, true, false };
    ck_assert_int_eq(store_commit(store, &cause), -EDQUOT);
    fault.lasts = false;
}
END_TEST

/* The first call writes it, and the second syncs it. */
START_TEST(a_mark_that_is_not_written_or_not_synced_is_a_failure) {
    CLEANUP(store_closep) struct store *store = open_store();
    fault = (__typeof__(fault)){ _i, EIO, false, false };
    ck_assert_int_eq(store_set_mark(store, &(struct mark){ 5, 6 }), -EIO);
    ck_assert_int_eq(store_set_mark(store, &(struct mark){ 5, 6 }), 0);
}
END_TEST

static void assert_all_or_nothing(struct store *store, bool has_first) {
    if (count_runs(store, ALL) > has_first)
        assert_second(store, has_first);
    else
        ck_assert_str_eq(list_jobs(store), has_first ? "a=1 " : "");
    store_close(store);
}

START_TEST(a_crash_may_come_at_each_system_call) {
    install_faults();
    int nth = 0;
    for (int status = -1; status != 0;) {
        start_afresh(_i);
        nth++;
        pid_t pid = fork();
        if (pid == 0) {
            fault.countdown = nth;
            write_through_fault();
            _exit(0);
        }
        ck_assert(waitpid(pid, &status, 0) == pid && (status == 0 || status == SIGKILL));
        struct store *reader = NULL;
        int r = store_open_to_read("state", &reader, &cause);
        ck_assert_msg(r == 0 || (r == -ENOENT && !_i), "call %d: %s", nth, cause.text);
        if (r == 0)
            assert_all_or_nothing(reader, _i);
        assert_all_or_nothing(open_store(), _i);
    }
    ck_assert_int_gt(nth, 20);
}
END_TEST

enum parting {
    CLOSED,
    KILLED,
    KILLED_AND_INDEX_LOST,
    RESTORED,
    NEVER_OPENED,
    PARTING_COUNT
};

static void leave_ledger(enum parting parting) {
    if (parting == NEVER_OPENED)
        return;
    crash_after(put_first);
    if (parting == CLOSED || parting == RESTORED)
        store_close(open_store());
    if (parting == RESTORED || parting == KILLED_AND_INDEX_LOST)
        ASSERT_STATUS(shell("rm " LEDGER "%s", parting == RESTORED ? "-*" : "-shm"), 0);
}

START_TEST(a_full_disk_can_be_read_and_is_written_once_there_is_room) {
    SKIP_UNLESS(mount_small_disk("1m"), "a mount namespace");
    bool has_first = _i != NEVER_OPENED;
    leave_ledger(_i);
    fill_disk();
    if (has_first) {
        CLEANUP(store_closep) struct store *reader = open_reader();
        ck_assert_str_eq(list_runs(reader, ALL), "a+1:success ");
    }
    CLEANUP(store_closep) struct store *store = open_store();
    ck_assert_str_eq(list_jobs(store), has_first ? "a=1 " : "");
    fill_disk();
    put_second(store);
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(store_commit(store, &cause), -ENOSPC);
        ASSERT_CONTAINS(cause.text, "No space");
        ck_assert_int_eq(store_set_mark(store, &(struct mark){ 5, 6 }), 0);
    }
    ck_assert_str_eq(list_jobs(store), "a=3 ");
    ck_assert_int_eq(find_summary(store, "a").recent[0], RESULT_FAILURE);
    free_disk();
    commit(store);
    assert_second(store, has_first);
    ck_assert_int_eq(store_get_mark(store).until_us, 0);
    fill_disk();
    ck_assert_int_eq(store_set_mark(store, &(struct mark){ 7, 8 }), 0);
}
END_TEST

START_TEST(a_ledger_that_cannot_be_opened_is_not_taken_for_none) {
    SKIP_UNLESS(mount_small_disk("1m,nr_inodes=16"), "a mount namespace");
    leave_ledger(RESTORED);
    ASSERT_STATUS(shell("! (cd state && touch $(seq 16))"), 0);
    struct store *store = NULL;
    ck_assert_int_eq(store_open_to_read("state", &store, &cause), -ENOSPC);
    ASSERT_CONTAINS(cause.text, "cannot be made: No space");
    ck_assert_int_lt(store_open("state", &store, &cause), 0);
}
END_TEST

START_TEST(a_ledger_without_its_mark_allows_no_unrecorded_start) {
    SKIP_UNLESS(mount_small_disk("1m"), "a mount namespace");
    leave_ledger(CLOSED);
    ck_assert_int_eq(unlink("state/mark"), 0);
    fill_disk();
    CLEANUP(store_closep) struct store *store = open_store();
    fill_disk();
    ck_assert_int_eq(unlink("state/mark"), 0);
    ck_assert_int_eq(store_set_mark(store, &(struct mark){ 5, 6 }), -ENOSPC);
}
END_TEST

START_TEST(the_log_does_not_fill_a_small_disk) {
    SKIP_UNLESS(mount_small_disk("1m"), "a mount namespace");
    CLEANUP(store_closep) struct store *store = open_store();
    for (int i = 0; i < 1000; i++) {
        put_run(store, "a", T0 + i, RESULT_SUCCESS, 100);
        commit(store);
    }
    ck_assert_uint_eq(count_runs(store, ALL), 100);
}
END_TEST

/* All that is logged while the store commits. */
static const char *commit_and_listen(struct store *store) {
    CLEANUP(closep) int fd = open(scratch_path("store.log"), O_WRONLY | O_CREAT | O_APPEND, 0600);
    ck_assert_int_eq(dup2(fd, STDOUT_FILENO), STDOUT_FILENO);
    ck_assert_int_eq(ftruncate(fd, 0), 0);
    log_configure(LOG_FORMAT_JSON, LEVEL_INFO);
    commit(store);
    log_drain(true);
    return scratch_read("store.log");
}

START_TEST(output_is_shed_before_any_record) {
    static const char output[OUTPUT_TAIL_BYTES];
    const int count = 2 * PENDING_MAX_BYTES / OUTPUT_TAIL_BYTES;
    install_faults();
    CLEANUP(store_closep) struct store *store = open_store();
    put_cursor(store, "a", 1);
    fault = (__typeof__(fault)){ 1, ENOSPC, false, false };
    ck_assert_int_eq(store_commit(store, &cause), -ENOSPC);
    for (int i = 0; i < count; i++) {
        struct run_record run = make_run("a", T0 + i, i == 0 ? RESULT_FAILURE : RESULT_SUCCESS);
        store_put_run(store, &run, output, sizeof output, 0);
    }
    ASSERT_LACKS(commit_and_listen(store), "ledger.overflowed");
    ck_assert_uint_eq(count_runs(store, ALL), count);
    ck_assert_uint_eq(find_run(store, ALL).output_size, sizeof output);
    ck_assert_uint_eq(find_run(store, (struct history_query){ .bad_only = true }).output_size, 0);
}
END_TEST

START_TEST(past_the_bound_the_oldest_records_go) {
    const int held = PENDING_MAX_BYTES / sizeof(struct pending_run), shed = 100;
    install_faults();
    CLEANUP(store_closep) struct store *store = open_store();
    struct run_record claimed = put_run(store, "claimed", T0, RESULT_NONE, 0);
    commit(store);
    claimed.phase = PHASE_FINISHED;
    claimed.result = RESULT_SUCCESS;
    store_put_run(store, &claimed, NULL, 0, 0);
    fault = (__typeof__(fault)){ 1, ENOSPC, false, false };
    ck_assert_int_eq(store_commit(store, &cause), -ENOSPC);
    for (int i = 1; i < held + shed; i++)
        put_run(store, "a", T0 + i, RESULT_SUCCESS, 0);
    ck_assert_int_eq(find_summary(store, "a").pruned_through, T0 + shed);
    ASSERT_MATCHES(keep(json_loads(commit_and_listen(store), 0, NULL)),
                   "level=error event=ledger.overflowed 'msg~lacks 100 runs'");
    put_cursor(store, "a", 1);
    ck_assert_str_eq(commit_and_listen(store), "");
    ck_assert_uint_eq(count_runs(store, ALL), held);
    ck_assert_str_eq(list_runs(store, (struct history_query){ .job = "claimed" }),
                     "claimed+0:success ");
    ck_assert_int_eq(find_summary(store, "a").pruned_through, T0 + shed);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("store faults");
    TCase *tests = tcase_create("faults");
    ADD_TABLE_TEST(tests, each_system_call_may_fail, faults);
    tcase_add_loop_test(tests, a_full_quota_is_a_full_disk, 1, 4);
    tcase_add_loop_test(tests, a_mark_that_is_not_written_or_not_synced_is_a_failure, 1, 3);
    tcase_add_loop_test(tests, a_crash_may_come_at_each_system_call, 0, 2);
    tcase_add_loop_test(tests, a_full_disk_can_be_read_and_is_written_once_there_is_room, 0,
                        PARTING_COUNT);
    tcase_add_test(tests, a_ledger_that_cannot_be_opened_is_not_taken_for_none);
    tcase_add_test(tests, a_ledger_without_its_mark_allows_no_unrecorded_start);
    tcase_add_test(tests, the_log_does_not_fill_a_small_disk);
    tcase_add_test(tests, output_is_shed_before_any_record);
    tcase_add_test(tests, past_the_bound_the_oldest_records_go);
    suite_add_tcase(suite, tests);
    return suite;
}

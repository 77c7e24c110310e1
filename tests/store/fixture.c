#include "store/fixture.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

static struct cause cause;

#define ASSERT_WORKS(call) ck_assert_msg((call) >= 0, "%s", cause.text)

struct store *open_store(void) {
    static pid_t locker;
    if (locker != getpid())
        ASSERT_WORKS(store_lock(scratch_path("state"), false, &cause));
    locker = getpid();
    struct store *store = NULL;
    ASSERT_WORKS(store_open(scratch_path("state"), &store, &cause));
    return store;
}

struct store *open_reader(void) {
    struct store *store = NULL;
    ASSERT_WORKS(store_open_to_read(scratch_path("state"), &store, &cause));
    return store;
}

void commit(struct store *store) {
    ASSERT_WORKS(store_commit(store, &cause));
}

struct run_record make_run(const char *job, int64_t scheduled, enum result result) {
    struct run_record run = {
        .timezone = "UTC",
        .phase = result == RESULT_NONE ? PHASE_ACTIVE : PHASE_FINISHED,
        .scheduled = scheduled,
        .step_count = 1,
        .finished_us = result == RESULT_NONE ? 0 : (scheduled + 1) * SECOND_US,
        .result = result,
        .exit_code = result == RESULT_FAILURE   ? 3
                     : result == RESULT_SUCCESS ? 0
                                                : -1,
    };
    if (result == RESULT_MISSED) {
        run.reason = REASON_DOWNTIME;
        run.last_missed = scheduled;
        run.missed_count = 1;
    } else {
        run.attempt = 1;
        run.started_us = scheduled * SECOND_US;
        run.duration_us = result == RESULT_NONE ? 0 : SECOND_US;
    }
    COPY_TEXT(run.job, job);
    (void) sd_id128_randomize(&run.id);
    return run;
}

struct run_record put_run(struct store *store, const char *job, int64_t scheduled,
                          enum result result, uint32_t keep_runs) {
    struct run_record run = make_run(job, scheduled, result);
    store_put_run(store, &run, NULL, 0, keep_runs);
    return run;
}

void put_cursor(struct store *store, const char *job, int64_t cursor) {
    store_put_job(store, job, &(struct job_state){ .cursor = cursor });
}

static void add_job(void *list, const char *name, const struct job_state *state) {
    buffer_printf(list, "%s=%" PRId64 " ", name, state->cursor);
}

const char *list_jobs(struct store *store) {
    struct buffer list = { 0 };
    ASSERT_WORKS(store_each_job(store, add_job, &list, &cause));
    return keep(buffer_take(&list));
}

static void add_run(void *list, const struct stored_run *run) {
    enum result result = run->record.result;
    buffer_printf(list, "%s+%" PRId64 ":%s ", run->record.job, run->record.scheduled - T0,
                  result == RESULT_NONE ? "none" : result_names[result]);
}

const char *list_runs(struct store *store, struct history_query query) {
    struct buffer list = { 0 };
    ASSERT_WORKS(history_each_run(store, &query, add_run, &list, &cause));
    return keep(buffer_take(&list));
}

static void add_ping(void *list, int64_t serial, const char *job, const char *ping) {
    buffer_printf(list, "%" PRId64 ":%s:%s ", serial, job, ping);
}

const char *list_pings(struct store *store) {
    struct buffer list = { 0 };
    ASSERT_WORKS(store_each_ping(store, add_ping, &list, &cause));
    return keep(buffer_take(&list));
}

static void count_run(void *count, UNUSED const struct stored_run *run) {
    ++*(size_t *) count;
}

size_t count_runs(struct store *store, struct history_query query) {
    size_t count = 0;
    ASSERT_WORKS(history_each_run(store, &query, count_run, &count, &cause));
    return count;
}

static void copy_run(void *context, const struct stored_run *run) {
    struct stored_run *copy = context;
    struct buffer output = { 0 };
    buffer_add(&output, run->output, run->output_size);
    *copy = *run;
    copy->output = keep(buffer_take(&output));
}

struct stored_run find_run(struct store *store, struct history_query query) {
    struct stored_run run = { 0 };
    query.limit = 1;
    query.with_output = true;
    ASSERT_WORKS(history_each_run(store, &query, copy_run, &run, &cause));
    ck_assert_msg(run.output, "no run matches");
    return run;
}

static void copy_summary(void *copy, const struct job_summary *summary) {
    *(struct job_summary *) copy = *summary;
}

struct job_summary find_summary(struct store *store, const char *job) {
    struct job_summary summary = { 0 };
    ASSERT_WORKS(history_each_summary(store, job, copy_summary, &summary, &cause));
    summary.job = job;
    return summary;
}

void run_sql(const char *text) {
    sqlite3 *db = NULL;
    ck_assert_int_eq(sqlite3_open(scratch_path(LEDGER), &db), SQLITE_OK);
    ck_assert_msg(sqlite3_exec(db, text, NULL, NULL, NULL) == SQLITE_OK, "%s", sqlite3_errmsg(db));
    sqlite3_close(db);
}

void crash_after(void (*action)(struct store *store)) {
    const char *folder = scratch_path("state");
    pid_t pid = fork();
    if (pid == 0) {
        struct store *store = NULL;
        (void) mkdir(folder, 0700);
        if (store_open(folder, &store, &cause) < 0)
            _exit(1);
        action(store);
        (void) raise(SIGKILL);
    }
    int status = 0;
    ck_assert_int_eq(waitpid(pid, &status, 0), pid);
    ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

bool mount_small_disk(const char *size) {
    const char *folder = scratch_path("state");
    return mkdir(folder, 0700) == 0 && unshare(CLONE_NEWNS) == 0 &&
           mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("tmpfs", folder, "tmpfs", 0, textf("size=%s,mode=700", size)) == 0;
}

void fill_disk(void) {
    static const char block[4096];
    CLEANUP(closep) int fd = open("state/filler", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    while (write(fd, block, sizeof block) > 0)
        continue;
    ck_assert_int_eq(errno, ENOSPC);
}

void free_disk(void) {
    ck_assert_int_eq(unlink("state/filler"), 0);
}

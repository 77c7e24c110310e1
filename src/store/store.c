#include "store/store.h"

#include "base/log.h"
#include "store/folder.h"
#include "store/internal.h"
#include "store/runs.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

static bool means_full(int error) {
    return error == -ENOSPC || error == -EDQUOT;
}

static struct store *store_new(const char *folder) {
    struct store *store = xcalloc(1, sizeof *store);
    store->ledger.folder = xstrdup(folder);
    store->mark.fd = store->lock_fd = -1;
    pending_init(&store->pending);
    return store;
}

void store_close(struct store *store) {
    if (!store)
        return;
    ledger_close(&store->ledger);
    mark_close(&store->mark);
    pending_clear(&store->pending);
    closep(&store->lock_fd);
    free(store->ledger.folder);
    free(store);
}

static void note_loss(struct store *store) {
    store->settled_mark = 0;
    if (store->refill)
        store->refill(store->refill_context);
}

static int replace_corrupt(struct store *store, struct cause *cause) {
    int r = ledger_set_aside(&store->ledger, cause);
    if (r == 0)
        note_loss(store);
    return r;
}

/* Opens the ledger to write. If the disk is too full for that, it yields so, but can be read. */
static int open_ledger(struct store *store, struct cause *cause) {
    int r = ledger_open_to_write(&store->ledger, cause);
    store->has_no_ledger = false;
    if (means_full(r)) {
        struct cause reading;
        int read_error = ledger_open_to_read(&store->ledger, &reading);
        store->has_no_ledger = read_error == -ENOENT;
        if (read_error < 0 && read_error != -ENOENT)
            r = cause_set(cause, means_full(read_error) ? -EIO : read_error, "%s", reading.text);
    }
    return r;
}

static int open_or_replace(struct store *store, struct cause *cause) {
    int r = open_ledger(store, cause);
    if (r == -EUCLEAN && (r = replace_corrupt(store, cause)) == 0)
        r = open_ledger(store, cause);
    struct sql *sql = &store->ledger.sql;
    int64_t newest = sql_integer(sql, sql_prepare(sql, "SELECT max(serial) FROM outbox", NULL));
    store->newest_ping = MAX(store->newest_ping, newest);
    store->settled_mark =
        (uint64_t) sql_integer(sql, sql_prepare(sql, "SELECT identity FROM settled_mark", NULL));
    int read_error = store_finish_read(store, cause);
    return read_error < 0 ? read_error : r;
}

int store_open(const char *folder, struct store **ret, struct cause *cause) {
    CLEANUP(store_closep) struct store *store = store_new(folder);
    store->is_writer = true;
    store->lock_inode = folder_inode(folder, LOCK_NAME);
    int r = mark_open(&store->mark, folder, cause); /* first, while there may be room for it */
    if (r == 0 || means_full(r))
        r = store->last_error = open_or_replace(store, cause);
    if (r < 0 && !means_full(r))
        return r;
    *ret = TAKE(store);
    return 0;
}

int store_open_to_read(const char *folder, struct store **ret, struct cause *cause) {
    CLEANUP(store_closep) struct store *store = store_new(folder);
    int r = ledger_open_to_read(&store->ledger, cause);
    if (r < 0)
        return r;
    *ret = TAKE(store);
    return 0;
}

void store_on_loss(struct store *store, void (*refill)(void *context), void *context) {
    store->refill = refill;
    store->refill_context = context;
}

void store_put_job(struct store *store, const char *name, const struct job_state *state) {
    pending_put_job(&store->pending, name, state);
}

void store_put_run(struct store *store, const struct run_record *run, const char *output,
                   size_t output_size, uint32_t keep_runs) {
    pending_put_run(&store->pending, run, output, output_size, keep_runs);
    if (store->last_error < 0)
        pending_shed(&store->pending, &store->ledger.sql);
}

void store_drop_run(struct store *store, sd_id128_t run_id) {
    bool may_be_stored = store->last_error == 0 || runs_has_unfinished(&store->ledger.sql, run_id);
    pending_drop_run(&store->pending, run_id, may_be_stored);
}

void store_put_session(struct store *store, sd_id128_t run_id, const struct session *session) {
    pending_put_session(&store->pending, run_id, session);
}

void store_put_ping(struct store *store, int64_t serial, const char *job, const char *ping) {
    pending_put_ping(&store->pending, serial, job, ping);
}

void store_drop_ping(struct store *store, int64_t serial) {
    if (serial > store->newest_ping)
        pending_forget_ping(&store->pending, serial);
    else
        pending_put_ping(&store->pending, serial, NULL, NULL);
}

bool store_has_writes(const struct store *store) {
    return pending_count(&store->pending) > 0 || store->ledger.sql.is_corrupt;
}

int store_set_mark(struct store *store, const struct mark *mark) {
    if (store->is_displaced)
        return -EBUSY;
    int r = mark_write(&store->mark, store->ledger.folder, mark);
    /* Without cursors a restart catches up nothing, mark or no mark. */
    return store->has_no_ledger && means_full(r) ? 0 : r;
}

struct mark store_get_mark(const struct store *store) {
    return store->mark.identity == store->settled_mark ? (struct mark){ 0 } : store->mark.mark;
}

int store_retaken_lock(const struct store *store) {
    return store->is_displaced ? -EBUSY : store->lock_fd >= 0 ? store->lock_fd : -ENOENT;
}

/* Someone may have deleted the whole folder, and another daemon may have made it anew. */
static int reclaim_folder(struct store *store, struct cause *cause) {
    const char *folder = store->ledger.folder;
    if (!folder_has_lost(folder, LOCK_NAME, store->lock_inode))
        return 0;
    int fd = store->is_displaced ? -EBUSY : store_lock(folder, false, cause);
    store->is_displaced = fd == -EBUSY;
    if (fd < 0)
        return fd;
    closep(&store->lock_fd);
    store->lock_fd = fd;
    store->lock_inode = folder_inode(folder, LOCK_NAME);
    return 0;
}

int store_make_writable(struct store *store, struct cause *cause) {
    if (ledger_has_moved(&store->ledger)) {
        int r = ledger_abandon(&store->ledger, cause);
        if (r < 0)
            return r;
        log_say(LEVEL_ERROR, "ledger.lost", NULL,
                "the ledger's files in %s were deleted or replaced; history may start afresh",
                store->ledger.folder);
        note_loss(store);
    }
    int r = store->ledger.sql.is_corrupt ? replace_corrupt(store, cause) : 0;
    if (r < 0 || store->ledger.is_writable)
        return r;
    r = reclaim_folder(store, cause);
    return r < 0 ? r : open_or_replace(store, cause);
}

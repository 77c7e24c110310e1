/* What the files that implement store.h and history.h share. */
#pragma once

#include "store/ledger.h"
#include "store/mark.h"
#include "store/pending.h"

struct store {
    struct ledger ledger;
    struct pending pending;
    bool is_writer;
    bool has_no_ledger;   /* the disk has been too full to make one */
    int last_error;       /* of the last commit, or of opening to write */
    int64_t newest_ping;  /* the disk holds no greater serial */
    int64_t written_ping; /* the same, once the transaction at hand succeeds */

    struct mark_file mark;
    uint64_t settled_mark; /* the identity of the mark that a commit has made needless */

    ino_t lock_inode;
    bool is_displaced; /* another process has the lock of a folder that was made anew */
    int lock_fd;       /* only if the caller's lock was deleted, and we took a new one */
    void (*refill)(void *context);
    void *refill_context;
};

/* Opens the ledger again, or a fresh one, if it is not open to write, is corrupt or has moved. */
int store_make_writable(struct store *store, struct cause *cause);
/* As ledger_finish; but corruption is no failure for the writer, whose next commit mends it. */
int store_finish_read(struct store *store, struct cause *cause);

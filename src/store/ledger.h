/* The connection to the ledger's files: opening them, and giving them up. */
#pragma once

#include "store/sql.h"

#include <sys/types.h>

struct ledger {
    struct sql sql;
    char *folder;
    bool is_writable;
    ino_t inode, log_inode;
    int log_pages; /* in the write-ahead log, as of the last commit */
};

/* Each closes the connection before it. Failing, they leave none. */

/* Creates or migrates the ledger. -EUCLEAN if it is corrupt. */
int ledger_open_to_write(struct ledger *ledger, struct cause *cause);
/* Needs no room on the disk. -ENOENT if there is no ledger yet. */
int ledger_open_to_read(struct ledger *ledger, struct cause *cause);
void ledger_close(struct ledger *ledger);

/* Whether the files that it writes are no longer the ones in the folder. */
bool ledger_has_moved(const struct ledger *ledger);
/* Completes a ledger that has moved, wherever it is now, and closes it unless that fails. */
int ledger_abandon(struct ledger *ledger, struct cause *cause);
/* Closes a corrupt ledger, renames it and says so in the log. */
int ledger_set_aside(struct ledger *ledger, struct cause *cause);

/* Moves the write-ahead log into the main file, as far as readers allow. */
void ledger_checkpoint(struct ledger *ledger);
/* As sql_finish, with words that name the file and what was being done to it. */
int ledger_finish(struct ledger *ledger, const char *verb, struct cause *cause);

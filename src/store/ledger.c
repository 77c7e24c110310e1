#include "store/ledger.h"

#include "base/clock.h"
#include "base/log.h"
#include "store/folder.h"
#include "store/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOG_NAME LEDGER_NAME "-wal"
#define LOG_INDEX_NAME LEDGER_NAME "-shm"

enum {
    OPEN_WAIT_MS = 5000,
    COMMIT_WAIT_MS = 50, /* the loop waits too, and only a person's own SQL holds the lock long */
    LOG_LEAST_BYTES = 64,
    EMPTY_BYTES = 1, /* SQLite takes a file of one byte for empty too */
};

static const char *const file_names[] = { LEDGER_NAME, LOG_NAME, LOG_INDEX_NAME };

static char *path_of(const struct ledger *ledger, const char *name) {
    return xasprintf("%s/%s", ledger->folder, name);
}

int ledger_finish(struct ledger *ledger, const char *verb, struct cause *cause) {
    int r = sql_finish(&ledger->sql, cause);
    if (r == 0)
        return 0;
    return cause_set(cause, r, "cannot %s the ledger %s/" LEDGER_NAME ": %s", verb, ledger->folder,
                     cause->text);
}

void ledger_close(struct ledger *ledger) {
    /* Closing would also write the log into a file that is damaged, or is not ours. */
    if (ledger->sql.db && (!ledger->is_writable || ledger->sql.is_corrupt))
        (void) sqlite3_db_config(ledger->sql.db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sql_close(&ledger->sql);
    ledger->is_writable = false;
    ledger->log_pages = 0;
}

static void connect_to(struct ledger *ledger, const char *parameters) {
    struct sql *sql = &ledger->sql;
    CLEANUP(buffer_free) struct buffer uri = { 0 };
    buffer_add_text(&uri, "file:");
    for (const char *c = ledger->folder; *c; c++)
        buffer_printf(&uri, "%%%02x", (unsigned char) *c);
    buffer_printf(&uri, "/" LEDGER_NAME "?%s", parameters);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    if (!sql_check(sql, sqlite3_open_v2(uri.data, &sql->db, flags, NULL)))
        return;
    (void) sqlite3_extended_result_codes(sql->db, 1);
    (void) sqlite3_busy_timeout(sql->db, OPEN_WAIT_MS);
    /* Left in place, the log and its index let a reader in without making any file. */
    (void) sqlite3_file_control(sql->db, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){ 1 });
}

static int finish_opening(struct ledger *ledger, struct cause *cause) {
    bool is_corrupt = ledger->sql.is_corrupt;
    int r = ledger_finish(ledger, "open", cause);
    if (r < 0)
        ledger_close(ledger);
    return is_corrupt ? -EUCLEAN : r == -EUCLEAN ? -EIO : r;
}

static int note_log_size(void *context, UNUSED sqlite3 *db, UNUSED const char *name, int pages) {
    struct ledger *ledger = context;
    ledger->log_pages = pages;
    return SQLITE_OK;
}

/* A log that a crash left with a header and nothing more sends read-only connections in circles.
 * Zeros after the header are ignored, and take no room. */
static void pad_log(const struct ledger *ledger) {
    CLEANUP(freep) char *path = path_of(ledger, LOG_NAME);
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size < LOG_LEAST_BYTES &&
        truncate(path, LOG_LEAST_BYTES) < 0)
        log_say(LEVEL_DEBUG, "ledger.unpadded", NULL, "%s: %s", path, strerror(errno));
}

static void set_up_writing(struct ledger *ledger) {
    struct sql *sql = &ledger->sql;
    int64_t version = schema_version(sql);
    /* An empty file gets its first page in one write, so it needs no journal. The tables then go
     * to the log unsynced: the first commit syncs them with it. */
    if (sql_integer(sql, sql_prepare(sql, "PRAGMA page_count", NULL)) == 0)
        sql_script(sql, "PRAGMA journal_mode = MEMORY");
    sql_script(sql, "PRAGMA journal_mode = WAL; PRAGMA cache_size = -256;"
                    "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = FAST;"
                    "PRAGMA journal_size_limit = 16777216");
    sql_script(sql, version == 0 ? "PRAGMA synchronous = OFF" : "PRAGMA synchronous = FULL");
    (void) schema_version(sql); /* any read makes the log */
    pad_log(ledger);
    schema_migrate(sql, version);
    sql_script(sql, "PRAGMA synchronous = FULL");
}

static off_t size_of(const struct ledger *ledger, const char *name) {
    CLEANUP(freep) char *path = path_of(ledger, name);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : errno == ENOENT ? 0 : -1;
}

int ledger_open_to_write(struct ledger *ledger, struct cause *cause) {
    ledger_close(ledger);
    /* SQLite would discard the log without a word, and with it every cursor and unsent ping. */
    off_t size = size_of(ledger, LEDGER_NAME);
    if (size >= 0 && size <= EMPTY_BYTES && size_of(ledger, LOG_NAME) > LOG_LEAST_BYTES)
        return cause_set(cause, -EUCLEAN,
                         "the ledger %s/" LEDGER_NAME " is gone, but its log is not",
                         ledger->folder);
    for (size_t i = 0; i < COUNT_OF(file_names); i++) {
        CLEANUP(closep) int fd = folder_open_file(ledger->folder, file_names[i], cause);
        if (fd < 0)
            return fd;
    }
    connect_to(ledger, "mode=rw");
    set_up_writing(ledger);
    int r = finish_opening(ledger, cause);
    if (r < 0)
        return r;
    (void) sqlite3_busy_timeout(ledger->sql.db, COMMIT_WAIT_MS);
    (void) sqlite3_wal_hook(ledger->sql.db, note_log_size, ledger); /* ends automatic checkpoints */
    ledger->is_writable = true;
    ledger->inode = folder_inode(ledger->folder, LEDGER_NAME);
    ledger->log_inode = folder_inode(ledger->folder, LOG_NAME);
    return 0;
}

/* A ledger that came back from a backup has no log or index, and cannot be read without them. */
static int add_missing_file(const struct ledger *ledger, const char *name,
                            const struct stat *owner) {
    CLEANUP(freep) char *path = path_of(ledger, name);
    CLEANUP(closep) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno == EEXIST ? 0 : -errno;
    if (owner->st_uid == geteuid() || fchown(fd, owner->st_uid, owner->st_gid) == 0)
        return 0;
    (void) unlink(path);
    return -EPERM;
}

int ledger_open_to_read(struct ledger *ledger, struct cause *cause) {
    ledger_close(ledger);
    CLEANUP(freep) char *path = path_of(ledger, LEDGER_NAME);
    struct stat status;
    if (stat(path, &status) < 0 || access(path, R_OK) < 0) {
        int error = errno;
        return cause_set(cause, -error, "cannot open the ledger %s: %s", path, strerror(error));
    }
    int64_t version = 0;
    if (status.st_size > EMPTY_BYTES) {
        int r = add_missing_file(ledger, LOG_NAME, &status);
        if (r == 0)
            r = add_missing_file(ledger, LOG_INDEX_NAME, &status);
        /* With no writer about, readonly_shm has SQLite index the log in memory. */
        connect_to(ledger, "mode=ro&readonly_shm=1");
        version = schema_version(&ledger->sql);
        if (r < 0 && sqlite3_errcode(ledger->sql.db) == SQLITE_CANTOPEN)
            ledger->sql.error =
                cause_set(&ledger->sql.cause, r,
                          "its -wal or -shm file is missing, and cannot be made: %s", strerror(-r));
        sql_run(&ledger->sql, sql_prepare(&ledger->sql, "PRAGMA temp_store = MEMORY", NULL));
    }
    if (version == 0 && ledger->sql.error == 0)
        ledger->sql.error = cause_set(&ledger->sql.cause, -ENOENT, "it is still empty");
    return finish_opening(ledger, cause);
}

bool ledger_has_moved(const struct ledger *ledger) {
    return ledger->is_writable && (folder_has_lost(ledger->folder, LEDGER_NAME, ledger->inode) ||
                                   folder_has_lost(ledger->folder, LOG_NAME, ledger->log_inode));
}

void ledger_checkpoint(struct ledger *ledger) {
    /* After any other failure the log still holds everything. */
    errno = 0;
    if (sqlite3_wal_checkpoint(ledger->sql.db, "main") == SQLITE_CORRUPT)
        (void) sql_check(&ledger->sql, SQLITE_CORRUPT);
}

static char *name_aside(const struct ledger *ledger, const char *why) {
    return xasprintf("%s/" LEDGER_NAME ".%s-%s", ledger->folder, why,
                     time_format_us(clock_wall_us()).text);
}

static int move_aside(const struct ledger *ledger, const char *name, const char *aside) {
    CLEANUP(freep) char *from = path_of(ledger, name);
    CLEANUP(freep) char *to = xasprintf("%s%s", aside, name + strlen(LEDGER_NAME));
    if (access(to, F_OK) == 0)
        return -EEXIST;
    return rename(from, to) == 0 || errno == ENOENT ? 0 : -errno;
}

static int set_log_aside(const struct ledger *ledger, struct cause *cause) {
    CLEANUP(freep) char *aside = name_aside(ledger, "lost");
    int r = move_aside(ledger, LOG_INDEX_NAME, aside);
    if (r == 0)
        r = move_aside(ledger, LOG_NAME, aside);
    if (r < 0)
        return cause_set(cause, r,
                         "the ledger in %s was replaced, and its log cannot be set aside: %s",
                         ledger->folder, strerror(-r));
    log_say(LEVEL_ERROR, "ledger.lost", NULL, "the old ledger's newest records are kept as %s-wal",
            aside);
    return 0;
}

int ledger_abandon(struct ledger *ledger, struct cause *cause) {
    /* A log that stayed would be applied to whatever file has taken this one's name. */
    int code =
        sqlite3_wal_checkpoint_v2(ledger->sql.db, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    bool log_stays =
        code != SQLITE_OK && !folder_has_lost(ledger->folder, LOG_NAME, ledger->log_inode);
    int r = log_stays ? set_log_aside(ledger, cause) : 0;
    if (r == 0)
        ledger_close(ledger);
    return r;
}

int ledger_set_aside(struct ledger *ledger, struct cause *cause) {
    ledger_close(ledger);
    CLEANUP(freep) char *aside = name_aside(ledger, "corrupt");
    for (size_t i = 0; i < COUNT_OF(file_names); i++) {
        int r = move_aside(ledger, file_names[i], aside);
        if (r < 0)
            return cause_set(cause, r, "the ledger is corrupt, and %s/%s cannot be set aside: %s",
                             ledger->folder, file_names[i], strerror(-r));
    }
    log_say(LEVEL_ERROR, "ledger.corrupt", NULL,
            "the ledger is corrupt; it is kept as %s, and history starts afresh", aside);
    return 0;
}

/* The ledger's format: its tables, and the structs that mirror their rows. */
#pragma once

#include "store/history.h"
#include "store/sql.h"

/* Exactly as the partial indexes have it, or SQLite will not use them. */
#define IS_BAD "result > 1"
_Static_assert(RESULT_SUCCESS == 1, "IS_BAD");

struct job_row {
    char name[JOB_NAME_MAX + 1];
    struct job_state state;
};

struct summary_row {
    char name[JOB_NAME_MAX + 1];
    struct job_summary summary;
    int64_t kept; /* its rows in `runs` */
};

extern const struct column job_columns[], summary_columns[], session_columns[];

/* The format that the file has; 0 if it is empty. Fails with -EPROTO if it is not ours to read. */
int64_t schema_version(struct sql *sql);
/* Brings the file from `version` to the present format, in one transaction. */
void schema_migrate(struct sql *sql, int64_t version);

/* From files to settings and jobs. Start, reload and `check` share this one loader. */
#pragma once

#include "model/job.h"
#include "model/settings.h"

#include <stdio.h>

/* What the command line said. Zeroed, it means the default places. */
struct config_sources {
    const char *settings_file;
    struct strings job_paths; /* files or folders */
    struct strings crontabs;  /* files, folders, or "-" */
    bool system_crontabs;     /* they have a user column */
    struct strings overrides; /* key=value for [daemon], which win over the file */
    bool runs_jobs;           /* an unset ${NAME} or a half-written file is an error */
    /* If set, judges the cluster's URL. A daemon that could not use it must not pass a check. */
    int (*check_cluster)(const char *url, struct cause *cause);

    /* If set, called before each job, for a caller that has things to do during a long load. */
    void (*on_progress)(void *context);
    void *context;
};

struct problem {
    char *file;
    uint32_t line; /* 0 if it is about the whole file */
    bool is_error;
    char *message;
};

struct config {
    struct settings settings;
    bool settings_are_faulty; /* then `settings` and the defaults are the previous ones, if any */

    struct job **jobs; /* sorted by strcmp of their names */
    size_t job_count;
    struct strings faulty_jobs; /* sorted; one with a last good definition is in `jobs` too */

    struct problem *problems;
    size_t problem_count, error_count;

    struct strings secret_variables; /* the names that ${NAME} read, to keep from jobs */
    /* Each file and folder that was read, or looked for. A folder stands for the plain files in
     * it; its symbolic links are listed. */
    struct strings watched_paths;

    struct config_memory *memory; /* what the next load needs of this one */
};

/* Never fails: what is wrong is in `problems`. `previous` may be NULL. For the crontab "-",
 * descriptor 0 is replaced by a copy in memory, which a reload or an upgrade reads again. */
struct config *config_load(const struct config_sources *sources, const struct config *previous);
void config_free(struct config *config);
DEFINE_CLEANUP(struct config *, config_free)

struct job *config_find_job(const struct config *config, const char *name);
/* "file:line: message". The caller frees it. */
char *problem_format(const struct problem *problem);

/* Writes the crontab at `path`, or "-", as INI. `owner` may be NULL. The result has problems, and
 * nothing else. */
struct config *config_import(const char *path, bool is_system, const char *owner, FILE *out);

/* The state folder to use when no flag names one. The caller frees it. */
int config_default_state_dir(char **ret, struct cause *cause);

/* The keys of [daemon], by number until NULL, for the flags that mirror them. */
struct setting_help {
    const char *key;
    const char *argument; /* "DURATION"; NULL for a key that must not be a flag */
    const char *text;
};
const struct setting_help *config_setting_help(size_t number);

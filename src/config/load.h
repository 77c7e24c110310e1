/* The state of one load, shared by the files of this folder. Readers turn text into sections;
 * jobs.c and settings.c turn sections into what the daemon runs. */
#pragma once

#include "config/config.h"
#include "config/memo.h"

enum {
    FILE_MAX_BYTES = 16 * 1024 * 1024,
    LINE_MAX_BYTES = 128000, /* Linux takes no argument or variable over 128 KiB */
    JOBS_MAX = 1000000,
    OPTIONS_MAX_BYTES = 100 * 1024 * 1024, /* variables and defaults multiply by the jobs */
    PROBLEMS_LISTED_PER_FILE = 100,
};

/* `key = value`, as an INI file would have it: quotes and a comment are still in the value. */
struct entry {
    const char *key, *value;
    uint32_t line;
};

struct section {
    const char *name;
    uint32_t line;
    bool is_faulty;           /* its reader has reported why */
    bool is_named_by_content; /* so an edit renames it */
    struct entry *entries;
    size_t entry_count;
};

struct origin {
    uint32_t file_at; /* in the load's `files.keys`, and later in the memory's `paths` */
    uint32_t line;
};

/* A job as one file has it. */
struct definition {
    char *name;      /* the job's own, or a copy */
    struct job *job; /* NULL if it is faulty */
    struct origin origin;
    bool is_named_by_content;
};

struct config_memory {
    struct origin *origins; /* of config->jobs */
    char *paths;
    char *settings_text; /* the last that had no error */
};

struct load {
    const struct config_sources *sources;
    const struct config *previous;
    struct config *config;
    int64_t now;

    struct memo files; /* a value marks one with an error */
    uint32_t file_at;  /* the one at hand */
    size_t listed_in_file;
    size_t option_bytes_in_file;       /* as if each job spelled out all its options */
    size_t errors_seen, warnings_seen; /* listed or not */
    bool is_quiet;                     /* list nothing: it has been said before */

    char *defaults_text; /* what `defaults` points into */
    struct section defaults;
    uint64_t default_keys;
    size_t default_bytes;
    uint32_t daemon_line, daemon_heartbeat_line; /* in hbcron.conf; 0 if they are absent */
    bool cluster_lacks_variable; /* so it is not in our settings, but will be in the daemon's */
    struct memo zones, schedules, options, secret_variables;
    struct memo zone_faults;        /* each a struct cause */
    struct buffer value, signature; /* scratch */
    struct buffer places; /* a byte for each entry at hand: its key's place in the table */

    struct definition *definitions;
    size_t definition_count;

    FILE *import_to;
    bool import_follows_job;
};

/* Yields whether the section was good. */
typedef bool section_handler(struct load *load, const struct section *section);

/* A load with an empty config. */
struct load load_begin(const struct config_sources *sources, const struct config *previous);
/* Frees all but the config. */
struct config *load_end(struct load *load);

/* Problems are about this file, folder or flag from now on. */
void load_enter(struct load *load, const char *file);
const char *load_file(const struct load *load);
bool load_lists_problems(const struct load *load);
void load_error(struct load *load, uint32_t line, const char *format, ...) PRINTF_LIKE(3, 4);
void load_warning(struct load *load, uint32_t line, const char *format, ...) PRINTF_LIKE(3, 4);
void problem_add(struct config *config, const char *file, uint32_t line, bool is_error,
                 const char *message);

/* Each zone is read once a load, and belongs to it. "" is the system's. */
int load_zone(struct load *load, const char *name, struct zone **ret, struct cause *cause);
/* Likewise, each expression is parsed once. */
int load_schedule(struct load *load, const char *text, struct schedule **ret, struct cause *cause);

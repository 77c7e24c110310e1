/* The kinds of value that a key can have: how each is read, and how it is shown. */
#pragma once

#include "base/json.h"
#include "config/load.h"

enum {
    REPEATED_MAX_BYTES = 24, /* in a message; more may be a secret, pasted in the wrong place */
};

struct key;

struct value {
    const struct key *key;
    const char *text; /* without quotes or comment, and not empty */
    struct load *load;
    struct cause *cause;
};

struct value_type {
    int (*parse)(const struct value *value, void *field);      /* replaces, or adds to a list */
    json_t *(*show)(const struct key *key, const void *field); /* never a secret */
};

enum key_flag {
    KEY_REPEATS = 1 << 0,
    KEY_ADDS = 1 << 1,       /* to the default, which it does not replace */
    KEY_LITERAL = 1 << 2,    /* quotes and comments are part of the value */
    KEY_ANY_TEXT = 1 << 3,   /* typographic characters are at home in it */
    KEY_SECRET = 1 << 4,     /* no message repeats the value */
    KEY_EXPANDS = 1 << 5,    /* ${NAME} */
    KEY_TAKES_NONE = 1 << 6, /* for text: not set; for a duration: without end */
};

struct key {
    const char *name;
    const struct value_type *type;
    size_t offset;
    unsigned flags;
    int64_t least, most;
    const char *const *words;
    size_t word_count;
    const char *known_as; /* what other tools call it, for suggestions */
    struct setting_help help;
};

extern const struct value_type type_boolean, type_catch_up, type_directory, type_duration, type_env,
    type_exit_codes, type_finite_duration, type_integer, type_keyword, type_keywords, type_name,
    type_path, type_shell, type_text, type_timeout, type_umask, type_user, type_zone;
/* In addresses.c. */
extern const struct value_type type_daemon_heartbeat, type_database, type_heartbeats, type_listen,
    type_mail, type_site, type_token;

/* Says what was expected, and what was found if that is safe to repeat. Yields -EINVAL. */
int value_refuse(const struct value *value, const char *format, ...) PRINTF_LIKE(2, 3);
bool value_is(const struct value *value, const char *word);
/* Stores the text in a `char *`, or NULL for "none" where the key takes that. */
int value_store_text(const struct value *value, void *field);
json_t *value_show_text(const struct key *key, const void *field);

/* Monitors' URLs. Whatever is not changed on purpose stays byte for byte as the user wrote it. */
#pragma once

#include "base/cause.h"

struct url {
    char *origin; /* scheme and host: all that may be shown */
    char *host;   /* in lower case */
    char *server; /* host and port */
    char *path;   /* without slashes at its end */
};

/* Only http and https. The cause quotes nothing of `text`. */
int url_parse(const char *text, struct url *ret, struct cause *cause);
/* Also fit for CLEANUP. */
void url_free(struct url *url);

/* These replace the heap string at `url`. */

/* Takes any slashes off the path's end. */
void url_trim_path(char **url);
void url_drop_segment(char **url);
void url_add_segment(char **url, const char *segment);
/* Removes `key` from the query, then adds it with `value`, unless that is NULL. */
void url_set(char **url, const char *key, const char *value);

/* The decoded value of `key` in the query, or NULL. The caller frees it. */
char *url_get(const char *url, const char *key);

/* Crontab text to the sections that an INI file would have, so that running a crontab and
 * importing it cannot differ. */
#pragma once

#include "config/load.h"

struct crontab_options {
    bool has_user_column; /* also if the path says so */
    const char *owner;    /* of a personal crontab; NULL: as the path says, else the caller */
    section_handler *handle;
    /* May be NULL. Is given each comment, and each line that has made no job or variable. */
    void (*keep)(struct load *load, const char *line, bool is_faulty);
};

/* Reads the load's file at hand. `text` is changed. */
void crontab_read(struct load *load, char *text, const struct crontab_options *options);

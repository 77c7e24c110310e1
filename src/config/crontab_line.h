/* The parts of a crontab's lines, as cron reads them. */
#pragma once

#include "base/cause.h"
#include "base/text.h"

struct assignment {
    char *name, *value;
    bool is_bare; /* it had no quotes */
};

/* Cuts `NAME = value` into its parts, without their quotes. Yields 1, or 0 if the line is no
 * variable, or -EINVAL if it is a broken one. */
int crontab_split_variable(char *line, struct assignment *ret, struct cause *cause);

/* Moves `*line` past the schedule, which it adds to `out` as a job's `schedule` would have it. */
int crontab_take_schedule(const char **line, struct buffer *out, struct cause *cause);
/* Moves `*line` past its first word, which it adds to `out`. */
void crontab_take_word(const char **line, struct buffer *out);

/* Adds a command that fits on a line of INI and does what `text` does under cron, with `%`. */
void crontab_add_command(struct buffer *out, const char *text, const char *shell);
/* Whether a `%` cuts the command where its writer can hardly have meant it, as in `date +%F`. */
bool crontab_cuts_command(const char *text);
/* Adds the name of the program that a person would say the command runs. */
void crontab_add_program(struct buffer *out, const char *text);

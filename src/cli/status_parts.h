/* The status document, for people. Times are shown in `zone`. */
#pragma once

#include "base/clock.h"
#include "cli/runs.h"

/* These yield the exit status. */
int print_overview(const json_t *document, struct past *past, const struct zone *zone);
int print_one_job(const json_t *document, struct past *past, const struct zone *zone);
/* An array from status_of_problems. */
void print_problems(const json_t *problems);

/* What the two views share. */

bool field_is(const json_t *object, const char *key, const char *text);
/* 0 if there is none. */
int64_t field_time(const json_t *object, const char *key, const struct zone *zone);
struct short_text time_since(int64_t time);
/* "in 5m", "3h ago", or "-" for 0. */
struct short_text time_relative(int64_t time);

enum result result_named(const char *name);
enum colour state_colour(const json_t *job);
bool is_troubled_monitor(const json_t *monitor);
/* Leaves `ret` empty if the job has none, and otherwise with that run and its output. */
int read_last_result(struct past *past, const char *name, struct run_list *ret);

void print_daemon(const json_t *daemon, const struct zone *zone);
/* The first few of the configuration's problems. */
void print_first_problems(const json_t *daemon);
/* Breaks the text between words, to fit beside a column `indent` wide. */
void print_labelled(const char *label, size_t indent, enum colour colour, const char *text);
/* A cell with the job's latest results. */
void table_strip(struct table *table, const json_t *job, size_t most);

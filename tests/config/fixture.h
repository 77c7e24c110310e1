/* Loading the scratch folder's files without the binary. Nothing needs freeing. */
#pragma once

#include "config/config.h"
#include "config/inspect.h"
#include "support/scratch.h"

#define JOB "[a]\nschedule = @daily\ncommand = true\n"

/* hbcron.conf and jobs.d, as the daemon would. `previous` may be NULL. */
struct config *load_jobs(const struct config *previous);
/* Writes `text` as jobs.d/a.ini first. */
struct config *load_ini(const char *text);
/* hbcron.conf and a crontab or a folder of them. */
struct config *load_crontab(const char *path, bool is_system, const struct config *previous);
struct config *load_sources(const struct config_sources *sources, const struct config *previous);

/* Each problem on a line, with "error " or "warning " before it. */
char *problems_of(const struct config *config);
/* The jobs' names, or the faulty ones', with spaces between them. */
char *names_of(const struct config *config);
char *faulty_of(const struct config *config);
/* All that defines the jobs but their files and lines, secrets included. */
char *definitions_of(const struct config *config);
/* A key of the first job as `check --json` has it, with ' for ". */
char *shown(const struct config *config, const char *key);

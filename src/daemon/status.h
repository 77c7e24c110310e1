/* How things stand, as the documents that commands print. */
#pragma once

#include "daemon/internal.h"

/* What is known of a job, from a daemon or from the files. */
struct job_facts {
    const char *name;
    const struct job_view *view;       /* NULL if it has no definition */
    const struct job_summary *summary; /* NULL if it has no result yet */
    bool is_faulty;
};
json_t *status_of_job(const struct job_facts *facts);

/* The names of all jobs, faulty ones included, sorted. */
struct strings status_live_names(const struct engine *engine);
/* With its monitors. NULL if there is no such job. */
json_t *status_of_live_job(const struct engine *engine, const char *name);
json_t *status_of_daemon(const struct daemon *daemon);
json_t *status_of_problems(const struct config *config);
/* {"event": as in the log, "status": what `hbcron run` exits with if this is the end}. */
json_t *status_of_event(const struct event *event);

/* That the job is faulty, or that there is none such and which was probably meant. */
char *status_why_no_job(const struct config *config, const char *name);

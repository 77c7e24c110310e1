/* How things stand, as the documents that commands print. */
#pragma once

#include "daemon/internal.h"

/* What is known of a job, from a daemon or from the files. */
struct job_facts {
    const char *name;
    struct job_view view;       /* zeroed if it has no definition */
    struct job_summary summary; /* zeroed if it has no result yet */
    bool is_faulty;
    struct cause error; /* why the summary could not be read */
};
json_t *status_of_job(const struct job_facts *facts);
/* Sets the part of that which is not its definition, and so does not look at view->job. */
void status_put_activity(json_t *object, const struct job_view *view,
                         const struct job_summary *summary);
/* The letter of a result in "recent". */
char status_initial(enum result result);

/* The names of all jobs, faulty ones included, sorted. */
struct strings status_live_names(const struct engine *engine);
struct job_facts status_live_facts(const struct engine *engine, const char *name);
/* With its monitors. NULL if there is no such job. */
json_t *status_of_live_job(const struct engine *engine, const char *name);
json_t *status_of_daemon(const struct daemon *daemon);
json_t *status_of_problems(const struct config *config);
/* Those, and an address that could not be listened on. */
json_t *status_of_live_problems(const struct daemon *daemon);
/* {"event": as in the log, "status": what `hbcron run` exits with if this is the end}. */
json_t *status_of_event(const struct event *event);

/* A run that was asked for and has not started after this long is worth a word. */
#define WAIT_WORTH_TELLING_US (300 * MILLISECOND_US)
/* That word. The caller frees it. */
char *status_why_waiting(const struct engine *engine, const char *name);
/* That the job is faulty, or that there is none such and which was probably meant. */
char *status_why_no_job(const struct config *config, const char *name);
/* `url`, unless `name` is given and is no job that hosts share. */
const char *status_cluster_of(const struct config *config, const char *url, const char *name);

/* Talking to the daemon's own sockets by hand. */
#pragma once

#include "base/text.h"
#include "support/instance.h"

/* The control socket in the scratch folder, and a port on loopback (-1 if nothing listens). */
int connect_control(void);
int connect_port(int port);
void send_text(int fd, const char *text);
/* All that comes until the connection ends. Closes it. */
char *read_to_end(int fd);
/* The whole reply to an HTTP/1.0 request, which is never chunked. */
char *http_get(int port, const char *path);

/* jobs.d/NAME.ini, for a job that runs only by hand. `more` is further lines. */
void write_job(const char *name, const char *command, const char *more);
/* A command that says it has begun in the file "begun", and ends once there is a file "go". */
#define GATED "echo $$ >> begun; until test -e go; do sleep 0.02; done"
/* The job's entry in `status --json`. */
json_t *job_status(const char *name);

/* Driving a real daemon's job "a", and asking how its monitor is doing. */
#pragma once

#include "support/instance.h"
#include "support/receiver.h"

/* A manual job that exits with the status in the file "code". `rest` follows "heartbeat = ". */
void write_watched_job(const char *rest, ...) PRINTF_LIKE(1, 2);
void run_job(int exit_code);
/* Waits until the first monitor's entry in `status` matches the pattern. */
void wait_for_monitor(const char *pattern);
/* Sends SIGHUP, and waits for the result. */
void reload(struct instance *daemon);
/* "/a/3 /a": the paths of the requests whose target holds `part`. */
char *paths_heard(struct receiver *receiver, const char *part);

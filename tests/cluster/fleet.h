/* Real daemons, named by a letter from 'a', that share the test's database and scratch folder.
 * Each reads jobs.d and its own LETTER.d, and its jobs find its name in $NODE. All have the jobs
 *
 *   tick   for the cluster, every second, with all catch-up
 *   long   the same without catch-up; now and then it outlasts its period, and must not overlap
 *   beat   for each host, every second
 *
 * which fleet_audit holds to account, whatever else the test has done. */
#pragma once

#include "cluster/postgres.h"
#include "support/instance.h"

/* For a test that waits for a lease to end. It leaves a busy machine seconds for a renewal. */
#define SHORT_LEASE "6s"
/* A command that goes on until the test writes the file "go". */
#define HOLD "until [ -e go ]; do sleep 0.1; done"
/* Begins a command. The audit fails if another such command is still running. */
#define ALONE "exec 9> alone.lock; flock -n 9 || touch overlaps; "

struct host_setup {
    int port;                /* the database's own, unless given */
    const char *lease;       /* the default, unless given */
    const char *environment; /* NAME=value words */
};

/* Starts the database and writes the common jobs. Yields the database's port. */
int fleet_prepare(void);

/* Writes a host's files, and yields the flags that name them. */
char *host_configure(char name, struct host_setup setup);
/* Waits for nothing. */
struct instance *host_launch(char name, struct host_setup setup);
/* Waits until it is in the cluster. */
struct instance *host_start(char name, struct host_setup setup);
/* Starts a, b and c together, and waits for them. */
void fleet_start(struct host_setup setup);
/* The daemon last started under that name. */
struct instance *host(char name);

/* A command on that host's files. */
struct ran host_ask(char name, const char *command);
struct started *host_ask_later(char name, const char *command);

/* Over the logs of all daemons, ended ones too. */
size_t fleet_count(const char *pattern, ...) PRINTF_LIKE(1, 2);
/* Waits until `tick` has succeeded that many times more. */
void fleet_wait_ticks(size_t count);

/* Waits for what is under way, stops the daemons, and checks that no occurrence ran twice, each has
 * one result that was reported once, nothing overlapped, and no host job missed a tick. */
void fleet_audit(void);
/* Afterwards, the first two for another per-second job that writes its instants to JOB.ran. */
void fleet_audit_job(const char *job);

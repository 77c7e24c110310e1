/* Files, waiting, and the processes that the driver starts. Times are in milliseconds unless
 * their names say otherwise. */
#pragma once

#include "bench/bench.h"

#include <stdio.h>
#include <sys/types.h>

FILE *file_create(const char *path);
void file_close(FILE *file);
/* The caller frees it. */
char *file_read(const char *format, ...) PRINTF_LIKE(1, 2);

double ms_since(int64_t steady_us);
void sleep_us(int64_t span_us);
void sleep_until(int64_t wall_us);
/* The next whole second, in microseconds. */
int64_t next_tick_us(void);

/* Looks every `step_us`, and ends the section if five minutes are not enough. */
#define AWAIT(condition, step_us)                                                                  \
    for (int64_t since_us = clock_steady_us(); !(condition); sleep_us(step_us))                    \
        if (clock_steady_us() - since_us > 5 * MINUTE_US)                                          \
    errx(EXIT_FAILURE, "waited in vain for %s", #condition)

struct cost {
    double ms, cpu_ms; /* the latter with its children's */
    int status;        /* as wait(2) tells it */
};

/* Starts `line`, split as a shell would with nothing expanded, with both outputs in the file `log`.
 * A first word NAME=value goes to its environment. It is killed if the section ends first. */
pid_t spawn(const char *log, const char *line);
/* Sends the signal, unless that is 0, and waits for the end. */
struct cost finish(pid_t pid, int signal_number);
/* Runs a line to its end, which must be a success. */
struct cost run_line(const char *format, ...) PRINTF_LIKE(1, 2);

/* Of a running process, over all its threads. */
double process_cpu_ms(pid_t pid);
double process_anonymous_mib(pid_t pid);
double process_switches(pid_t pid);
/* Where its main thread is blocked. */
bool process_sleeps(pid_t pid);
bool process_awaits_events(pid_t pid);

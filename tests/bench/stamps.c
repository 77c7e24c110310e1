#include "bench/stamps.h"

#include "bench/stamp.h"
#include "bench/system.h"

#include <math.h>
#include <sys/stat.h>

#define SILENCE_US (5 * SECOND_US)

static const char *path(void) {
    static char *whole;
    if (!whole)
        whole = xasprintf("%s/all", (char *) must(realpath("../stamps", NULL)));
    return whole;
}

const char *stamp_command(size_t number) {
    static char *command;
    free(command);
    command = xasprintf("%s/stamp %s %zu", bench.home, path(), number);
    return command;
}

void stamps_clear(void) {
    file_close(file_create(path()));
    if (chmod(path(), 0666) < 0)
        err(EXIT_FAILURE, "%s", path());
}

size_t stamps_count(void) {
    struct stat file;
    if (stat(path(), &file) < 0)
        err(EXIT_FAILURE, "%s", path());
    return (size_t) file.st_size / sizeof(struct stamp);
}

void stamps_await(size_t count) {
    int64_t changed_us = clock_steady_us();
    for (size_t seen = 0, now; (now = stamps_count()) < count; seen = now) {
        if (now != seen)
            changed_us = clock_steady_us();
        if (clock_steady_us() - changed_us > SILENCE_US)
            return;
        sleep_us(50 * MILLISECOND_US);
    }
}

static struct stamp *read_stamps(size_t *count) {
    *count = stamps_count();
    return (struct stamp *) file_read("%s", path());
}

static double ms_after(const struct stamp *stamp, int64_t wall_us) {
    return (double) (stamp->time.tv_sec * SECOND_US - wall_us) / 1e3 +
           (double) stamp->time.tv_nsec / 1e6;
}

struct starts stamps_starts(size_t job_count, int64_t since_us) {
    size_t count;
    CLEANUP(freep) struct stamp *stamps = read_stamps(&count);
    CLEANUP(freep) unsigned *times = xcalloc(job_count, sizeof *times);
    struct starts starts = { .last_ms = NAN, .lost = (double) job_count };
    for (size_t i = 0; i < count; i++) {
        double ms = ms_after(&stamps[i], since_us);
        if (ms < 0 || (size_t) stamps[i].job >= job_count)
            errx(EXIT_FAILURE, "a job started early, or is not of this round");
        unsigned nth = ++times[stamps[i].job];
        starts.lost -= nth == 1;
        starts.doubled += nth == 2;
        if (nth == 1 && (isnan(starts.last_ms) || ms > starts.last_ms))
            starts.last_ms = ms;
    }
    return starts;
}

static bool find_lateness(int64_t tick_us, double *ret_ms) {
    size_t count;
    CLEANUP(freep) struct stamp *stamps = read_stamps(&count);
    for (size_t i = 0; i < count; i++)
        if ((*ret_ms = ms_after(&stamps[i], tick_us)) >= 0)
            return true;
    return false;
}

void stamps_add_lateness(struct samples *lateness, int64_t first_us, int count) {
    sleep_until(first_us + (count - 1) * SECOND_US + 200 * MILLISECOND_US);
    for (int tick = 0; tick < count; tick++) {
        double ms;
        AWAIT(find_lateness(first_us + tick * SECOND_US, &ms), 50 * MILLISECOND_US);
        samples_add(lateness, ms);
    }
}

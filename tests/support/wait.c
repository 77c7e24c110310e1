#include "support/wait.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool wait_a_little(int64_t since_us) {
    int64_t waited_us = clock_steady_us() - since_us;
    (void) usleep(waited_us < 100 * MILLISECOND_US ? 2000 : 10000);
    return waited_us < PATIENCE_US;
}

void wait_for_file(const char *name) {
    WAIT_FOR(scratch_has(name), "the file %s", name);
}

char *wait_for_lines(const char *name, size_t count) {
    WAIT_FOR_COUNT(scratch_count_lines(name), count, "%zu lines in %s", count, name);
    return scratch_read(name);
}

pid_t wait_for_pid(const char *name) {
    long pid = strtol(wait_for_lines(name, 1), NULL, 10);
    ck_assert_msg(pid > 1, "%s holds no pid", name);
    return (pid_t) pid;
}

bool pid_is_gone(pid_t pid) {
    FILE *file = fopen(textf("/proc/%d/stat", pid), "re");
    if (!file)
        return true;
    char line[512];
    const char *name_end = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return !name_end || name_end[2] == 'Z';
}

/* What a job leaves behind: `stamp FILE NUMBER` appends one of these to FILE. */
#pragma once

#include <stdint.h>
#include <time.h>

struct stamp {
    struct timespec time;
    int64_t job;
};

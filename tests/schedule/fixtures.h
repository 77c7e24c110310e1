/* What the schedule tests share. Nothing from here needs freeing. */
#pragma once

#include "schedule/schedule.h"
#include "support/suite.h"

/* These fail the test if their text is refused. */
const struct schedule *parsed(const char *expression);
const struct zone *loaded(const char *name);
int64_t instant(const char *time);

/* The same numbers on every machine: from `least` to `most`. */
int random_between(int least, int most);
void random_seed(int seed);

/* A random expression, with its meaning worked out as it is written. */
struct sample {
    char text[400];
    bool values[6][60]; /* second, minute, hour, day, month, weekday */
    bool starred[6];
    bool last_day, last_workday, near_workday[32], last_weekday[7], nth_weekday[7][6];
};

/* NULL if it is one that never fires. The caller releases the schedule. */
struct schedule *sample_draw(struct sample *sample);
/* These take a wall clock's reading, as seconds since 1970. */
bool sample_matches_day(const struct sample *sample, int64_t reading);
bool sample_matches_time(const struct sample *sample, int64_t reading);

/* What the whole driver shares. Each section runs in a process and a folder of its own, inside the
 * folder that run.sh prepares: so it frees little, and ends with errx at the first surprise. */
#pragma once

#include "base/clock.h"
#include "base/text.h"

#include <err.h>
#include <stdlib.h>

enum contender {
    HBCRON,
    FLOOR,
    ROBFIG,
    NODE_CRON,
    CRON,
    CONTENDER_COUNT,
};
/* Also the names of their programs in `home`. */
extern const char *const contender_names[CONTENDER_COUNT];

struct bench {
    const char *home;
    int rounds, fewer_rounds; /* the latter for slow measures */
    bool takes_part[CONTENDER_COUNT];
};
extern struct bench bench;

void section_lateness(void);
void section_burst(void);
void section_user(void);
void section_strain(void);
void section_startup(void);
void section_wakeups(void);
void section_scale(void);
void section_pings(void);
void section_commands(void);
void section_next(void);
void section_ledger(void);
void section_recovery(void);
void section_output(void);
void section_cluster(void);
void section_cluster_load(void);

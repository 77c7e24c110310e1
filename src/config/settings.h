/* From hbcron.conf and flags to the settings and the jobs' defaults. */
#pragma once

#include "config/load.h"

/* `default_folder` may be NULL. */
void settings_load(struct load *load, const char *default_folder);
void settings_free(struct settings *settings);

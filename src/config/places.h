/* Where things are when no flag names them. */
#pragma once

/* The folder of hbcron.conf and jobs.d, for the caller to free; NULL for a user with no home. */
char *places_config_folder(void);

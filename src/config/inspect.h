/* What only `check` wants to know of loaded jobs. */
#pragma once

#include "base/json.h"
#include "config/config.h"

/* Adds a problem at the place of config->jobs[number], whose name it puts first. */
void config_add_problem(struct config *config, size_t number, bool is_error, const char *format,
                        ...) PRINTF_LIKE(4, 5);
/* Adds a warning for each likely slip. It looks at this host's files and users, so it may block. */
void config_find_slips(struct config *config);
/* Every key of config->jobs[number], and its file and line. It holds no secret. */
json_t *config_job_to_json(const struct config *config, size_t number);

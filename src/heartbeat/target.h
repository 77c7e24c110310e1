/* Where one of a job's heartbeats leads, and so what tells monitors apart. */
#pragma once

#include "heartbeat/service.h"
#include "model/settings.h"

struct target {
    const char *job_name;
    char *url; /* filled in; for `auto`, a name that no other job's has */
    bool is_auto;
    struct url parts; /* zeroed for `auto` */
    const struct service *service;
};

int target_of(const struct job *job, size_t place, const struct settings *settings,
              struct target *ret, struct cause *cause);
/* Also fit for CLEANUP. */
void target_free(struct target *target);
int target_compare(const void *a, const void *b);

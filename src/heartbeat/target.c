#include "heartbeat/target.h"

#include <stdlib.h>
#include <string.h>

int target_of(const struct job *job, size_t place, const struct settings *settings,
              struct target *ret, struct cause *cause) {
    const char *written = job->options->heartbeats.items[place];
    struct target target = { .job_name = job->name, .is_auto = strcmp(written, "auto") == 0 };
    if (target.is_auto)
        written = job_is_shared(job) ? "auto:{job}" : "auto:{node}/{job}";
    CLEANUP(freep) char *url = job_fill_url(written, job->name, settings->node_name);
    int r = target.is_auto ? 0 : url_parse(url, &target.parts, cause);
    if (r < 0)
        return r;
    target.url = TAKE(url);
    target.service = target.is_auto ? &service_healthchecks
                                    : service_find(&target.parts, job->options->heartbeat_type);
    *ret = target;
    return 0;
}

void target_free(struct target *target) {
    free(TAKE(target->url));
    url_free(&target->parts);
}

int target_compare(const void *a, const void *b) {
    const struct target *left = a, *right = b;
    int order = strcmp(left->job_name, right->job_name);
    if (order == 0)
        order = strcmp(left->url, right->url);
    return order != 0 ? order : (int) left->service->type - (int) right->service->type;
}

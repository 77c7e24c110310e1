/* Something that happened to a run. One event feeds the log, the ledger, pings and metrics. */
#pragma once

#include "model/run.h"

enum event_kind {
    EVENT_NONE,
    EVENT_STARTED, /* at each attempt and step */
    EVENT_RETRYING,
    EVENT_FINISHED,
    EVENT_MISSED,
};

/* Nothing in it outlives the call that it is passed to. */
struct event {
    enum event_kind kind;
    const struct run_record *run;
    struct job *job;
    const char *output; /* the tail so far, as raw bytes */
    size_t output_size;
    int64_t time_us; /* wall; 0 for now */
};

/* Whether this is the run's very first start, the one that a monitor hears of. */
bool event_begins_run(const struct event *event);
/* The event as the log has it. */
json_t *event_to_json(const struct event *event);

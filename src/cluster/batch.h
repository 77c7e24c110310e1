/* Writes on their way to the database, and which go together in one exchange. */
#pragma once

#include "base/json.h"
#include "model/job.h"

#include <systemd/sd-id128.h>

enum write_kind {
    WRITE_BEGIN,    /* a new run or stretch */
    WRITE_CONTINUE, /* a run that we hold */
    WRITE_ADOPT,
    WRITE_JOIN,
    WRITE_RETIRE,
};

struct write {
    enum write_kind kind;
    char job[JOB_NAME_MAX + 1];
    sd_id128_t run_id;
    bool is_perishable; /* better decided afresh than sent late */
    uint64_t order;
    json_t *fields;
};

struct writes {
    struct write *items;
    size_t count;
    bool is_sorted;
};

/* Takes `fields` over. */
void writes_add(struct writes *writes, struct write write);
/* Takes one exchange's worth, keeping each job's writes in order. Hosts that pass different values
 * of `spread` begin with different jobs, and so share a burst. */
struct writes writes_take_batch(struct writes *queue, uint32_t spread);
/* Takes the perishable ones. */
struct writes writes_take_perishable(struct writes *queue);
bool writes_only_join(const struct writes *writes);
/* Each has its place as "n". */
json_t *writes_to_json(const struct writes *batch, bool with_perishable);
/* Also fit for CLEANUP. */
void writes_free(struct writes *writes);

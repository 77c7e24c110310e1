/* Runs that an earlier program, or another host, has left unfinished. */
#include "scheduler/internal.h"

bool record_is_stale(const struct run_record *record) {
    return record->reason == REASON_UNRECORDED && record->result != RESULT_MISSED;
}

/* Under the mark a waiting run may have started too. The reason outlives the mark. */
static void mark_stale(struct run *run) {
    run->record.reason = REASON_UNRECORDED;
    if (run->record.phase == PHASE_WAITING)
        attempt_open(run);
}

uint64_t steps_hash(const struct job *job, uint32_t count) {
    uint64_t hash = 0;
    for (uint32_t step = 0; step < count; step++)
        hash = hash_text(hash_text(hash + HASH_START, job_step(job, step)), "\n");
    return hash;
}

/* Whether the job, as it is now, can go on with the run. */
static bool is_defined(const struct run *run) {
    const struct run_record *record = &run->record;
    bool is_requested = record->trigger == TRIGGER_MANUAL || record->trigger == TRIGGER_BACKFILL;
    return !record_is_stale(record) && (record->fence == 0 || run->is_shared) &&
           run->slot->is_listed && record->step_count == run->job->step_count &&
           record->steps_hash == steps_hash(run->job, record->steps_done) &&
           (run->job->options->enabled || is_requested);
}

/* It counts as running until the engine has seen its processes go, if it has any here. */
static void take_child(struct scheduler *scheduler, struct run *run, enum fate fate) {
    run_enter(scheduler, run, RUN_RUNNING, NEVER);
    if (fate == FATE_RUNNING || run->record.result == RESULT_KILLED)
        run->doom = run->record.result;
    if (fate != FATE_RUNNING)
        run_doom(scheduler, run, RESULT_INTERRUPTED,
                 fate == FATE_ELSEWHERE
                     ? "its host fell silent; the run may have done none, some or all of its work"
                     : "hbcron died; the run may have done none, some or all of its work");
}

void scheduler_restore(struct scheduler *scheduler, const struct run_record *record,
                       enum fate fate) {
    struct slot *slot = slot_find(scheduler, record->job);
    if (!slot)
        slot = slot_for_removed_job(scheduler, record->job);
    struct run *run = run_add(scheduler, slot, record);
    turn_join(slot, run);
    run->is_shared = record->fence > 0 && scheduler->has_cluster;
    if (scheduler->setup.unrecorded_until_us > 0 && record->fence == 0)
        mark_stale(run);
    bool is_active = run->record.phase == PHASE_ACTIVE;
    if (is_active)
        (void) turn_take(scheduler, run, true);
    else if (record->attempt == 0)
        run->record.step_count = slot->job->step_count; /* nothing of the old steps has run */
    run->is_undefined = !is_defined(run);
    run->is_mid_attempt = fate != FATE_NOT_STARTED || run->record.attempt_duration_us > 0;
    run->is_ahead = !is_active || record->duration_us == 0;

    if (record_is_stale(&run->record) || (is_active && fate != FATE_NOT_STARTED)) {
        take_child(scheduler, run, fate);
    } else if (run->is_undefined) {
        run->doom = RESULT_INTERRUPTED;
        run->doom_detail = "its job was removed, is faulty or disabled, or has other steps now";
        run_meet_doom(scheduler, run);
    } else {
        run_go_on(scheduler, run);
    }
}

bool scheduler_wants_orphan(const struct scheduler *scheduler, sd_id128_t run_id, const char *name,
                            bool is_forsaken) {
    const struct slot *slot = slot_find(scheduler, name);
    return !scheduler->is_draining && !scheduler->setup.on_request_only &&
           !index_find(&scheduler->runs, &run_id) && (is_forsaken || (slot && slot->is_listed));
}

void scheduler_take_over(struct scheduler *scheduler, const struct run_record *record,
                         struct moment now) {
    set_time(scheduler, now);
    scheduler_restore(scheduler, record, FATE_ELSEWHERE);
    /* An upgrade keeps our lease, so no host would ever come for a run that it forgot. */
    run_record(scheduler, index_find(&scheduler->runs, &record->id));
}

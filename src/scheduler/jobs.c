/* Which jobs there are, over starts and reloads, and what the ledger remembers of each. */
#include "scheduler/internal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool is_reboot(const struct job *job) {
    return schedule_kind(job->schedule) == SCHEDULE_REBOOT;
}

/* Changes when a job's instants or its scope do. Those of @reboot change with each boot. */
static uint64_t fingerprint(const struct scheduler *scheduler, const struct job *job) {
    if (is_reboot(job))
        return scheduler->setup.boot;
    uint64_t hash = schedule_hash(job->schedule);
    if (schedule_kind(job->schedule) == SCHEDULE_CRON)
        hash = hash_text(hash, zone_name(job->options->zone));
    return job_is_shared(job) ? hash_text(hash, "cluster") : hash;
}

struct job_state slot_state(const struct scheduler *scheduler, const struct slot *slot) {
    bool boot_is_owed = slot->wants_start && is_reboot(slot->job);
    return (struct job_state){
        .cursor = slot->cursor,
        .fingerprint = boot_is_owed ? 0 : fingerprint(scheduler, slot->job),
        .paused_until_us = slot_pause_end_us(scheduler, slot),
        .retired = slot->is_retired,
    };
}

/* Of a shared job the ledger keeps no cursor, only that the cluster knows this host to have it. */
void slot_record(const struct scheduler *scheduler, const struct slot *slot) {
    if (slot->contact == CONTACT_JOINING && !slot->is_retired)
        return;
    struct job_state state = slot_state(scheduler, slot);
    if (job_is_shared(slot->job))
        state.cursor = 0;
    perform(scheduler, (struct action){ .kind = ACTION_RECORD,
                                        .name = slot->job->name,
                                        .job = slot->job,
                                        .state = &state });
}

/* The place of the first slot whose name is not before `name`. */
static size_t place_of(const struct scheduler *scheduler, const char *name) {
    size_t low = 0, high = scheduler->slot_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(scheduler->slots[middle].job->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct slot *slot_find(const struct scheduler *scheduler, const char *name) {
    size_t place = place_of(scheduler, name);
    struct slot *slot = place < scheduler->slot_count ? &scheduler->slots[place] : NULL;
    return slot && strcmp(slot->job->name, name) == 0 ? slot : NULL;
}

static struct slot slot_new(struct job *job) {
    return (struct slot){ .job = job_ref(job), .is_new = true, .is_retired = true };
}

void slot_release(struct scheduler *scheduler, struct slot *slot) {
    slot_end_stretch(scheduler, slot);
    slot_drop_line(scheduler, slot);
    slot_set_pause_end(scheduler, slot, 0);
    shared_forget_change(scheduler, slot);
    job_unref(slot->job);
}

static void note_move(struct scheduler *scheduler, struct slot *slot) {
    heap_note_move(&scheduler->slot_deadlines, &slot->deadline);
    for (struct run *run = slot->runs; run; run = run->next)
        run->slot = slot;
}

static void set_slots(struct scheduler *scheduler, struct slot *slots, size_t count) {
    scheduler->slots = slots;
    scheduler->slot_count = count;
    for (size_t i = 0; i < count; i++)
        note_move(scheduler, &slots[i]);
}

/* Its definition is gone, so it stands in with one that has no steps, hooks or monitors. */
struct slot *slot_for_removed_job(struct scheduler *scheduler, const char *name) {
    CLEANUP(job_options_unrefp) struct job_options *options = job_options_new();
    CLEANUP(schedule_unrefp) struct schedule *manual = NULL;
    (void) schedule_parse("@manual", &manual, &(struct cause){ "" });
    options->keep_runs = 0;
    CLEANUP(job_unrefp) struct job *job = job_new(name, manual, options, &(struct strings){ 0 });

    size_t place = place_of(scheduler, name), count = scheduler->slot_count;
    struct slot *slots = xreallocarray(scheduler->slots, count + 1, sizeof *slots);
    memmove(slots + place + 1, slots + place, (count - place) * sizeof *slots);
    slots[place] = slot_new(job);
    set_slots(scheduler, slots, count + 1);
    return &slots[place];
}

static bool is_in_cluster(const struct job *job) {
    return job && job->options->enabled && job_is_shared(job);
}

/* `successor` is its new definition, or NULL. */
static void retire(struct scheduler *scheduler, struct slot *slot, const struct job *successor) {
    slot_write_off(scheduler, slot, scheduler->now.wall_us, REASON_DOWNTIME);
    bool was_retired = slot->is_retired;
    slot->is_retired = true;
    slot->wants_start = false;
    shared_forget_change(scheduler, slot);
    if (was_retired)
        return;
    slot_record(scheduler, slot);
    if (job_is_shared(slot->job) && !is_in_cluster(successor))
        shared_retire(scheduler, slot->job->name);
}

static struct slot introduce(const struct scheduler *scheduler, struct job *job) {
    struct slot slot = slot_new(job);
    /* It may have run before the ledger ever heard of it. */
    if (!scheduler->has_ticked && !job_is_shared(job))
        slot_set_cursor(&slot, scheduler->setup.unrecorded_until_us / SECOND_US);
    slot.wants_start = !scheduler->has_ticked && !scheduler->setup.is_upgrade &&
                       job->options->enabled && (job->options->run_at_start || is_reboot(job));
    if (is_reboot(job) && scheduler->setup.unrecorded_boot == scheduler->setup.boot)
        slot.wants_start = false;
    return slot;
}

static void redefine(struct scheduler *scheduler, struct slot *slot, struct job *job) {
    if (slot->is_listed && (!job->options->enabled ||
                            fingerprint(scheduler, job) != fingerprint(scheduler, slot->job)))
        retire(scheduler, slot, job);
    if (job_is_shared(job))
        slot_set_pause_end(scheduler, slot, 0);
    job_unref(slot->job);
    slot->job = job_ref(job);
}

/* Yields whether the slot must stay, for the sake of its runs. */
static bool unlist(struct scheduler *scheduler, struct slot *slot) {
    if (slot->is_listed)
        retire(scheduler, slot, NULL);
    slot->is_listed = false;
    heap_set(&scheduler->slot_deadlines, &slot->deadline, NEVER);
    if (!slot->runs)
        slot_release(scheduler, slot);
    return slot->runs;
}

/* Both lists are sorted by name. */
static void merge_slots(struct scheduler *scheduler, const struct job_list *list) {
    struct slot *slots = xreallocarray(NULL, scheduler->slot_count + list->count, sizeof *slots);
    size_t count = 0;
    for (size_t old = 0, new = 0; old < scheduler->slot_count || new < list->count;) {
        int order = old == scheduler->slot_count ? 1
                    : new == list->count
                        ? -1
                        : strcmp(scheduler->slots[old].job->name, list->jobs[new]->name);
        struct slot *slot = &slots[count];
        *slot = order > 0 ? introduce(scheduler, list->jobs[new]) : scheduler->slots[old++];
        note_move(scheduler, slot);
        if (order < 0) {
            count += unlist(scheduler, slot);
            continue;
        }
        if (order == 0)
            redefine(scheduler, slot, list->jobs[new]);
        slot->is_listed = true;
        slot_wake(scheduler, slot);
        count++;
        new ++;
    }
    free(scheduler->slots);
    set_slots(scheduler, xreallocarray(slots, count, sizeof *slots), count);
}

void scheduler_adopt(struct scheduler *scheduler, const struct job_list *list, struct moment now) {
    set_time(scheduler, now);
    /* What is due by now belongs to the old definitions. */
    for (struct deadline *due; (due = heap_take_due(&scheduler->slot_deadlines, now.wall_us));)
        slot_advance(scheduler, CONTAINER_OF(due, struct slot, deadline));
    merge_slots(scheduler, list);
    scheduler->list_is_complete = list->is_complete;
    scheduler->has_cluster = list->has_cluster;
    COPY_TEXT(scheduler->node_name, list->node_name);
    turns_set_seats(scheduler, list->max_running);
}

static bool was_in_cluster(const struct job_state *stored) {
    return stored->cursor == 0 && !stored->retired;
}

/* For a job that is gone, or that may come back. */
static void recall_absent(const struct scheduler *scheduler, const char *name,
                          const struct job_state *stored, int64_t unrecorded_until_us) {
    struct job_state state = *stored;
    state.unrecorded_until_us = unrecorded_until_us;
    state.retired |= scheduler->list_is_complete && !scheduler->setup.on_request_only;
    if (state.retired && was_in_cluster(stored))
        shared_retire(scheduler, name);
    if (state.retired != stored->retired || unrecorded_until_us != stored->unrecorded_until_us)
        perform(scheduler, (struct action){ .kind = ACTION_RECORD, .name = name, .state = &state });
}

static void recall_cursor(struct scheduler *scheduler, struct slot *slot,
                          const struct job_state *state, int64_t unrecorded_until_us) {
    /* The cluster, which has another jitter, may have run any instant so far. */
    slot_set_cursor(slot,
                    was_in_cluster(state) ? scheduler->now.wall_us / SECOND_US : state->cursor);
    slot_set_pause_end(scheduler, slot, state->paused_until_us);
    if (unrecorded_until_us == 0)
        return;
    slot_write_off(scheduler, slot, unrecorded_until_us, REASON_UNRECORDED);
    slot_set_cursor(slot, MAX(slot->cursor, unrecorded_until_us / SECOND_US));
    slot_record(scheduler, slot);
}

void scheduler_recall(struct scheduler *scheduler, const char *name,
                      const struct job_state *state) {
    int64_t unrecorded_until_us =
        MAX(state->unrecorded_until_us,
            scheduler->has_ticked ? 0 : scheduler->setup.unrecorded_until_us);
    struct slot *slot = slot_find(scheduler, name);
    if (!slot || !slot->is_listed) {
        recall_absent(scheduler, name, state, unrecorded_until_us);
        return;
    }
    if (!slot->is_new)
        return;
    bool is_same = state->fingerprint == fingerprint(scheduler, slot->job);
    slot->is_retired = state->retired || !is_same;
    if (was_in_cluster(state) && !is_in_cluster(slot->job))
        shared_retire(scheduler, name);
    if (is_same && is_reboot(slot->job) && !slot->job->options->run_at_start)
        slot->wants_start = false;
    if (job_is_shared(slot->job)) /* what it ran as this host's own job is not to be claimed */
        slot_set_cursor(slot, MIN(state->cursor, scheduler->now.wall_us / SECOND_US));
    else
        recall_cursor(scheduler, slot, state, unrecorded_until_us);
    if (!slot->job->options->enabled && !state->retired) {
        slot->is_retired = true;
        slot_record(scheduler, slot);
    }
}

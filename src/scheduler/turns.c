/* A run waits for its job's earlier runs, then for its lock, then for a seat under max_running.
 * Everyone takes them in that order, so nobody waits in a circle. */
#include "scheduler/internal.h"

#include <stdlib.h>
#include <string.h>

struct lock {
    struct gate gate;
    char name[];
};

static struct lock *lock_find(const struct scheduler *scheduler, const char *name) {
    return name ? INDEX_FIND_OWNER(&scheduler->locks, name, struct lock, name) : NULL;
}

static struct gate *lock_get(struct scheduler *scheduler, const char *name) {
    struct lock *lock = lock_find(scheduler, name);
    if (!lock) {
        lock = xmalloc(sizeof *lock + strlen(name) + 1);
        gate_init(&lock->gate, 1);
        (void) index_add(&scheduler->locks, memcpy(lock->name, name, strlen(name) + 1));
    }
    return &lock->gate;
}

static void lock_leave(struct scheduler *scheduler, struct run *run) {
    struct lock *lock = CONTAINER_OF(run->lock.gate, struct lock, gate);
    gate_leave(&run->lock);
    struct ticket *next = gate_admit(&lock->gate);
    if (next)
        run_wake(scheduler, CONTAINER_OF(next, struct run, lock));
    if (lock->gate.taken == 0) {
        index_remove(&scheduler->locks, lock->name);
        free(lock);
    }
}

void turns_init(struct scheduler *scheduler) {
    scheduler->locks.compare = compare_text;
    gate_init(&scheduler->seats, 0);
}

void turns_set_seats(struct scheduler *scheduler, uint32_t seats) {
    scheduler->seats.seats = seats;
    for (struct ticket *next; (next = gate_admit(&scheduler->seats));)
        run_wake(scheduler, CONTAINER_OF(next, struct run, seat));
}

void turn_join(struct slot *slot, struct run *run) {
    struct run **end = &slot->runs;
    while (*end)
        end = &(*end)->next;
    *end = run;
    run->slot = slot;
}

bool turn_is_free(const struct scheduler *scheduler, const struct slot *slot) {
    const struct job_options *options = slot->job->options;
    return slot->contact != CONTACT_BLOCKED &&
           (!slot->runs || (options->overlap == OVERLAP_ALLOW && !slot->is_lined_up)) &&
           !lock_find(scheduler, options->lock) && gate_has_room(&scheduler->seats);
}

bool turn_take(struct scheduler *scheduler, struct run *run, bool by_force) {
    const struct job_options *options = run->job->options;
    /* Shared runs have their order from the cluster. */
    const struct run *first = run->slot->runs;
    if (!by_force && first != run && options->overlap != OVERLAP_ALLOW &&
        !(run->is_shared && first->is_shared))
        return false;
    if (options->lock && !gate_enter(lock_get(scheduler, options->lock), &run->lock, by_force))
        return false;
    return gate_enter(&scheduler->seats, &run->seat, by_force);
}

void turn_yield(struct scheduler *scheduler, struct run *run) {
    if (run->lock.gate)
        lock_leave(scheduler, run);
    if (run->seat.gate) {
        gate_leave(&run->seat);
        turns_set_seats(scheduler, scheduler->seats.seats);
    }
}

void turn_leave(struct scheduler *scheduler, struct run *run) {
    turn_yield(scheduler, run);
    struct slot *slot = TAKE(run->slot);
    struct run **link = &slot->runs;
    while (*link != run)
        link = &(*link)->next;
    *link = TAKE(run->next);
    if (slot->runs)
        run_wake(scheduler, slot->runs);
    slot_wake(scheduler, slot);
}

uint32_t slot_kill(struct scheduler *scheduler, struct slot *slot, enum stop_reason reason) {
    uint32_t count = 0;
    for (struct run *run = slot->runs, *next; run; run = next, count++) {
        next = run->next;
        run_kill(scheduler, run, reason);
    }
    return count;
}

bool slot_make_room(struct scheduler *scheduler, struct slot *slot) {
    switch (slot->job->options->overlap) {
    case OVERLAP_SKIP:
        return !slot->runs;
    case OVERLAP_QUEUE:
        return !slot->runs || !slot->runs->next;
    case OVERLAP_REPLACE:
        if (!job_is_shared(slot->job)) /* else the cluster sees to it, if the claim stands */
            (void) slot_kill(scheduler, slot, STOP_REPLACED);
        break;
    case OVERLAP_ALLOW:
        break;
    }
    return true;
}

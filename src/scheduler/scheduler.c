/* The clock as the scheduler sees it, the tick, and requests. */
#include "scheduler/internal.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    STARTS_PER_TICK = 32, /* a few milliseconds' worth, so that a burst starves nothing */
};

void perform(const struct scheduler *scheduler, struct action action) {
    scheduler->setup.perform(scheduler->setup.context, &action);
}

static void notice(const struct scheduler *scheduler, const char *text) {
    perform(scheduler, (struct action){ .kind = ACTION_NOTICE, .text = text });
}

struct scheduler *scheduler_new(const struct scheduler_setup *setup) {
    struct scheduler *scheduler = xcalloc(1, sizeof *scheduler);
    scheduler->setup = *setup;
    scheduler->runs.compare = compare_id128;
    scheduler->pauses.compare = scheduler->line_ends.compare = compare_text;
    scheduler->changes.compare = scheduler->stretches.compare = compare_text;
    turns_init(scheduler);
    return scheduler;
}

static void free_run(void *run) {
    run_free(run);
}

void scheduler_free(struct scheduler *scheduler) {
    if (!scheduler)
        return;
    for (size_t i = 0; i < scheduler->slot_count; i++)
        for (struct run *run = scheduler->slots[i].runs; run; run = run->next)
            turn_yield(scheduler, run);
    index_clear(&scheduler->runs, free_run);
    for (size_t i = 0; i < scheduler->slot_count; i++)
        slot_release(scheduler, &scheduler->slots[i]);
    free(scheduler->slots);
    heap_free(&scheduler->slot_deadlines);
    heap_free(&scheduler->run_deadlines);
    free(scheduler);
}

void tell_correction(struct scheduler *scheduler) {
    if (!scheduler->correction_is_told)
        notice(scheduler, "the clock went back by more than three hours; taking that as a "
                          "correction, and scheduling from the new time");
    scheduler->correction_is_told = true;
}

static void follow_correction(struct scheduler *scheduler) {
    scheduler->correction_is_told = false;
    tell_correction(scheduler);
    for (size_t i = 0; i < scheduler->slot_count; i++)
        slot_rewind(scheduler, &scheduler->slots[i]);
}

void set_time(struct scheduler *scheduler, struct moment now) {
    scheduler->now = now;
    bool was_wrong = scheduler->clock_is_wrong;
    scheduler->clock_is_wrong = now.wall_us < scheduler->setup.earliest_us;
    if (scheduler->clock_is_wrong) {
        if (!was_wrong)
            notice(scheduler, "the clock reads earlier than this program was built; nothing is "
                              "scheduled until it is set");
        return;
    }
    int64_t old_offset_us = scheduler->clock_offset_us;
    scheduler->clock_offset_us = now.wall_us - now.steady_us;
    if (old_offset_us != 0 && old_offset_us - scheduler->clock_offset_us > CORRECTION_US)
        follow_correction(scheduler);
}

bool scheduler_clock_is_wrong(const struct scheduler *scheduler) {
    return scheduler->clock_is_wrong;
}

void scheduler_tick(struct scheduler *scheduler, struct moment now) {
    set_time(scheduler, now);
    scheduler->has_ticked = true;
    struct deadline *due;
    int starts = 0;
    while (starts < STARTS_PER_TICK &&
           (due = heap_take_due(&scheduler->run_deadlines, now.steady_us)))
        starts += run_advance(scheduler, CONTAINER_OF(due, struct run, deadline));
    if (starts > 0)
        perform(scheduler, (struct action){ .kind = ACTION_LAUNCH });
    while ((due = heap_take_due(&scheduler->slot_deadlines, now.wall_us)))
        slot_advance(scheduler, CONTAINER_OF(due, struct slot, deadline));
}

int64_t scheduler_next_start(const struct scheduler *scheduler) {
    int64_t steady_us = heap_first_us(&scheduler->run_deadlines);
    if (steady_us <= scheduler->now.steady_us)
        return scheduler->now.wall_us;
    return time_after(steady_us, scheduler->now.wall_us - scheduler->now.steady_us);
}

int64_t scheduler_next_decision(const struct scheduler *scheduler) {
    return heap_first_us(&scheduler->slot_deadlines);
}

int64_t scheduler_next_tick(const struct scheduler *scheduler) {
    int64_t slot_us = MAX(heap_first_us(&scheduler->slot_deadlines), scheduler->now.wall_us);
    int64_t run_us = scheduler_next_start(scheduler);
    return MIN(slot_us, run_us);
}

size_t scheduler_busy_count(const struct scheduler *scheduler) {
    return scheduler->runs.count - scheduler->waiting_count;
}

size_t scheduler_closing_count(const struct scheduler *scheduler) {
    return scheduler->finished_count;
}

int scheduler_run(struct scheduler *scheduler, const struct run_request *request, struct moment now,
                  sd_id128_t *ret) {
    set_time(scheduler, now);
    struct slot *slot = slot_find(scheduler, request->name);
    if (!slot || !slot->is_listed)
        return -ENOENT;
    int64_t scheduled = now.wall_us / SECOND_US;
    if (request->trigger == TRIGGER_BACKFILL) {
        /* Until it is due, a job that is resumed, enabled or new would still take it in. */
        if (request->scheduled > slot_due_by(scheduler, slot, now.wall_us) ||
            slot_owes(scheduler, slot, request->scheduled))
            return -ERANGE;
        scheduled = request->scheduled;
    }
    if (!request->waits_its_turn && !slot_make_room(scheduler, slot))
        return -EBUSY;
    struct run *run = run_new(scheduler, slot, request->trigger, scheduled);
    run->waits_its_turn = request->waits_its_turn;
    *ret = run->record.id;
    turn_join(slot, run);
    run_begin(scheduler, run, NULL);
    return 0;
}

int scheduler_pause(struct scheduler *scheduler, const char *name, int64_t until_us,
                    struct moment now) {
    set_time(scheduler, now);
    struct slot *slot = slot_find(scheduler, name);
    if (!slot || !slot->is_listed)
        return -ENOENT;
    slot_pause(scheduler, slot, until_us);
    return 0;
}

int scheduler_kill(struct scheduler *scheduler, const char *name, struct moment now) {
    set_time(scheduler, now);
    struct slot *slot = slot_find(scheduler, name);
    return slot ? (int) slot_kill(scheduler, slot, STOP_REQUESTED) : -ENOENT;
}

void scheduler_drain(struct scheduler *scheduler, struct moment now) {
    set_time(scheduler, now);
    scheduler->is_draining = true;
}

void scheduler_interrupt(struct scheduler *scheduler, struct moment now) {
    scheduler_drain(scheduler, now);
    for (size_t i = 0; i < scheduler->slot_count; i++)
        for (struct run *run = scheduler->slots[i].runs, *next; run; run = next) {
            next = run->next;
            if (run_is_under_way(run))
                run_doom(scheduler, run, RESULT_INTERRUPTED, "hbcron was shut down");
        }
}

void scheduler_record_all(struct scheduler *scheduler) {
    for (size_t i = 0; i < scheduler->slot_count; i++) {
        const struct slot *slot = &scheduler->slots[i];
        if (slot->is_listed)
            slot_record(scheduler, slot);
        for (const struct run *run = slot->runs; run; run = run->next)
            run_record(scheduler, run);
    }
}

static struct job_view view_of(const struct scheduler *scheduler, const struct slot *slot) {
    struct job_view view = {
        .job = slot->job,
        .is_listed = slot->is_listed,
        .next_us = slot_next_due_us(scheduler, slot),
        .paused_until_us = slot_pause_end_us(scheduler, slot),
        .waiting = slot->line_length,
        .oldest_run = slot->runs ? &slot->runs->record : NULL,
    };
    for (const struct run *run = slot->runs; run; run = run->next)
        if (run->record.phase == PHASE_ACTIVE)
            view.running++;
        else
            view.waiting++;
    return view;
}

void scheduler_each_job(const struct scheduler *scheduler, const char *name,
                        void (*visit)(void *context, const struct job_view *view), void *context) {
    size_t count = name ? 1 : scheduler->slot_count;
    for (size_t i = 0; i < count; i++) {
        const struct slot *slot = name ? slot_find(scheduler, name) : &scheduler->slots[i];
        if (slot && (slot->is_listed || slot->runs)) {
            struct job_view view = view_of(scheduler, slot);
            visit(context, &view);
        }
    }
}

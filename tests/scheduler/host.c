#include "scheduler/host.h"

#include "scheduler/world.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static bool sabotages(const struct host *host, enum sabotage sabotage) {
    return host->world->sabotage == sabotage && world_one_in(host->world, 3);
}

static int64_t soon_us(const struct host *host) {
    return host->world->now.steady_us + world_random(host->world, host->world->latency_us);
}

static void record(struct host *host, const struct action *action) {
    const struct run_record *run = action->run;
    host->has_writes = true;
    if (host->commit_us == NEVER)
        host->commit_us = soon_us(host);
    if (action->kind == ACTION_CLAIM)
        *APPEND(host->claims, host->claim_count) = (struct claim){
            .run = run_number(run),
            .start_us = run->phase == PHASE_ACTIVE ? run->due_us : 0,
            .answer_us = sabotages(host, SABOTAGE_SKIP_SYNC) ? 0 : NEVER,
        };
    if (action->state && !(run && sabotages(host, SABOTAGE_DROP_CURSOR)))
        batch_put_state(&host->batch, job_number(action->name), action->state);
    if (!run || (action->event == EVENT_MISSED && sabotages(host, SABOTAGE_LOSE_MISSED)) ||
        (action->event == EVENT_FINISHED && sabotages(host, SABOTAGE_LOSE_RESULT)))
        return;
    batch_put_run(&host->batch, run);
    checker_written(&host->world->checker, run, action->event);
}

static void perform_action(void *context, const struct action *action) {
    struct host *host = context;
    struct world *world = host->world;
    if (world->listen)
        world->listen(world, action);
    switch (action->kind) {
    case ACTION_RECORD:
    case ACTION_CLAIM:
        record(host, action);
        break;
    case ACTION_SPAWN:
        checker_spawned(&world->checker, action);
        if (action->role == CHILD_STEP)
            machine_spawn(&host->machine, world, action);
        else if (sabotages(host, SABOTAGE_REPEAT_HOOK))
            checker_spawned(&world->checker, action);
        break;
    case ACTION_STOP:
        machine_stop(&host->machine, world, run_number(action->run));
        break;
    case ACTION_RELEASE:
        checker_released(&world->checker, run_number(action->run));
        break;
    case ACTION_SHARED_CLAIM:
    case ACTION_JOIN:
    case ACTION_RETIRE:
    case ACTION_ABANDON:
    case ACTION_NOTICE:
        break;
    }
}

static sd_id128_t new_id(void *context) {
    const struct host *host = context;
    return run_id(++host->world->last_id);
}

static struct moment read_clock(const struct host *host) {
    struct moment now = host->world->now;
    checker_time(&host->world->checker, now);
    if (host->world->sabotage == SABOTAGE_FAST_CLOCK)
        now.wall_us += MILLISECOND_US;
    return now;
}

static void tick(struct host *host) {
    struct moment now = read_clock(host);
    scheduler_tick(host->scheduler, now);
    host->is_woken = false;
    int64_t next_us = scheduler_next_tick(host->scheduler);
    host->tick_us = time_after(next_us, now.steady_us - now.wall_us);
    checker_ticked(&host->world->checker);
    if (host->machine.count == 0 && host->claim_count == 0)
        checker_idle(&host->world->checker,
                     time_after(scheduler_next_start(host->scheduler), -now.wall_us),
                     scheduler_busy_count(host->scheduler));
}

static void commit(struct host *host) {
    struct world *world = host->world;
    bool is_durable = ledger_commit(&world->ledger, &host->batch);
    int64_t answer_us = soon_us(host), mark_us = world->now.wall_us;
    for (size_t i = 0; i < host->claim_count; i++)
        if (host->claims[i].answer_us == NEVER) {
            host->claims[i].answer_us = answer_us;
            mark_us = MAX(mark_us, host->claims[i].start_us);
        }
    host->commit_us = NEVER;
    host->has_writes = !is_durable;
    if (is_durable)
        checker_committed(&world->checker);
    if (is_durable || host->claim_count == 0)
        return;
    checker_marked(&world->checker, mark_us);
    if (world->sabotage != SABOTAGE_FORGET_MARK)
        ledger_mark(&world->ledger, mark_us, host->boot);
}

static void answer_claim(struct host *host) {
    uint64_t run = host->claims[0].run;
    memmove(host->claims, host->claims + 1, --host->claim_count * sizeof *host->claims);
    scheduler_claimed(host->scheduler, run_id(run), read_clock(host));
}

static void reap(struct host *host, struct simulated_child *ended) {
    struct simulated_child child = machine_take(&host->machine, ended);
    struct moment now = read_clock(host);
    checker_exited(&host->world->checker, child.run, &child.exit);
    if (sabotages(host, SABOTAGE_HIDE_STOP))
        child.exit.stopped = child.exit.timed_out = false;
    if (!sabotages(host, SABOTAGE_LOSE_EXIT))
        scheduler_exited(host->scheduler, run_id(child.run), &child.exit, child.exit.exit_code > 1,
                         now);
}

int64_t host_next_turn(const struct host *host) {
    if (!host->scheduler)
        return NEVER;
    const struct simulated_child *child = machine_first_to_end(&host->machine);
    int64_t next_us = MIN(MIN(host->commit_us, host->tick_us), host->interrupt_us);
    if (child)
        next_us = MIN(next_us, child->ends_us);
    if (host->claim_count > 0)
        next_us = MIN(next_us, host->claims[0].answer_us);
    return MAX(next_us, host->frozen_until_us);
}

void host_turn(struct host *host) {
    int64_t now_us = host->world->now.steady_us;
    struct simulated_child *child = machine_first_to_end(&host->machine);
    if (host->commit_us <= now_us) {
        commit(host);
    } else {
        if (host->claim_count > 0 && host->claims[0].answer_us <= now_us) {
            answer_claim(host);
        } else if (child && child->ends_us <= now_us) {
            reap(host, child);
        } else if (host->interrupt_us <= now_us) {
            host->interrupt_us = NEVER;
            scheduler_interrupt(host->scheduler, read_clock(host));
        }
        tick(host);
    }
    if (host->is_stopping && host->commit_us == NEVER && scheduler_busy_count(host->scheduler) == 0)
        host_crash(host); /* with nothing left to lose, an exit is the same */
}

void host_wake(struct host *host) {
    host->is_woken = true;
    host->tick_us = host->world->now.steady_us;
}

/* A faulty job keeps its last good definition, if there is one. */
static void load(struct host *host) {
    struct world *world = host->world;
    struct job *listed[JOBS_MAX];
    struct job_list list = { .jobs = listed, .is_complete = true, .node_name = "node" };
    list.max_running = world->max_running + (world->sabotage == SABOTAGE_EXTRA_SEAT);
    for (size_t job = 0; job < JOBS_MAX; job++) {
        if (!world->is_faulty[job]) {
            job_unref(host->jobs[job]);
            host->jobs[job] = world->files[job] ? job_ref(world->files[job]) : NULL;
        }
        list.is_complete &= !world->is_faulty[job];
        if (host->jobs[job])
            listed[list.count++] = host->jobs[job];
    }
    scheduler_adopt(host->scheduler, &list, read_clock(host));
    checker_loaded(&world->checker, host->jobs, list.is_complete, world->max_running);
    for (size_t job = 0; job < JOBS_MAX; job++) {
        const struct job_state *found = ledger_state(&world->ledger, &host->batch, job);
        struct job_state state = found ? *found : (struct job_state){ 0 };
        if (found)
            scheduler_recall(host->scheduler, job_name(job), &state);
    }
}

static void restore_runs(struct host *host, bool is_upgrade) {
    const struct batch *stored = &host->world->ledger.stored;
    for (size_t i = 0; i < stored->run_count; i++) {
        const struct run_record *run = &stored->runs[i];
        bool has_child = machine_find(&host->machine, run_number(run));
        enum fate fate = !is_upgrade ? FATE_UNKNOWN : has_child ? FATE_RUNNING : FATE_NOT_STARTED;
        scheduler_restore(host->scheduler, run,
                          sabotages(host, SABOTAGE_HIDE_SURVIVOR) ? FATE_NOT_STARTED : fate);
    }
    /* Nobody will ever know of those that have no record. */
    for (size_t i = host->machine.count; i-- > 0;)
        if (host->machine.children[i].is_orphan)
            (void) machine_take(&host->machine, &host->machine.children[i]);
}

static void begin_program(struct host *host, bool is_upgrade) {
    struct world *world = host->world;
    host->scheduler = scheduler_new(&(struct scheduler_setup){
        .perform = perform_action,
        .new_id = new_id,
        .context = host,
        .earliest_us = EARLIEST_US,
        .boot = host->boot,
        .is_upgrade = is_upgrade,
        .unrecorded_until_us = world->ledger.mark_us,
        .unrecorded_boot = world->ledger.mark_boot,
    });
    host->interrupt_us = NEVER;
    checker_started(&world->checker, host->boot, is_upgrade);
    load(host);
    restore_runs(host, is_upgrade);
    tick(host);
}

static void end_program(struct host *host) {
    scheduler_free(host->scheduler);
    for (size_t job = 0; job < JOBS_MAX; job++)
        job_unref(host->jobs[job]);
    batch_clear(&host->batch);
    free(host->claims);
    *host = (struct host){
        .world = host->world, .boot = host->boot, .machine = host->machine, .commit_us = NEVER
    };
}

void host_free(struct host *host) {
    end_program(host);
    free(host->machine.children);
}

void host_start(struct host *host) {
    begin_program(host, false);
}

void host_crash(struct host *host) {
    if (!host->scheduler)
        return;
    end_program(host);
    for (size_t i = 0; i < host->machine.count; i++)
        host->machine.children[i].is_orphan = true;
    checker_crashed(&host->world->checker);
}

void host_reboot(struct host *host) {
    host_crash(host);
    host->machine.count = 0;
    host->boot++;
}

bool host_is_listening(const struct host *host) {
    return host->scheduler && !host->is_woken &&
           host->frozen_until_us <= host->world->now.steady_us;
}

void host_reload(struct host *host) {
    load(host);
    tick(host);
}

bool host_upgrade(struct host *host) {
    if (host->is_stopping || host->has_writes || host->claim_count > 0 ||
        scheduler_closing_count(host->scheduler) > 0)
        return false;
    end_program(host);
    begin_program(host, true);
    return true;
}

void host_shut_down(struct host *host, int64_t timeout_us) {
    host->is_stopping = true;
    host->interrupt_us = host->world->now.steady_us + timeout_us;
    checker_stopping(&host->world->checker);
    scheduler_drain(host->scheduler, read_clock(host));
    host_wake(host);
}

int host_pause(struct host *host, size_t job, int64_t until_wall_us) {
    struct moment now = read_clock(host);
    if (host->jobs[job] && until_wall_us == 0)
        checker_resumed(&host->world->checker, job);
    int r = scheduler_pause(host->scheduler, job_name(job), until_wall_us, now);
    if (host->jobs[job] && until_wall_us > 0)
        checker_paused(&host->world->checker, job, until_wall_us);
    tick(host);
    return r;
}

int host_kill(struct host *host, size_t job) {
    int r = scheduler_kill(host->scheduler, job_name(job), read_clock(host));
    checker_killed(&host->world->checker, job);
    tick(host);
    return r;
}

int host_run(struct host *host, const struct run_request *request) {
    sd_id128_t id;
    int r = scheduler_run(host->scheduler, request, read_clock(host), &id);
    tick(host);
    return r;
}

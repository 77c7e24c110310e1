#include "scheduler/host.h"

#include "scheduler/world.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

size_t host_number(const struct host *host) {
    return (size_t) (host - host->world->hosts);
}

struct moment host_now(const struct host *host) {
    return (struct moment){ host->world->now.wall_us + host->skew_us, host->world->now.steady_us };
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
            .answer_us = world_sabotages(host->world, SABOTAGE_SKIP_SYNC) ? 0 : NEVER,
        };
    if (action->state && !(run && world_sabotages(host->world, SABOTAGE_DROP_CURSOR)))
        batch_put_state(&host->batch, job_number(action->name), action->state);
    if (!run ||
        (action->event == EVENT_MISSED && world_sabotages(host->world, SABOTAGE_LOSE_MISSED)) ||
        (action->event == EVENT_FINISHED && world_sabotages(host->world, SABOTAGE_LOSE_RESULT)))
        return;
    batch_put_run(&host->batch, run);
    if (run->fence == 0)
        checker_written(&host->checker, run, action->event);
}

static void spawn(struct host *host, const struct action *action) {
    if (action->run->fence == 0)
        checker_spawned(&host->checker, action);
    if (action->role == CHILD_STEP) {
        machine_spawn(&host->machine, host->world, action);
        *APPEND(host->spawns, host->spawn_count) = (struct spawn){ action->run, *action->run };
    } else if (world_sabotages(host->world, SABOTAGE_REPEAT_HOOK)) {
        checker_spawned(&host->checker, action);
    }
}

/* The engine reads a step's record only now. */
static void launch(struct host *host) {
    for (size_t i = 0; i < host->spawn_count; i++) {
        const struct run_record *now = host->spawns[i].record, *then = &host->spawns[i].as_it_was;
        if (run_number(now) != run_number(then) || now->phase != then->phase ||
            now->result != then->result || now->attempt != then->attempt ||
            now->steps_done != then->steps_done)
            world_fail(host->world, "job %s: a run changed before its launch", then->job);
    }
    free(TAKE(host->spawns));
    host->spawn_count = 0;
}

/* The ledger forgets a run that is finished. */
static void abandon(struct host *host, const struct action *action) {
    struct run_record run = *action->run;
    run.phase = PHASE_FINISHED;
    if (run.fence == 0)
        return;
    bool reports = world_sabotages(host->world, SABOTAGE_REPORT_UNCONFIRMED);
    struct action drop = { .run = &run,
                           .job = action->job,
                           .event = reports ? EVENT_FINISHED : EVENT_NONE };
    audit_action(host, &drop);
    record(host, &drop);
}

static void perform_action(void *context, const struct action *action) {
    struct host *host = context;
    struct world *world = host->world;
    if (world->listen)
        world->listen(host, action);
    audit_action(host, action);
    switch (action->kind) {
    case ACTION_RECORD:
    case ACTION_CLAIM:
        record(host, action);
        break;
    case ACTION_SPAWN:
        spawn(host, action);
        break;
    case ACTION_LAUNCH:
        launch(host);
        break;
    case ACTION_STOP:
        machine_stop(&host->machine, world, run_number(action->run));
        break;
    case ACTION_RELEASE:
        checker_released(&host->checker, run_number(action->run));
        break;
    case ACTION_SHARED_CLAIM:
    case ACTION_JOIN:
    case ACTION_RETIRE:
        link_write(host, action);
        break;
    case ACTION_ABANDON:
        abandon(host, action);
        break;
    case ACTION_NOTICE:
        break;
    }
}

static sd_id128_t new_id(void *context) {
    const struct host *host = context;
    return run_id(++host->world->last_id);
}

struct moment host_read_clock(struct host *host) {
    struct moment now = host_now(host);
    checker_time(&host->checker, now);
    if (host->world->sabotage == SABOTAGE_FAST_CLOCK)
        now.wall_us += MILLISECOND_US;
    return now;
}

static void tick(struct host *host) {
    link_check_lease(host);
    struct moment now = host_read_clock(host);
    scheduler_tick(host->scheduler, now);
    if (host->spawn_count > 0)
        world_fail(host->world, "a step is never launched");
    host->is_woken = false;
    int64_t next_us = scheduler_next_tick(host->scheduler);
    host->tick_us = time_after(next_us, now.steady_us - now.wall_us);
    checker_ticked(&host->checker);
    /* Without a lease, claims that wait for the database must hold nobody up. */
    bool awaits_cluster = host->link.standing.has_lease && host->link.claim_count > 0;
    if (host->machine.count == 0 && host->claim_count == 0 && !awaits_cluster)
        checker_idle(&host->checker,
                     time_after(scheduler_next_start(host->scheduler), -now.wall_us),
                     scheduler_busy_count(host->scheduler) - host->link.claim_count);
}

static void commit(struct host *host) {
    struct world *world = host->world;
    bool is_durable = ledger_commit(&host->ledger, &host->batch);
    int64_t answer_us = soon_us(host), mark_us = host_now(host).wall_us;
    for (size_t i = 0; i < host->claim_count; i++)
        if (host->claims[i].answer_us == NEVER) {
            host->claims[i].answer_us = answer_us;
            mark_us = MAX(mark_us, host->claims[i].start_us);
        }
    host->commit_us = NEVER;
    host->has_writes = !is_durable;
    if (is_durable)
        checker_committed(&host->checker);
    if (is_durable || host->claim_count == 0)
        return;
    checker_marked(&host->checker, mark_us);
    if (world->sabotage != SABOTAGE_FORGET_MARK)
        ledger_mark(&host->ledger, mark_us, host->boot);
}

static void answer_claim(struct host *host) {
    uint64_t run = host->claims[0].run;
    memmove(host->claims, host->claims + 1, --host->claim_count * sizeof *host->claims);
    scheduler_claimed(host->scheduler, run_id(run), host_read_clock(host));
}

static void reap(struct host *host, struct simulated_child *ended) {
    struct simulated_child child = machine_take(&host->machine, ended);
    struct moment now = host_read_clock(host);
    checker_exited(&host->checker, child.run, &child.exit);
    audit_exited(host, &child);
    if (world_sabotages(host->world, SABOTAGE_HIDE_STOP))
        child.exit.stopped = child.exit.timed_out = false;
    if (!world_sabotages(host->world, SABOTAGE_LOSE_EXIT))
        scheduler_exited(host->scheduler, run_id(child.run), &child.exit, child.exit.exit_code > 1,
                         now);
}

int64_t host_next_turn(const struct host *host) {
    if (!host->scheduler)
        return NEVER;
    const struct simulated_child *child = machine_first_to_end(&host->machine);
    int64_t next_us = MIN(MIN(host->commit_us, host->tick_us), host->interrupt_us);
    int64_t link_us = link_next_turn(&host->link);
    next_us = MIN(next_us, link_us);
    if (child)
        next_us = MIN(next_us, child->ends_us);
    if (host->claim_count > 0)
        next_us = MIN(next_us, host->claims[0].answer_us);
    return MAX(next_us, host->frozen_until_us);
}

static void take_input(struct host *host) {
    int64_t now_us = host->world->now.steady_us;
    struct simulated_child *child = machine_first_to_end(&host->machine);
    if (host->claim_count > 0 && host->claims[0].answer_us <= now_us) {
        answer_claim(host);
    } else if (child && child->ends_us <= now_us) {
        reap(host, child);
    } else if (host->interrupt_us <= now_us) {
        host->interrupt_us = NEVER;
        scheduler_interrupt(host->scheduler, host_read_clock(host));
    } else {
        link_receive(host);
    }
}

void host_turn(struct host *host) {
    if (host->commit_us <= host->world->now.steady_us) {
        commit(host);
    } else {
        take_input(host);
        tick(host);
        link_send(host);
    }
    size_t hopeless = link_is_failing(&host->link) ? host->link.claim_count : 0;
    if (host->is_stopping && host->commit_us == NEVER &&
        scheduler_busy_count(host->scheduler) == hopeless) {
        link_leave(host);
        host_crash(host); /* with nothing left to lose, an exit is the same */
    }
}

static void wake(struct host *host) {
    host->is_woken = true;
    host->tick_us = host->world->now.steady_us;
}

void host_step_clock(struct host *host, int64_t by_us) {
    host->skew_us += by_us;
    wake(host);
}

static void neglect_children(const struct host *host) {
    for (size_t i = 0; i < host->machine.count; i++)
        host->machine.children[i].is_tended = false;
}

void host_freeze(struct host *host, int64_t span_us) {
    host->frozen_until_us = host->world->now.steady_us + span_us;
    neglect_children(host);
}

/* A faulty job keeps its last good definition, if there is one. */
static void load(struct host *host) {
    struct world *world = host->world;
    struct job *listed[JOBS_MAX], *own[JOBS_MAX] = { 0 };
    struct job_list list = { .jobs = listed, .is_complete = true, .node_name = "node" };
    list.has_cluster = world->host_count > 1;
    list.max_running = host->max_running + (world->sabotage == SABOTAGE_EXTRA_SEAT);
    for (size_t job = 0; job < JOBS_MAX; job++) {
        if (!host->is_faulty[job]) {
            job_unref(host->jobs[job]);
            host->jobs[job] = host->files[job] ? job_ref(host->files[job]) : NULL;
        }
        list.is_complete &= !host->is_faulty[job];
        if (host->jobs[job])
            listed[list.count++] = host->jobs[job];
        if (host->jobs[job] && !job_is_shared(host->jobs[job]))
            own[job] = host->jobs[job];
    }
    scheduler_adopt(host->scheduler, &list, host_read_clock(host));
    audit_loaded(host);
    checker_loaded(&host->checker, own, list.is_complete, host->max_running);
    for (size_t job = 0; job < JOBS_MAX; job++) {
        const struct job_state *found = ledger_state(&host->ledger, &host->batch, job);
        struct job_state state = found ? *found : (struct job_state){ 0 };
        if (found && state.cursor == 0 && !state.retired)
            checker_was_shared(&host->checker, job);
        if (found)
            scheduler_recall(host->scheduler, job_name(job), &state);
    }
}

static void restore_runs(struct host *host, bool is_upgrade) {
    const struct batch *stored = &host->ledger.stored;
    for (size_t i = 0; i < stored->run_count; i++) {
        const struct run_record *run = &stored->runs[i];
        bool has_child = machine_find(&host->machine, run_number(run));
        enum fate fate = !is_upgrade ? FATE_UNKNOWN : has_child ? FATE_RUNNING : FATE_NOT_STARTED;
        scheduler_restore(host->scheduler, run,
                          world_sabotages(host->world, SABOTAGE_HIDE_SURVIVOR) ? FATE_NOT_STARTED
                                                                               : fate);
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
        .unrecorded_until_us = host->ledger.mark_us,
        .unrecorded_boot = host->ledger.mark_boot,
    });
    host->interrupt_us = host->commit_us = NEVER;
    host->last_restored = world->last_id;
    checker_started(&host->checker, host->boot, is_upgrade);
    if (world->host_count > 1)
        link_open(host, is_upgrade);
    load(host);
    restore_runs(host, is_upgrade);
    tick(host);
}

static void end_program(struct host *host) {
    scheduler_free(TAKE(host->scheduler));
    for (size_t job = 0; job < JOBS_MAX; job++)
        job_unref(TAKE(host->jobs[job]));
    batch_clear(&host->batch);
    free(TAKE(host->claims));
    host->claim_count = 0;
    host->frozen_until_us = 0;
    host->has_writes = host->is_stopping = false;
}

void host_free(struct host *host) {
    end_program(host);
    link_close(&host->link);
    ledger_free(&host->ledger);
    checker_free(&host->checker);
    for (size_t job = 0; job < JOBS_MAX; job++)
        job_unref(host->files[job]);
    free(host->machine.children);
}

void host_start_daemon(struct host *host) {
    begin_program(host, false);
}

void host_crash(struct host *host) {
    if (!host->scheduler)
        return;
    end_program(host);
    for (size_t i = 0; i < host->machine.count; i++)
        host->machine.children[i].is_orphan = true;
    neglect_children(host);
    link_close(&host->link);
    host->crashed_us = host->world->now.steady_us;
    checker_crashed(&host->checker);
    audit_crashed(host);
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
        !link_is_settled(&host->link) || scheduler_closing_count(host->scheduler) > 0)
        return false;
    end_program(host);
    begin_program(host, true);
    return true;
}

void host_shut_down(struct host *host, int64_t timeout_us) {
    host->is_stopping = true;
    host->interrupt_us = host->world->now.steady_us + timeout_us;
    checker_stopping(&host->checker);
    scheduler_drain(host->scheduler, host_read_clock(host));
    wake(host);
}

static bool shares(const struct host *host, size_t job) {
    return host->jobs[job] && job_is_shared(host->jobs[job]);
}

int host_pause(struct host *host, size_t job, int64_t until_wall_us) {
    if (shares(host, job)) {
        arbiter_pause(host->world, job, until_wall_us);
        return 0;
    }
    struct moment now = host_read_clock(host);
    if (host->jobs[job] && until_wall_us == 0)
        checker_resumed(&host->checker, job);
    int r = scheduler_pause(host->scheduler, job_name(job), until_wall_us, now);
    if (host->jobs[job] && until_wall_us > 0)
        checker_paused(&host->checker, job, until_wall_us);
    tick(host);
    return r;
}

int host_kill(struct host *host, size_t job) {
    if (shares(host, job)) {
        arbiter_stop(&host->world->arbiter, job, STOP_REQUESTED);
        return 0;
    }
    int r = scheduler_kill(host->scheduler, job_name(job), host_read_clock(host));
    checker_killed(&host->checker, job);
    tick(host);
    return r;
}

int host_run(struct host *host, const struct run_request *request) {
    sd_id128_t id;
    int r = scheduler_run(host->scheduler, request, host_read_clock(host), &id);
    tick(host);
    return r;
}

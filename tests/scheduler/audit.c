#include "scheduler/audit.h"

#include "scheduler/world.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* A host knows the database's clock only so well. */
#define EARLY_US (30 * MILLISECOND_US)

enum {
    REFUSALS_A_SECOND = 30, /* of one occurrence to one host */
};

static void require(struct world *world, const struct run_record *run, bool holds,
                    const char *otherwise) {
    if (!holds)
        world_fail(world, "job %s: run %" PRIu64 " for %" PRId64 " %s", run->job, run_number(run),
                   run->scheduled, otherwise);
}

static struct audited_run *run_of(struct audit *audit, uint64_t number) {
    while (audit->run_count <= number)
        (void) APPEND(audit->runs, audit->run_count);
    return &audit->runs[number];
}

void audit_free(struct audit *audit) {
    for (size_t job = 0; job < JOBS_MAX; job++)
        for (size_t host = 0; host < HOSTS_MAX; host++)
            job_unref(audit->jobs[job].loaded[host]);
    free(audit->runs);
}

void audit_loaded(const struct host *host) {
    for (size_t number = 0; number < JOBS_MAX; number++) {
        struct audited_job *job = &host->world->audit.jobs[number];
        struct job *loaded = host->jobs[number], **known = &job->loaded[host_number(host)];
        if (loaded && !(job_is_shared(loaded) && loaded->options->enabled))
            loaded = NULL;
        if ((loaded || *known) && !same_instants(loaded, *known)) {
            job->edited_us = host->world->now.steady_us;
            job->is_settled = false;
        }
        checker_hold(known, loaded);
    }
}

void audit_paused(struct world *world, size_t job, int64_t until_us) {
    world->audit.jobs[job].paused_until_us = MAX(until_us, world->now.wall_us + EARLY_US);
}

static int64_t next_owed(const struct audited_job *job, size_t host) {
    if (job->paused_until_us == NEVER)
        return NEVER;
    int64_t pause_end = (job->paused_until_us - job_jitter_us(job->loaded[host], "")) / SECOND_US;
    return instant_after(job->loaded[host], MAX(job->decided, pause_end));
}

static void check_miss(struct world *world, const struct audited_job *job,
                       const struct run_record *run) {
    struct audit *audit = &world->audit;
    int64_t instant_us = run->scheduled * SECOND_US;
    require(world, run, !audit->forbids_misses, "is missed needlessly");
    require(world, run,
            run->reason != REASON_OVERLAP || job->unfinished > 0 ||
                job->busy_us > instant_us - LEASE_US,
            "is missed, with nothing in its way");
    audit->tally.missed_overlap += run->reason == REASON_OVERLAP;
    audit->tally.missed_downtime += run->reason == REASON_DOWNTIME;
    audit->tally.missed_cluster += run->reason == REASON_CLUSTER;
}

static void check_owed(struct world *world, const struct audited_job *job,
                       const struct run_record *run) {
    const struct job *definition = job->loaded[0];
    require(world, run, run->scheduled <= next_owed(job, 0), "follows one that has vanished");
    require(world, run, instant_after(definition, run->scheduled - 1) == run->scheduled,
            "is no occurrence");
    int64_t count = 0;
    for (int64_t at = run->scheduled; at <= run->last_missed; at = instant_after(definition, at))
        count++;
    require(world, run, count == run->missed_count || run->count_is_lower_bound, "is miscounted");
    world->audit.tally.owed++;
}

void audit_decided(struct world *world, const struct write *write) {
    const struct run_record *run = &write->record;
    struct audited_job *job = &world->audit.jobs[write->job];
    bool is_agreed = write->made_us > job->edited_us;
    for (size_t host = 0; host < world->host_count; host++)
        is_agreed &= same_instants(job->loaded[0], job->loaded[host]);
    require(world, run, run->scheduled > job->decided, "is decided twice");
    if (job->is_settled && is_agreed)
        check_owed(world, job, run);
    if (run->result == RESULT_MISSED)
        check_miss(world, job, run);
    else
        job->is_settled = is_agreed;
    job->decided = MAX(run->scheduled, run->last_missed);
    world->audit.tally.calm += world->audit.forbids_misses;
}

void audit_answered(struct world *world, const struct write *write, enum verdict verdict) {
    struct audited_job *job = &world->audit.jobs[write->job];
    world->audit.tally.verdicts[verdict]++;
    if (write->kind >= WRITE_JOIN && write->made_us <= job->edited_us)
        job->is_settled = false; /* the edit has only now arrived */
    if (!write->terms.moves_cursor || verdict == VERDICT_WON)
        return;
    struct refusals *last = &job->refusals[write->host];
    struct refusals now = { write->record.scheduled, world->now.wall_us / SECOND_US, 0 };
    if (last->instant != now.instant || last->second != now.second)
        *last = now;
    require(world, &write->record, ++last->count <= REFUSALS_A_SECOND, "spins");
}

static void check_result(struct world *world, struct audited_run *run,
                         const struct run_record *record) {
    struct audited_job *job = &world->audit.jobs[job_number(record->job)];
    require(world, record, record->result != RESULT_NONE, "ends without a result");
    require(world, record,
            record->result != RESULT_SUCCESS ||
                run->steps_succeeded + 1 == UINT32_C(1) << record->step_count,
            "has a false result");
    job->unfinished--;
    if (record->result != RESULT_MISSED)
        job->busy_us = world->now.wall_us;
    world->audit.tally.results[MAX(record->result, 1) - 1]++;
}

void audit_stored(struct world *world, const struct write *write, int64_t fence) {
    const struct run_record *record = &write->record;
    struct audited_run *run = run_of(&world->audit, run_number(record));
    require(world, record, run->phase != PHASE_FINISHED, "is written after its result");
    require(world, record, record->fence == run->fence, "is recorded with a stale fence");
    if (run->fence == 0) {
        run->place = fence;
        world->audit.jobs[write->job].unfinished++;
    }
    if (run->phase != PHASE_ACTIVE) { /* it takes its turn now, or has yet to */
        run->lock = write->lock;
        run->overlaps = !write->terms.needs_turn;
    }
    run->fence = fence;
    run->phase = record->phase;
    run->writer = write->host;
    if (record->phase != PHASE_FINISHED)
        return;
    run->owes_report = write->made_us > world->hosts[write->host].crashed_us;
    check_result(world, run, record);
}

void audit_taken(struct world *world, const struct run_record *record) {
    run_of(&world->audit, run_number(record))->fence = record->fence;
    world->audit.tally.takeovers++;
}

/* A child whose daemon has been dead or frozen may be in the way: that is what fences are for. */
static void check_others(struct world *world, const struct audited_run *run,
                         const struct run_record *record, const struct machine *machine) {
    for (size_t i = 0; i < machine->count; i++) {
        const struct simulated_child *child = &machine->children[i];
        if (child->fence == 0 || !child->is_tended || child->ends_us <= world->now.steady_us)
            continue;
        const struct audited_run *other = &world->audit.runs[child->run];
        require(world, record, other != run, "starts twice at once");
        require(world, record,
                run->overlaps || child->job != job_number(record->job) || other->place > run->place,
                "overlaps an earlier one");
        require(world, record, !run->lock || run->lock != other->lock,
                "starts while its lock is held");
    }
}

static void check_repeat(struct world *world, struct audited_run *run,
                         const struct run_record *record) {
    bool is_retry = run->has_failed && run->retries < run->retries_allowed;
    require(world, record, is_retry || (run->may_resume && run->resumes < 3), "starts twice");
    run->retries += is_retry;
    run->resumes += !is_retry;
    world->audit.tally.retries += is_retry;
    world->audit.tally.resumes += !is_retry;
}

static void check_step(const struct host *host, struct audited_run *run,
                       const struct run_record *record) {
    struct world *world = host->world;
    uint32_t step = UINT32_C(1) << record->steps_done;
    int64_t late_us = world->now.wall_us - record->scheduled * SECOND_US;
    require(world, record, record->fence == run->fence && run->phase == PHASE_ACTIVE,
            "starts unclaimed");
    require(world, record, record->fence > run->started_fence, "has a fence that has not grown");
    require(world, record, (run->steps_succeeded & (step - 1)) == step - 1, "skips a step");
    require(world, record, record->trigger > TRIGGER_CATCH_UP || late_us >= -EARLY_US,
            "starts early");
    if (run->steps_started & step)
        check_repeat(world, run, record);
    for (size_t i = 0; i < world->host_count; i++)
        check_others(world, run, record, &world->hosts[i].machine);
    run->steps_started |= step;
    run->started_fence = record->fence;
    run->has_failed = false;
    world->audit.tally.starts[host_number(host)]++;
}

/* Host jobs and cluster jobs take the same seats and locks. A restored run has taken its by force.
 */
static void check_neighbours(const struct host *host, const struct action *action) {
    uint32_t running = 1;
    char lock = lock_letter(action->job->options->lock);
    if (run_number(action->run) <= host->last_restored)
        return;
    for (size_t i = 0; i < host->machine.count; i++) {
        const struct simulated_child *child = &host->machine.children[i];
        if (child->ends_us <= host->world->now.steady_us || child->run <= host->last_restored)
            continue;
        running++;
        require(host->world, action->run, !lock || lock != child->lock,
                "starts while its host's lock is held");
    }
    require(host->world, action->run, running <= host->max_running, "exceeds max_running");
}

void audit_action(const struct host *host, const struct action *action) {
    struct world *world = host->world;
    const struct run_record *record = action->run;
    if (action->event == EVENT_STARTED && world->host_count > 1)
        check_neighbours(host, action);
    if (!record || record->fence == 0)
        return;
    struct audited_run *run = run_of(&world->audit, run_number(record));
    run->retries_allowed = MAX(run->retries_allowed, action->job->options->retries);
    run->may_resume |= action->job->options->on_interrupt == ON_INTERRUPT_RESUME;
    bool reports = action->event == EVENT_FINISHED || action->event == EVENT_MISSED;
    bool is_hook = action->kind == ACTION_SPAWN && action->role == CHILD_HOOK;
    if (action->event == EVENT_STARTED)
        check_step(host, run, record);
    if (!reports && !is_hook)
        return;
    require(world, record, run->phase == PHASE_FINISHED && run->fence == record->fence,
            "is reported with a stale fence");
    require(world, record, ++*(reports ? &run->reports : &run->hooks) == 1, "is reported twice");
    run->owes_report = false;
}

void audit_exited(const struct host *host, const struct simulated_child *child) {
    if (child->fence == 0)
        return;
    struct audited_run *run = run_of(&host->world->audit, child->run);
    const struct child_exit *exit = &child->exit;
    if (!exit->stopped && exit->exit_code == 0)
        run->steps_succeeded |= UINT32_C(1) << child->step;
    else if (child->fence == run->started_fence)
        run->has_failed = exit->timed_out || !exit->stopped;
}

void audit_crashed(const struct host *host) {
    const struct audit *audit = &host->world->audit;
    for (size_t i = 0; i < audit->run_count; i++)
        audit->runs[i].owes_report &= audit->runs[i].writer != host_number(host);
}

void audit_caught_up(const struct host *host) {
    struct world *world = host->world;
    for (size_t number = 0; number < JOBS_MAX; number++) {
        const struct audited_job *job = &world->audit.jobs[number];
        const struct job *loaded = job->loaded[host_number(host)];
        if (loaded && next_owed(job, host_number(host)) <
                          (world->now.wall_us - loaded->options->jitter_us) / SECOND_US - 1)
            world_fail(world, "job %s is stuck after %" PRId64, job_name(number), job->decided);
    }
}

void audit_finished(struct world *world) {
    for (size_t i = 0; i < world->audit.run_count; i++) {
        const struct audited_run *run = &world->audit.runs[i];
        if (run->fence > 0 && run->phase != PHASE_FINISHED)
            world_fail(world, "run %zu is stuck", i);
        if (run->owes_report)
            world_fail(world, "run %zu is never reported", i);
    }
}

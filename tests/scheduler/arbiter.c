#include "scheduler/arbiter.h"

#include "scheduler/world.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static struct answer verdict(enum verdict verdict, int64_t cursor) {
    return (struct answer){ .claim = { .verdict = verdict, .cursor = cursor } };
}

static struct row *find_row(const struct arbiter *arbiter, uint64_t run) {
    for (size_t i = 0; i < arbiter->row_count; i++)
        if (run_number(&arbiter->rows[i].record) == run)
            return &arbiter->rows[i];
    return NULL;
}

static uint32_t runs_before(const struct arbiter *arbiter, size_t job, size_t place) {
    uint32_t count = 0;
    for (size_t i = 0; i < place; i++)
        count += job_number(arbiter->rows[i].record.job) == job;
    return count;
}

/* `row` is NULL for a result. */
static struct answer grant(struct world *world, const struct write *write, struct row *row,
                           size_t member) {
    struct answer answer = verdict(VERDICT_WON, 0);
    answer.claim.fence = ++world->arbiter.last_fence;
    answer.holds = row;
    audit_stored(world, write, answer.claim.fence);
    if (row) {
        if (write->record.phase != PHASE_ACTIVE)
            row->lock = 0;
        else if (row->record.phase != PHASE_ACTIVE)
            row->lock = write->lock;
        row->record = write->record;
        row->record.fence = answer.claim.fence;
        row->holder = member;
        row->wanted_us = 0;
    }
    return answer;
}

static struct answer join(struct world *world, const struct write *write) {
    struct job_state *state = &world->arbiter.jobs[write->job].state;
    if (state->fingerprint != write->state.fingerprint ||
        world_sabotages(world, SABOTAGE_JOIN_ANEW))
        state->cursor =
            MAX(state->cursor, MIN(write->state.cursor, world->now.wall_us / SECOND_US));
    state->fingerprint = write->state.fingerprint;
    world->arbiter.jobs[write->job].is_joined_by[write->host] = true;
    return verdict(VERDICT_WON, state->cursor);
}

static struct answer retire(struct world *world, const struct write *write) {
    struct shared_job *job = &world->arbiter.jobs[write->job];
    bool is_kept = false;
    job->is_joined_by[write->host] = false;
    for (size_t i = 0; i < world->arbiter.member_count; i++) {
        const struct member *member = &world->arbiter.members[i];
        is_kept |= job->is_joined_by[member->host] && member->expires_us > world->now.wall_us;
    }
    if (!is_kept)
        job->state.fingerprint = 0;
    return verdict(VERDICT_WON, 0);
}

static int64_t latest_of(const struct write *write) {
    return MAX(write->record.scheduled, write->record.last_missed);
}

static bool refuses_occurrences(struct world *world, const struct write *write) {
    struct shared_job *job = &world->arbiter.jobs[write->job];
    int64_t first = write->record.scheduled, jitter_us = write->terms.jitter_us;
    int64_t pause_end = (job->state.paused_until_us - jitter_us) / SECOND_US;
    if (first <= job->state.cursor)
        return !world_sabotages(world, SABOTAGE_IGNORE_CURSOR);
    if (latest_of(write) * SECOND_US + jitter_us > world->now.wall_us + 30 * MILLISECOND_US)
        return !world_sabotages(world, SABOTAGE_GRANT_FUTURE);
    if (first > pause_end)
        return false;
    job->has_stretch = false;
    job->state.cursor = MIN(pause_end, latest_of(write));
    return true;
}

static struct answer miss(struct world *world, const struct write *write) {
    struct shared_job *job = &world->arbiter.jobs[write->job];
    bool grows = job->has_stretch && write->record.reason == REASON_OVERLAP;
    job->state.cursor = latest_of(write);
    job->has_stretch = write->record.reason == REASON_OVERLAP;
    return grows ? verdict(VERDICT_LOST, job->state.cursor) : grant(world, write, NULL, 0);
}

static struct answer begin(struct world *world, const struct write *write, size_t member) {
    struct arbiter *arbiter = &world->arbiter;
    struct shared_job *job = &arbiter->jobs[write->job];
    if (write->terms.moves_cursor && refuses_occurrences(world, write))
        return verdict(VERDICT_LOST, job->state.cursor);
    if (write->record.result == RESULT_MISSED) {
        audit_decided(world, write);
        return miss(world, write);
    }
    if (runs_before(arbiter, write->job, arbiter->row_count) > write->terms.most_runs &&
        !world_sabotages(world, SABOTAGE_IGNORE_RUNS))
        return verdict(VERDICT_BUSY, 0);
    if (write->terms.replaces)
        arbiter_stop(arbiter, write->job, STOP_REPLACED);
    if (write->terms.moves_cursor) {
        audit_decided(world, write);
        job->state.cursor = latest_of(write);
        job->state.fingerprint = write->state.fingerprint;
        job->has_stretch = false;
    }
    return grant(world, write, APPEND(arbiter->rows, arbiter->row_count), member);
}

static bool may_start(struct world *world, const struct write *write, struct row *row) {
    const struct arbiter *arbiter = &world->arbiter;
    int64_t now_us = world->now.wall_us, since_us = row->wanted_us > 0 ? row->wanted_us : now_us;
    if (row->is_stopped || (write->terms.needs_turn &&
                            runs_before(arbiter, write->job, (size_t) (row - arbiter->rows)) > 0))
        return false;
    bool is_taken = false;
    for (size_t i = 0; write->lock && i < arbiter->row_count; i++) {
        const struct row *other = &arbiter->rows[i];
        is_taken |= other != row && other->lock == write->lock &&
                    (other->record.phase == PHASE_ACTIVE ||
                     (other->wanted_us < since_us && other->asked_us > now_us - SECOND_US));
    }
    if (!is_taken || world_sabotages(world, SABOTAGE_IGNORE_LOCK))
        return true;
    row->lock = write->lock;
    row->wanted_us = since_us;
    row->asked_us = now_us;
    return false;
}

static struct answer go_on(struct world *world, const struct write *write, size_t member) {
    struct arbiter *arbiter = &world->arbiter;
    struct row *row = find_row(arbiter, run_number(&write->record));
    if (!row || (row->record.fence != write->record.fence &&
                 !world_sabotages(world, SABOTAGE_IGNORE_FENCE)))
        return verdict(VERDICT_LOST, 0);
    if (write->record.phase == PHASE_ACTIVE && row->record.phase != PHASE_ACTIVE &&
        !may_start(world, write, row))
        return verdict(VERDICT_BUSY, 0);
    if (write->record.phase != PHASE_FINISHED)
        return grant(world, write, row, member);
    memmove(row, row + 1, (--arbiter->row_count - (size_t) (row - arbiter->rows)) * sizeof *row);
    return grant(world, write, NULL, member);
}

static void hand_to(struct world *world, struct row *row, size_t member) {
    row->holder = member;
    row->orphaned_us = world->now.wall_us;
    row->record.fence = ++world->arbiter.last_fence;
    audit_taken(world, &row->record);
}

static struct answer adopt(struct world *world, const struct write *write, size_t member) {
    struct row *row = find_row(&world->arbiter, run_number(&write->record));
    if (!row || row->holder > 0)
        return verdict(VERDICT_LOST, 0);
    hand_to(world, row, member);
    return (struct answer){ { .fence = row->record.fence }, .holds = true, .adopted = row->record };
}

static struct answer apply(struct world *world, const struct write *write, size_t member) {
    switch (write->kind) {
    case WRITE_BEGIN:
        return begin(world, write, member);
    case WRITE_CONTINUE:
        return go_on(world, write, member);
    case WRITE_ADOPT:
        return adopt(world, write, member);
    case WRITE_JOIN:
        return join(world, write);
    case WRITE_RETIRE:
        break;
    }
    return retire(world, write);
}

static void apply_all(struct world *world, const struct request *request, struct member *me) {
    me->answers = xreallocarray(me->answers, request->count + 1, sizeof *me->answers);
    for (size_t i = 0; i < request->count; i++) {
        const struct write *write = &request->writes[i];
        me->answers[i] = request->is_repeat && write->is_perishable
                             ? verdict(VERDICT_UNAVAILABLE, 0)
                             : apply(world, write, request->member);
        me->answers[i].claim.run_id = write->record.id;
        audit_answered(world, write, me->answers[i].claim.verdict);
    }
}

static void repeat(const struct arbiter *arbiter, struct answer *answer) {
    const struct row *row = find_row(arbiter, answer->claim.run_id.qwords[0]);
    if (answer->holds && (!row || row->record.fence != answer->claim.fence))
        *answer = (struct answer){ .claim = { answer->claim.run_id, VERDICT_LOST } };
}

static void gather_news(struct world *world, const struct request *request, struct reply *reply) {
    const struct arbiter *arbiter = &world->arbiter;
    for (size_t i = 0; i < arbiter->row_count; i++) {
        struct row *row = &arbiter->rows[i];
        if (request->takes_over && row->holder > 0 &&
            arbiter->members[row->holder - 1].expires_us < reply->now_us)
            hand_to(world, row, 0);
        if (row->holder == 0 ? request->polls : row->holder == request->member && row->is_stopped)
            *APPEND(reply->news, reply->news_count) = *row;
    }
}

bool arbiter_exchange(struct world *world, const struct request *request, struct reply *ret) {
    struct member *me = &world->arbiter.members[request->member - 1];
    if (request->serial < me->serial)
        return false;
    if (request->serial > me->serial || world_sabotages(world, SABOTAGE_FORGET_ANSWERS))
        apply_all(world, request, me);
    else
        for (size_t i = 0; i < request->count; i++)
            repeat(&world->arbiter, &me->answers[i]);
    *ret = (struct reply){
        .now_us = world->now.wall_us,
        .had_expired = me->expires_us < world->now.wall_us,
        .answers = xmemdup(me->answers, request->count * sizeof *me->answers),
    };
    me->serial = request->serial;
    me->expires_us = world->now.wall_us + LEASE_US;
    gather_news(world, request, ret);
    return true;
}

size_t arbiter_enrol(struct arbiter *arbiter, size_t host) {
    APPEND(arbiter->members, arbiter->member_count)->host = host;
    return arbiter->member_count;
}

void arbiter_end_lease(struct arbiter *arbiter, size_t member) {
    arbiter->members[member - 1].expires_us = 0;
}

void arbiter_pause(struct world *world, size_t job, int64_t until_us) {
    int64_t *paused_us = &world->arbiter.jobs[job].state.paused_until_us;
    *paused_us = until_us > 0 ? until_us : MIN(*paused_us, world->now.wall_us);
    audit_paused(world, job, *paused_us);
}

void arbiter_wipe(struct world *world) {
    for (size_t job = 0; job < JOBS_MAX; job++) {
        world->arbiter.jobs[job] = (struct shared_job){ 0 };
        world->audit.jobs[job].is_settled = false;
    }
}

void arbiter_stop(struct arbiter *arbiter, size_t job, enum stop_reason reason) {
    for (size_t i = 0; i < arbiter->row_count; i++) {
        struct row *row = &arbiter->rows[i];
        if (job_number(row->record.job) == job && (!row->is_stopped || reason == STOP_REQUESTED)) {
            row->is_stopped = true;
            row->stop = reason;
        }
    }
}

void reply_free(struct reply *reply) {
    free(TAKE(reply->answers));
    free(TAKE(reply->news));
}

void arbiter_free(struct arbiter *arbiter) {
    for (size_t i = 0; i < arbiter->member_count; i++)
        free(arbiter->members[i].answers);
    free(arbiter->members);
    free(arbiter->rows);
}

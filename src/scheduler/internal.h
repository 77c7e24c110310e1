/* What the scheduler's files share. A slot is a job's place in the schedule; a run belongs to one.
 * Neither calls on another to go on: it sets the other's deadline, and the tick does the rest. */
#pragma once

#include "base/clock.h"
#include "base/index.h"
#include "scheduler/gate.h"
#include "scheduler/heap.h"
#include "scheduler/scheduler.h"

/* A larger step back is a correction of the clock, and no longer a wobble to sit out. The extra
 * second is for claims made early, and for two clocks that are not read at one instant. */
#define CORRECTION_US (3 * HOUR_US + SECOND_US)
/* How early an occurrence is claimed, so that the disk's sync does not make it late. */
#define LEAD_US (20 * MILLISECOND_US)
#define AT_ONCE INT64_MIN
/* How often to ask whether a run on another host is out of the way. */
#define ASK_AGAIN_US (250 * MILLISECOND_US)

/* A shared job has one question to the cluster out at a time. A host's own job is always idle. */
enum contact {
    CONTACT_IDLE,
    CONTACT_JOINING,
    CONTACT_CLAIMING,
    CONTACT_OUTRUN,  /* its last claim did not stand */
    CONTACT_BLOCKED, /* nor did it just now, for a run that is in the way */
};

/* Each job has one, so what few have at a time is kept aside: see struct scheduler. */
struct slot {
    struct deadline deadline; /* wall time */
    struct job *job;
    /* The line: occurrences after the cursor that have come due and are to run. Only the cursor is
     * stored, so after a restart they are judged again. */
    uint16_t line_length;
    int64_t cursor : 39; /* room for the year 9999; see slot_set_cursor */

    bool is_listed : 1;   /* in the job list; a removed job keeps its slot for its runs */
    bool is_new : 1;      /* not yet scheduled by this program */
    bool is_retired : 1;  /* it will start from now, not from its cursor */
    bool is_lined_up : 1; /* its occurrences run one at a time until it has caught up */
    bool is_behind : 1;   /* the line dates from downtime */
    bool wants_start : 1; /* it owes a run for run_at_start or @reboot */
    enum contact contact : 3;

    struct run *runs; /* unfinished, oldest first */
};
_Static_assert(sizeof(struct slot) <= 40, "each job has one");

enum run_state {
    RUN_CLAIMING, /* its record is on the way to the ledger; the phase says what comes next */
    RUN_WAITING,  /* for its deadline, its turn, its lock or a seat */
    RUN_READY,    /* its child starts at the deadline */
    RUN_RUNNING,
    RUN_CLOSING, /* its hooks start at the deadline */
};

struct run {
    struct run_record record; /* first, with the id first in it: the key of the index */
    enum run_state state;
    struct job *job;
    struct slot *slot; /* NULL once it is finished */
    struct run *next;
    struct deadline deadline; /* steady time */
    struct ticket lock, seat;
    bool is_ahead;       /* its due time has yet to come; once it has, no clock step undoes that */
    bool is_mid_attempt; /* a child of this attempt has been started */
    bool is_undefined;   /* restored, and its steps are no longer what they were */
    bool has_output;
    bool is_shared;
    bool waits_its_turn;        /* whatever `overlap` says */
    int64_t cursor_before;      /* its job's, for when the cluster refuses it */
    enum event_kind unreported; /* until the cluster has confirmed it */
    /* Why it is to end, while its record cannot say so. */
    enum result doom;
    const char *doom_detail;
};

struct scheduler {
    struct scheduler_setup setup;
    bool is_draining;
    struct moment now;
    int64_t clock_offset_us; /* wall less steady, when the clock was last believable; or 0 */
    bool clock_is_wrong, has_ticked, correction_is_told;

    struct slot *slots; /* sorted by name; they move when jobs come or go */
    size_t slot_count;
    bool list_is_complete;
    char node_name[NODE_NAME_MAX + 1];
    bool has_cluster;
    struct standing standing;
    int64_t back_steady_us; /* see shared_back_us */
    struct heap slot_deadlines;
    struct index pauses;    /* sparse, by job: until when */
    struct index line_ends; /* the same: the newest occurrence in its line */
    struct index changes;   /* the same: when it was loaded anew, until its join can say so */
    struct index stretches; /* by job: records of what is missed for overlap, and still growing */

    struct index runs;
    size_t waiting_count, finished_count;
    struct heap run_deadlines;
    struct index locks;
    struct gate seats;
};

/* scheduler.c */
void perform(const struct scheduler *scheduler, struct action action);
void set_time(struct scheduler *scheduler, struct moment now);
void tell_correction(struct scheduler *scheduler);

/* jobs.c: which jobs there are, and what is stored of them */
bool is_reboot(const struct job *job);
struct slot *slot_find(const struct scheduler *scheduler, const char *name);
struct slot *slot_for_removed_job(struct scheduler *scheduler, const char *name);
void slot_release(struct scheduler *scheduler, struct slot *slot);
struct job_state slot_state(const struct scheduler *scheduler, const struct slot *slot);
void slot_record(const struct scheduler *scheduler, const struct slot *slot);

/* cursor.c: when instants are due, and what moves a cursor other than a run */
int64_t slot_due_us(const struct scheduler *scheduler, const struct slot *slot, int64_t instant);
/* The newest instant that is due by `time_us`. */
int64_t slot_due_by(const struct scheduler *scheduler, const struct slot *slot, int64_t time_us);
int64_t slot_next_due_us(const struct scheduler *scheduler, const struct slot *slot);
/* The newest occurrence that has been decided or is in line. */
int64_t slot_newest_seen(const struct scheduler *scheduler, const struct slot *slot);
void slot_set_cursor(struct slot *slot, int64_t instant);
/* 0, a time, or NEVER. */
int64_t slot_pause_end_us(const struct scheduler *scheduler, const struct slot *slot);
void slot_set_pause_end(struct scheduler *scheduler, const struct slot *slot, int64_t until_us);
int64_t slot_line_end(const struct scheduler *scheduler, const struct slot *slot);
void slot_set_line(struct scheduler *scheduler, struct slot *slot, int64_t length, int64_t end);
/* What was in line and is still undecided will be judged again. */
void slot_drop_line(struct scheduler *scheduler, struct slot *slot);
/* What it misses next begins a new stretch. */
void slot_end_stretch(struct scheduler *scheduler, const struct slot *slot);
/* Whether the schedule has yet to decide `instant`. */
bool slot_owes(const struct scheduler *scheduler, const struct slot *slot, int64_t instant);
void slot_miss_until(struct scheduler *scheduler, struct slot *slot, int64_t until,
                     enum reason reason);
/* Misses its line, and all that it owes and that is due by `until_us`. */
void slot_write_off(struct scheduler *scheduler, struct slot *slot, int64_t until_us,
                    enum reason reason);
/* Follows a correction of the clock. */
void slot_rewind(struct scheduler *scheduler, struct slot *slot);
void slot_pause(struct scheduler *scheduler, struct slot *slot, int64_t until_us);
/* Brings the cursor of a host's own job to where occurrences count again. */
void slot_settle(struct scheduler *scheduler, struct slot *slot);

/* slot.c: from occurrences to runs */
void slot_wake(struct scheduler *scheduler, struct slot *slot);
void slot_advance(struct scheduler *scheduler, struct slot *slot);

/* run.c: a run's states */
struct run *run_new(struct scheduler *scheduler, struct slot *slot, enum trigger trigger,
                    int64_t scheduled);
struct run *run_add(struct scheduler *scheduler, struct slot *slot,
                    const struct run_record *record);
void run_remove(struct scheduler *scheduler, struct run *run);
void run_free(struct run *run);
void run_act(const struct scheduler *scheduler, const struct run *run, struct action action);
void run_record(const struct scheduler *scheduler, const struct run *run);
void run_enter(struct scheduler *scheduler, struct run *run, enum run_state state,
               int64_t deadline_us);
void run_wake(struct scheduler *scheduler, struct run *run);
/* Claims a new run, together with `state` if it moves its job's cursor. */
void run_begin(struct scheduler *scheduler, struct run *run, const struct job_state *state);
void run_claim(struct scheduler *scheduler, struct run *run, enum event_kind event,
               const struct job_state *state);
/* Goes on from a record that is durable, and that has no child. */
void run_go_on(struct scheduler *scheduler, struct run *run);
void run_wait_again(struct scheduler *scheduler, struct run *run, enum event_kind event);
void run_mark_finished(struct scheduler *scheduler, struct run *run);
/* This and the two other functions that start children yield whether they did. */
bool run_advance(struct scheduler *scheduler, struct run *run);

/* attempt.c: steps, and how an attempt ends */
void attempt_open(struct run *run);
bool attempt_start_step(struct scheduler *scheduler, struct run *run);
/* Whether it has a child, or is between two steps. */
bool run_is_under_way(const struct run *run);
/* It ends with `result` as soon as it has no child, and no claim out. */
void run_doom(struct scheduler *scheduler, struct run *run, enum result result, const char *detail);
void run_kill(struct scheduler *scheduler, struct run *run, enum stop_reason reason);
void run_meet_doom(struct scheduler *scheduler, struct run *run);

/* hooks.c */
bool hooks_start(const struct scheduler *scheduler, const struct run *run);

/* restore.c */
/* Whether the run may have gone further than its record says, even to its end. */
bool record_is_stale(const struct run_record *record);
/* Of the first `count` commands; 0 for none. */
uint64_t steps_hash(const struct job *job, uint32_t count);

/* shared.c: what the cluster must check, and its answers */
struct claim_terms shared_terms(const struct run *run);
/* Whether a new run's terms alone show that nothing elsewhere is in its way. */
bool shared_may_begin_active(const struct run *run);
/* The wall time since which the cluster has answered this host without a break. */
int64_t shared_back_us(const struct scheduler *scheduler);
/* Whether what was due then came before that. */
bool shared_was_away_at(const struct scheduler *scheduler, int64_t due_us);
/* The job's next join is no longer to count from when it was loaded anew. */
void shared_forget_change(struct scheduler *scheduler, const struct slot *slot);
void shared_retire(const struct scheduler *scheduler, const char *name);
/* Joins the cluster if need be; yields whether the slot may decide anything now. */
bool shared_is_ready(struct scheduler *scheduler, struct slot *slot);

/* turns.c: who waits for whom */
void turn_join(struct slot *slot, struct run *run);
/* Whether a new run of the slot could start without waiting. */
bool turn_is_free(const struct scheduler *scheduler, const struct slot *slot);
/* Takes the run's lock and seat as far as it can; yields whether it may start. */
bool turn_take(struct scheduler *scheduler, struct run *run, bool by_force);
/* Gives up its lock and seat. */
void turn_yield(struct scheduler *scheduler, struct run *run);
/* And its place in the slot. */
void turn_leave(struct scheduler *scheduler, struct run *run);
void turns_init(struct scheduler *scheduler);
void turns_set_seats(struct scheduler *scheduler, uint32_t seats);
/* Applies `overlap` for a newcomer; yields whether it may run. */
bool slot_make_room(struct scheduler *scheduler, struct slot *slot);
uint32_t slot_kill(struct scheduler *scheduler, struct slot *slot, enum stop_reason reason);

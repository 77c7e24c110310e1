#include "process/children.h"

#include "base/clock.h"

#include <stdlib.h>

static int compare_tags(const void *a, const void *b) {
    const struct child_tag *left = a, *right = b;
    int order = compare_id128(&left->run_id, &right->run_id);
    return order != 0 ? order : (int) left->role - (int) right->role;
}

void children_init(struct processes *processes) {
    TAILQ_INIT(&processes->children);
    processes->by_tag.compare = compare_tags;
    processes->by_leader.compare = compare_int;
}

struct child *child_add(struct processes *processes, const struct child_tag *tag) {
    struct child *child = xmalloc(sizeof *child);
    *child = (struct child){
        .tag = *tag,
        .started_us = clock_steady_us(),
        .deadline_us = NEVER,
        .exit.exit_code = -1,
    };
    TAILQ_INSERT_TAIL(&processes->children, child, link);
    processes->count++;
    (void) index_add(&processes->by_tag, &child->tag);
    return child;
}

void child_remove(struct processes *processes, struct child *child) {
    child_set_leader(processes, child, 0);
    if (child_by_tag(processes, &child->tag) == child)
        index_remove(&processes->by_tag, &child->tag);
    TAILQ_REMOVE(&processes->children, child, link);
    processes->count--;
    free(child->members.items);
    free(child);
}

static void forget_leader(struct processes *processes, struct child *child) {
    index_remove(&processes->by_leader, &child->leader);
    child->leader = 0;
}

void child_set_leader(struct processes *processes, struct child *child, pid_t leader) {
    forget_leader(processes, child);
    if (leader == 0)
        return;
    /* If the kernel hands a number out again, the session that had it is empty. */
    struct child *former = child_by_leader(processes, leader);
    if (former)
        forget_leader(processes, former);
    child->leader = leader;
    (void) index_add(&processes->by_leader, &child->leader);
}

struct child *child_by_leader(const struct processes *processes, pid_t leader) {
    return INDEX_FIND_OWNER(&processes->by_leader, &leader, struct child, leader);
}

struct child *child_by_tag(const struct processes *processes, const struct child_tag *tag) {
    return index_find(&processes->by_tag, tag);
}

bool child_is_stopping(const struct child *child) {
    return child->state != CHILD_RUNNING && child->state != CHILD_ENDED;
}

void children_wake_at(struct processes *processes, int64_t time_us) {
    processes->wake_us = time_us;
    (void) sd_event_source_set_time(processes->timer,
                                    time_us == NEVER ? UINT64_MAX : (uint64_t) time_us);
    (void) sd_event_source_set_enabled(processes->timer, SD_EVENT_ONESHOT);
}

void children_wake_by(struct processes *processes, int64_t time_us) {
    if (time_us < processes->wake_us)
        children_wake_at(processes, time_us);
}

#include "process/tree.h"

#include "base/clock.h"
#include "process/environment.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BIRTH_US = 250 * MILLISECOND_US, /* longer than a fork takes, too short for its pid to recur */
};

struct claim {
    struct child *owner;
    bool descends;   /* from us, as all do that a child of ours starts: we are a subreaper */
    bool remembered; /* from an earlier look */
};

struct survey {
    struct processes *processes;
    struct tasks tasks;
    struct claim *claims; /* one for each task */
    pid_t self;
    bool seeks_survivors;
    bool unsure; /* somebody's environment could not be read just now */
};

static const struct task *find_task(const struct survey *survey, pid_t pid) {
    return bsearch(&pid, survey->tasks.items, survey->tasks.count, sizeof(struct task),
                   compare_int);
}

static struct claim *claim_of(const struct survey *survey, const struct task *task) {
    return &survey->claims[task - survey->tasks.items];
}

/* The first claim stands. Nobody owns us, even if a job started us, or init. */
static bool stake(const struct survey *survey, const struct task *task, struct child *owner) {
    struct claim *claim = claim_of(survey, task);
    if (!owner || claim->owner || task->pid == survey->self || task->pid == 1)
        return false;
    claim->owner = owner;
    return true;
}

static void claim_remembered(const struct survey *survey, struct child *child) {
    for (size_t i = 0; i < child->members.count; i++) {
        const struct task *member = &child->members.items[i];
        const struct task *task = find_task(survey, member->pid);
        if (task && task->started_us == member->started_us)
            claim_of(survey, task)->remembered = stake(survey, task, child);
    }
}

/* Children that are not being stopped claim theirs too, which puts those out of reach. */
static void claim_sessions(const struct survey *survey) {
    for (size_t i = 0; i < survey->tasks.count; i++) {
        const struct task *task = &survey->tasks.items[i];
        (void) stake(survey, task, child_by_leader(survey->processes, task->session));
        /* A forked child may not have reached setsid yet. */
        (void) stake(survey, task, child_by_leader(survey->processes, task->pid));
    }
}

/* Parents mostly have the lower pids, so this takes few passes. */
static void claim_descendants(const struct survey *survey) {
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 0; i < survey->tasks.count; i++) {
            const struct task *task = &survey->tasks.items[i];
            const struct task *parent = find_task(survey, task->parent);
            if (!parent || parent->started_us > task->started_us)
                continue;
            const struct claim *above = claim_of(survey, parent);
            changed |= stake(survey, task, above->owner);
            if (!survey->claims[i].descends && (above->descends || parent->pid == survey->self))
                changed = survey->claims[i].descends = true;
        }
    }
}

static void claim_marked(struct survey *survey) {
    for (size_t i = 0; i < survey->tasks.count; i++) {
        const struct task *task = &survey->tasks.items[i];
        const struct claim *claim = &survey->claims[i];
        if (claim->owner || !(claim->descends || survey->seeks_survivors))
            continue;
        CLEANUP(buffer_free) struct buffer block = { 0 };
        survey->unsure |= procfs_read_environment(task->pid, &block) == -EAGAIN;
        struct child_tag tag;
        if (!environment_read_marks(&block, &tag))
            continue;
        struct child *child = child_by_tag(survey->processes, &tag);
        if (child && (claim->descends || child->is_survivor))
            (void) stake(survey, task, child);
    }
}

/* The number may have been reused while no daemon was watching. It still names the old session if
 * a process in it is known to be the run's, or was born with it. */
static bool old_session_lives(const struct survey *survey, const struct child *child) {
    const struct session *old = &child->old_session;
    for (size_t i = 0; old->leader > 0 && i < survey->tasks.count; i++) {
        const struct task *task = &survey->tasks.items[i];
        const struct child *owner = survey->claims[i].owner;
        const int64_t later_us = task->started_us - old->started_us;
        if (task->session == old->leader &&
            (owner ? owner == child : later_us > -procfs_tick_us() && later_us < BIRTH_US))
            return true;
    }
    return false;
}

static void claim_old_session(const struct survey *survey, struct child *child) {
    if (!old_session_lives(survey, child))
        return;
    for (size_t i = 0; i < survey->tasks.count; i++)
        if (survey->tasks.items[i].session == child->old_session.leader)
            (void) stake(survey, &survey->tasks.items[i], child);
}

static void claim_all(struct survey *survey) {
    struct child *child;
    TAILQ_FOREACH(child, &survey->processes->children, link) {
        if (!child->unreaped && find_task(survey, child->leader)) /* its pid has been recycled */
            child_set_leader(survey->processes, child, 0);
        survey->seeks_survivors |= child->is_survivor;
        claim_remembered(survey, child);
    }
    claim_sessions(survey);
    claim_descendants(survey);
    claim_marked(survey);
    TAILQ_FOREACH(child, &survey->processes->children, link)
        claim_old_session(survey, child);
    claim_descendants(survey);
}

static void renew_members(const struct survey *survey) {
    struct child *child;
    TAILQ_FOREACH(child, &survey->processes->children, link) {
        free(child->members.items);
        child->members = (struct tasks){ 0 };
        child->has_new_members = false;
    }
    for (size_t i = 0; i < survey->tasks.count; i++) {
        child = survey->claims[i].owner;
        if (!child || !child_is_stopping(child))
            continue;
        *APPEND(child->members.items, child->members.count) = survey->tasks.items[i];
        child->has_new_members |= !survey->claims[i].remembered;
    }
}

int trees_survey(struct processes *processes) {
    struct survey survey = { .processes = processes, .self = getpid() };
    int r = procfs_list(&survey.tasks);
    if (r < 0)
        return r;
    survey.claims = xcalloc(survey.tasks.count, sizeof *survey.claims);
    claim_all(&survey);
    renew_members(&survey);
    free(survey.claims);
    free(survey.tasks.items);
    return survey.unsure ? -EAGAIN : 0;
}

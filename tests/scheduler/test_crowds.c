/* A thousand jobs at once, with no world around them. */
#include "scheduler/world.h"
#include "support/suite.h"

#define YEAR INT64_C(31536000)

enum {
    JOBS = 1000,
};

struct audience {
    uint64_t last_id;
    struct job_state state; /* the same for every job */
    size_t spawns, stretches, runs;
    int64_t last_missed, first_run;
};

static void hear(void *context, const struct action *action) {
    struct audience *audience = context;
    if (action->state)
        audience->state = *action->state;
    audience->spawns += action->kind == ACTION_SPAWN;
    if (action->event == EVENT_MISSED) {
        audience->stretches++;
        audience->last_missed = action->run->last_missed - ORIGIN;
    } else if (action->kind == ACTION_CLAIM) {
        audience->runs++;
        audience->first_run = action->run->scheduled - ORIGIN;
    }
}

static sd_id128_t next_id(void *context) {
    struct audience *audience = context;
    return run_id(++audience->last_id);
}

static struct moment at(int64_t second) {
    return (struct moment){ (ORIGIN + second) * SECOND_US, second * SECOND_US };
}

/* Recalls the state that the audience last heard, if any. */
static struct scheduler *start_crowd(struct audience *audience, enum catch_up_mode catch_up,
                                     bool on_request_only, int64_t second) {
    struct job_spec spec = { "* * * * * *", "Europe/Berlin", .catch_up = catch_up };
    CLEANUP(job_unrefp) struct job *model = job_from_spec("model", &spec);
    CLEANUP(strings_free) struct strings steps = { 0 };
    strings_add(&steps, xstrdup("true"));
    struct job *jobs[JOBS];
    for (int i = 0; i < JOBS; i++)
        jobs[i] = job_new(textf("%04d", i), model->schedule, model->options, &steps);

    struct scheduler *scheduler = scheduler_new(&(struct scheduler_setup){
        hear, next_id, audience, .boot = 1, .on_request_only = on_request_only });
    scheduler_adopt(scheduler, &(struct job_list){ jobs, JOBS, true, "node", JOBS, false },
                    at(second));
    struct job_state stored = audience->state;
    for (int i = 0; i < JOBS; i++) {
        if (stored.cursor > 0)
            scheduler_recall(scheduler, jobs[i]->name, &stored);
        job_unref(jobs[i]);
    }
    scheduler_tick(scheduler, at(second));
    return scheduler;
}

static const struct {
    enum catch_up_mode catch_up;
    int64_t kept;
} downtimes[] = { { CATCH_UP_NONE, 0 }, { CATCH_UP_LATEST, 1 }, { CATCH_UP_ALL, 1000 } };

START_TEST(a_year_of_downtime_is_one_stretch_for_each_job) {
    struct audience audience = { 0 };
    scheduler_free(start_crowd(&audience, downtimes[_i].catch_up, false, 0));
    scheduler_free(start_crowd(&audience, downtimes[_i].catch_up, false, YEAR));
    ck_assert_uint_eq(audience.stretches, JOBS);
    ck_assert_int_eq(audience.last_missed, YEAR - downtimes[_i].kept);
    ck_assert_uint_eq(audience.runs, downtimes[_i].kept > 0 ? JOBS : 0);
    if (audience.runs > 0)
        ck_assert_int_eq(audience.first_run, audience.last_missed + 1);
}
END_TEST

START_TEST(a_burst_starts_in_batches) {
    struct audience audience = { 0 };
    struct scheduler *scheduler = start_crowd(&audience, CATCH_UP_NONE, false, 0);
    scheduler_tick(scheduler, at(1));
    for (uint64_t run = 1; run <= JOBS; run++)
        scheduler_claimed(scheduler, run_id(run), at(1));
    while (scheduler_next_tick(scheduler) <= at(1).wall_us) {
        size_t before = audience.spawns;
        scheduler_tick(scheduler, at(1));
        ck_assert_uint_le(audience.spawns - before, 32);
    }
    ck_assert_uint_eq(audience.spawns, JOBS);
    ck_assert_uint_eq(scheduler_busy_count(scheduler), JOBS);

    audience.state.cursor = 0;
    scheduler_record_all(scheduler);
    ck_assert_int_eq(audience.state.cursor, ORIGIN + 1);
    scheduler_free(scheduler);
}
END_TEST

static void copy_view(void *context, const struct job_view *view) {
    *(struct job_view *) context = *view;
}

START_TEST(a_run_without_a_daemon_leaves_occurrences_alone) {
    struct audience audience = { 0 };
    scheduler_free(start_crowd(&audience, CATCH_UP_ALL, false, 0));
    struct scheduler *scheduler = start_crowd(&audience, CATCH_UP_ALL, true, 100);
    struct run_request request = { .name = "0500", .trigger = TRIGGER_MANUAL };
    sd_id128_t id;
    ck_assert_int_eq(scheduler_run(scheduler, &request, at(100), &id), 0);
    scheduler_claimed(scheduler, id, at(100));
    scheduler_tick(scheduler, at(100));
    ck_assert_uint_eq(audience.spawns, 1);
    ck_assert_uint_eq(audience.runs + audience.stretches, 1);
    ck_assert_int_eq(audience.state.cursor, ORIGIN);
    ck_assert_int_eq(scheduler_next_tick(scheduler), NEVER);

    struct job_view view = { 0 };
    scheduler_each_job(scheduler, "0500", copy_view, &view);
    ck_assert_uint_eq(view.running, 1);
    ck_assert_int_eq(view.next_us, at(1).wall_us);
    scheduler_free(scheduler);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("crowds");
    TCase *tcase = tcase_create("crowds");
    ADD_TABLE_TEST(tcase, a_year_of_downtime_is_one_stretch_for_each_job, downtimes);
    tcase_add_test(tcase, a_burst_starts_in_batches);
    tcase_add_test(tcase, a_run_without_a_daemon_leaves_occurrences_alone);
    suite_add_tcase(suite, tcase);
    return suite;
}

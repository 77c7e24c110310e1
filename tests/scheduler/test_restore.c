/* What a restart must record before anything else happens: too brief a moment for a scenario. */
#include "scheduler/world.h"
#include "support/suite.h"

static void keep_record(void *context, const struct action *action) {
    if (action->kind == ACTION_RECORD && action->run)
        *(struct run_record *) context = *action->run;
}

static const enum result dooms[] = { RESULT_NONE, RESULT_KILLED, RESULT_INTERRUPTED };

/* The first commit clears the mark, and after that only the record prevents a second hook. */
START_TEST(a_run_under_the_mark_is_recorded_as_stale) {
    struct moment now = { .wall_us = ORIGIN * SECOND_US };
    struct run_record recorded = { 0 };
    struct scheduler *scheduler = scheduler_new(&(struct scheduler_setup){
        .perform = keep_record, .context = &recorded, .unrecorded_until_us = now.wall_us });
    scheduler_adopt(scheduler, &(struct job_list){ .node_name = "node" }, now);
    struct run_record stored = { .job = "a", .phase = PHASE_ACTIVE, .result = dooms[_i] };
    scheduler_restore(scheduler, &stored, FATE_UNKNOWN);
    ck_assert_int_eq(recorded.reason, REASON_UNRECORDED);
    scheduler_free(scheduler);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("restore");
    TCase *tcase = tcase_create("restore");
    ADD_TABLE_TEST(tcase, a_run_under_the_mark_is_recorded_as_stale, dooms);
    suite_add_tcase(suite, tcase);
    return suite;
}

/* What is put comes back: jobs, runs, pings, history, summaries and pruning. */
#include "store/fixture.h"

#include <string.h>
#include <sys/stat.h>

#define ALL ((struct history_query){ 0 })

static struct cause cause;

static struct store *reopen(struct store *store) {
    commit(store);
    store_close(store);
    return open_store();
}

static void copy_state(void *copy, UNUSED const char *name, const struct job_state *state) {
    memcpy(copy, state, sizeof *state);
}

START_TEST(every_field_of_a_job_is_stored) {
    static const struct job_state state = {
        .cursor = T0,
        .fingerprint = UINT64_MAX - 1,
        .paused_until_us = NEVER,
        .unrecorded_until_us = 5,
        .retired = true,
    };
    CLEANUP(store_closep) struct store *store = open_store();
    store_put_job(store, "a", &state);
    store = reopen(store);
    struct job_state read = { 0 };
    ck_assert_int_eq(store_each_job(store, copy_state, &read, &cause), 0);
    ck_assert_mem_eq(&read, &state, sizeof state);
}
END_TEST

START_TEST(any_number_of_jobs_is_stored) {
    CLEANUP(store_closep) struct store *store = open_store();
    CLEANUP(buffer_free) struct buffer wanted = { 0 };
    for (int count = 1; count <= 50; count++) {
        buffer_free(&wanted);
        for (int i = 0; i < count; i++) {
            put_cursor(store, textf("j%02d", i), count + i);
            buffer_printf(&wanted, "j%02d=%d ", i, count + i);
        }
        commit(store);
        ck_assert_str_eq(list_jobs(store), wanted.data);
    }
}
END_TEST

static void put_more(void *store, const char *name, const struct job_state *state) {
    put_cursor(store, name, state->cursor + 10);
    put_cursor(store, textf("%s2", name), 0);
}

START_TEST(jobs_merge_with_uncommitted_writes) {
    CLEANUP(store_closep) struct store *store = open_store();
    put_cursor(store, "d", 1);
    put_cursor(store, "b", 1);
    commit(store);
    ck_assert(!store_has_writes(store));
    put_cursor(store, "e", 2);
    put_cursor(store, "b", 2);
    put_cursor(store, "Z", 2);
    put_cursor(store, "b", 3);
    ck_assert(store_has_writes(store));
    ck_assert_str_eq(list_jobs(store), "Z=2 b=3 d=1 e=2 ");
    ck_assert_int_eq(store_each_job(store, put_more, store, &cause), 0);
    ck_assert_str_eq(list_jobs(store), "Z=12 Z2=0 b=13 b2=0 d=11 d2=0 e=12 e2=0 ");
    store_close(store);
    store = open_store();
    ck_assert_str_eq(list_jobs(store), "b=1 d=1 ");
}
END_TEST

static void copy_unfinished(void *copy, const struct stored_run *run) {
    memcpy(copy, run, sizeof *run);
    ck_assert_uint_eq(run->output_size, 3);
    ck_assert_mem_eq(run->output, "a\0\xff", 3);
}

START_TEST(every_field_of_a_run_is_stored) {
    static struct run_record run = {
        .id.qwords = { 1, 2 },
        .job = "it's",
        .timezone = "Europe/Berlin",
        .trigger = TRIGGER_BACKFILL,
        .phase = PHASE_ACTIVE,
        .scheduled = T0,
        .due_us = 3,
        .attempt = UINT32_MAX,
        .resumes = 4,
        .steps_done = 5,
        .step_count = 6,
        .started_us = 7,
        .finished_us = 8,
        .duration_us = 9,
        .attempt_duration_us = 10,
        .cpu_us = 11,
        .max_rss_kb = 12,
        .result = RESULT_TIMEOUT,
        .exit_code = -1,
        .signal = 13,
        .detail = "\"; DROP TABLE runs; \xff",
        .reason = REASON_UNRECORDED,
        .last_missed = 14,
        .missed_count = 15,
        .node = "web-1",
        .fence = 16,
        .count_is_lower_bound = true,
    };
    const struct session session = { .boot_id.qwords = { 3, 4 }, .leader = 5, .started_us = 6 };
    CLEANUP(store_closep) struct store *store = open_store();
    store_put_run(store, &run, "a\0\xff", 3, 0);
    commit(store);
    store_put_session(store, run.id, &session);
    commit(store);
    run.steps_done++;
    store_put_run(store, &run, NULL, 0, 0);
    store = reopen(store);

    struct stored_run read = { 0 };
    ck_assert_int_eq(store_each_unfinished(store, copy_unfinished, &read, &cause), 0);
    ck_assert_mem_eq(&read.record, &run, sizeof run);
    ck_assert(sd_id128_equal(read.session.boot_id, session.boot_id));
    ck_assert(read.session.leader == 5 && read.session.started_us == 6);

    run.phase = PHASE_FINISHED;
    store_put_run(store, &run, NULL, 0, 0);
    store = reopen(store);
    ck_assert_uint_eq(count_runs(store, ALL), 1);
    read = find_run(store, ALL);
    ck_assert_int_eq(read.record.phase, PHASE_FINISHED);
    ck_assert_str_eq(read.record.detail, run.detail);
    ck_assert_mem_eq(read.output, "a\0\xff", 4);
}
END_TEST

START_TEST(empty_output_replaces_what_is_stored) {
    CLEANUP(store_closep) struct store *store = open_store();
    struct run_record run = make_run("a", T0, RESULT_NONE);
    store_put_run(store, &run, "first attempt", 13, 0);
    commit(store);
    run.phase = _i == 0 ? PHASE_FINISHED : PHASE_WAITING;
    store_put_run(store, &run, "", 0, 0);
    commit(store);
    ck_assert_uint_eq(find_run(store, ALL).output_size, 0);
}
END_TEST

START_TEST(only_an_unfinished_run_can_be_dropped) {
    CLEANUP(store_closep) struct store *store = open_store();
    struct run_record runs[] = {
        put_run(store, "a", T0, RESULT_NONE, 0),
        put_run(store, "a", T0 + 1, RESULT_NONE, 0),
        put_run(store, "a", T0 + 2, RESULT_SUCCESS, 0),
    };
    if (_i == 1)
        commit(store);
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        store_drop_run(store, runs[i].id);
    store_put_run(store, &runs[1], NULL, 0, 0);
    commit(store);
    ck_assert_str_eq(list_runs(store, ALL), "a+2:success a+1:none ");
}
END_TEST

START_TEST(pings_come_and_go) {
    CLEANUP(store_closep) struct store *store = open_store();
    store_put_ping(store, 3, "a", "three");
    store_put_ping(store, 1, "b", "one");
    store_put_ping(store, 2, "a", "two");
    store = reopen(store);
    store_put_ping(store, 4, "a", "brief");
    store_drop_ping(store, 4);
    ck_assert(!store_has_writes(store));
    store_put_ping(store, 1, "b", "uno");
    store_put_ping(store, 3, "a", "tres");
    store_drop_ping(store, 3);
    store_put_ping(store, 5, "c", "five");
    commit(store);
    ck_assert_str_eq(list_pings(store), "1:b:uno 2:a:two 5:c:five ");
    store_drop_ping(store, 5);
    commit(store);
    ck_assert_str_eq(list_pings(store), "1:b:uno 2:a:two ");
}
END_TEST

static const struct {
    struct history_query query;
    const char *runs;
} queries[] = {
    { { 0 }, "a+6:none b+6:success b+2:missed a+3:failure a+1:success " },
    { { .limit = 2 }, "a+6:none b+6:success " },
    { { .job = "a" }, "a+6:none a+3:failure a+1:success " },
    { { .job = "c" }, "" },
    { { .bad_only = true }, "b+2:missed a+3:failure " },
    { { .job = "a", .bad_only = true }, "a+3:failure " },
    { { .since = T0 + 5 }, "a+6:none b+6:success b+2:missed " },
    { { .since = T0 + 7 }, "" },
    { { .id_prefix = "AB" }, "a+6:none a+3:failure " },
    { { .id_prefix = "abcdef01-2" }, "a+3:failure " },
    { { .id_prefix = "abcdef01-2345-4789-abcd-ef0123456789" }, "a+3:failure " },
    { { .id_prefix = "abcdef01-2345-4789-abcd-ef01234567890" }, "" },
    { { .id_prefix = "ab", .job = "b" }, "" },
    { { .id_prefix = "backup" }, "" },
};

static void put_with_id(struct store *store, struct run_record run, const char *id) {
    ck_assert_int_ge(sd_id128_from_string(id, &run.id), 0);
    run.last_missed = T0 + 5;
    store_put_run(store, &run, NULL, 0, 0);
}

START_TEST(history_answers) {
    CLEANUP(store_closep) struct store *store = open_store();
    put_with_id(store, make_run("a", T0 + 3, RESULT_FAILURE), "abcdef0123454789abcdef0123456789");
    put_with_id(store, make_run("a", T0 + 6, RESULT_NONE), "abcdef01300000000000000000000000");
    put_with_id(store, make_run("b", T0 + 6, RESULT_SUCCESS), "aaffffffffffffffffffffffffffffff");
    put_with_id(store, make_run("a", T0 + 1, RESULT_SUCCESS), "ac000000000000000000000000000000");
    put_with_id(store, make_run("b", T0 + 2, RESULT_MISSED), "00000000000000000000000000000001");
    commit(store);
    CLEANUP(store_closep) struct store *reader = open_reader();
    ck_assert_str_eq(list_runs(reader, queries[_i].query), queries[_i].runs);
}
END_TEST

START_TEST(ids_are_found_in_every_block) {
    CLEANUP(store_closep) struct store *store = open_store();
    struct run_record runs[4];
    for (int i = 0; i < 4; i++) {
        runs[i] = put_run(store, "a", T0 + i, RESULT_SUCCESS, 0);
        commit(store);
        run_sql(textf("UPDATE runs SET serial = serial + %d WHERE latest = %jd", i * i * 8191,
                      (intmax_t) T0 + i));
    }
    for (int i = 0; i < 4; i++) {
        struct history_query query = { .id_prefix = SD_ID128_TO_UUID_STRING(runs[i].id) };
        ck_assert_str_eq(list_runs(store, query), textf("a+%d:success ", i));
    }
}
END_TEST

START_TEST(a_growing_stretch_counts_once) {
    CLEANUP(store_closep) struct store *store = open_store();
    put_run(store, "a", T0, RESULT_SUCCESS, 0);
    struct run_record stretch = put_run(store, "a", T0 + 1, RESULT_MISSED, 0);
    for (int count = 2; count <= 7; count++) {
        stretch.missed_count = count;
        stretch.last_missed = T0 + count;
        store_put_run(store, &stretch, NULL, 0, 0);
        if (count % 3 == 0)
            store = reopen(store);
        struct job_summary summary = find_summary(store, "a");
        ck_assert_mem_eq(summary.recent, ((uint8_t[]){ RESULT_MISSED, RESULT_SUCCESS, 0 }), 3);
        ck_assert_int_eq(summary.counts[RESULT_MISSED], count);
        ck_assert_int_eq(summary.counts[RESULT_SUCCESS], 1);
        ck_assert_int_eq(summary.last_duration_us, SECOND_US);
        ck_assert_int_eq(summary.last_success_us, (T0 + 1) * SECOND_US);
    }
    commit(store);
    ck_assert_str_eq(list_runs(store, ALL), "a+1:missed a+0:success ");
    ck_assert_int_eq(find_run(store, ALL).record.missed_count, 7);
}
END_TEST

static void add_summary(void *list, const struct job_summary *summary) {
    buffer_printf(list, "%s:%s ", summary->job, result_names[summary->recent[0]]);
}

START_TEST(summaries_merge_with_uncommitted_results) {
    CLEANUP(store_closep) struct store *store = open_store();
    put_run(store, "b", T0, RESULT_SUCCESS, 0);
    put_run(store, "d", T0, RESULT_SUCCESS, 0);
    commit(store);
    put_run(store, "c", T0, RESULT_KILLED, 0);
    put_run(store, "b", T0 + 1, RESULT_TIMEOUT, 0);
    put_run(store, "a", T0, RESULT_NONE, 0);
    CLEANUP(buffer_free) struct buffer list = { 0 };
    ck_assert_int_eq(history_each_summary(store, NULL, add_summary, &list, &cause), 0);
    ck_assert_str_eq(list.data, "b:timeout c:killed d:success ");
}
END_TEST

START_TEST(pruning_keeps_the_newest_and_the_last_bad_runs) {
    CLEANUP(store_closep) struct store *store = open_store();
    put_run(store, "other", T0, RESULT_SUCCESS, 5);
    for (int i = 1; i <= 100; i++) {
        put_run(store, "a", T0 + i, i <= 30 ? RESULT_FAILURE : RESULT_SUCCESS, 5);
        if (i % 7 == 0)
            commit(store);
    }
    commit(store);
    ck_assert_uint_eq(count_runs(store, ALL), 1 + 5 + 20);
    ck_assert_uint_eq(count_runs(store, (struct history_query){ .since = T0 + 96 }), 5);
    ck_assert_uint_eq(
        count_runs(store, (struct history_query){ .since = T0 + 11, .bad_only = true }), 20);
    struct job_summary summary = find_summary(store, "a");
    ck_assert_int_eq(summary.pruned_through, T0 + 95);
    ck_assert_int_eq(summary.counts[RESULT_FAILURE], 30);
    ck_assert_int_eq(summary.counts[RESULT_SUCCESS], 70);
    ck_assert_int_eq(find_summary(store, "other").pruned_through, 0);
}
END_TEST

START_TEST(pruning_catches_up_in_pieces) {
    CLEANUP(store_closep) struct store *store = open_store();
    int64_t time = T0;
    while (time < T0 + 1000)
        put_run(store, "a", time++, RESULT_SUCCESS, 1000);
    for (int i = 0; i < 4; i++) {
        put_run(store, "a", time++, RESULT_SUCCESS, 3);
        commit(store);
        ck_assert_uint_eq(count_runs(store, ALL), i < 3 ? 1000 - 256 * (i + 1) : 3);
    }
}
END_TEST

START_TEST(records_from_a_wrong_clock_do_not_crowd_out_real_ones) {
    CLEANUP(store_closep) struct store *store = open_store();
    for (int i = 0; i < 4; i++)
        put_run(store, "a", T0 + i + (i < 2 ? 1000000 : 0), RESULT_SUCCESS, 2);
    commit(store);
    ck_assert_str_eq(list_runs(store, ALL), "a+3:success a+2:success ");
    ck_assert_int_eq(find_summary(store, "a").pruned_through, 0);
}
END_TEST

START_TEST(the_files_level_off) {
    static const char output[6000];
    CLEANUP(store_closep) struct store *store = open_store();
    off_t sizes[2];
    for (int tick = 0; tick < 400; tick++) {
        for (int job = 0; job < 10; job++) {
            struct run_record run = make_run(textf("j%d", job), T0 + tick, RESULT_SUCCESS);
            store_put_run(store, &run, output, sizeof output, 10);
        }
        commit(store);
        struct stat ledger, log;
        ck_assert(stat(LEDGER, &ledger) == 0 && stat(LEDGER "-wal", &log) == 0);
        sizes[tick >= 100] = ledger.st_size + log.st_size;
    }
    ck_assert_int_le(sizes[1], sizes[0] + sizes[0] / 20);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("store records");
    TCase *tests = tcase_create("records");
    tcase_add_test(tests, every_field_of_a_job_is_stored);
    tcase_add_test(tests, any_number_of_jobs_is_stored);
    tcase_add_test(tests, jobs_merge_with_uncommitted_writes);
    tcase_add_test(tests, every_field_of_a_run_is_stored);
    tcase_add_loop_test(tests, empty_output_replaces_what_is_stored, 0, 2);
    tcase_add_loop_test(tests, only_an_unfinished_run_can_be_dropped, 0, 2);
    tcase_add_test(tests, pings_come_and_go);
    ADD_TABLE_TEST(tests, history_answers, queries);
    tcase_add_test(tests, ids_are_found_in_every_block);
    tcase_add_test(tests, a_growing_stretch_counts_once);
    tcase_add_test(tests, summaries_merge_with_uncommitted_results);
    tcase_add_test(tests, pruning_keeps_the_newest_and_the_last_bad_runs);
    tcase_add_test(tests, pruning_catches_up_in_pieces);
    tcase_add_test(tests, records_from_a_wrong_clock_do_not_crowd_out_real_ones);
    tcase_add_test(tests, the_files_level_off);
    suite_add_tcase(suite, tests);
    return suite;
}

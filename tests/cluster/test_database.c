/* The schema's functions, under what daemons bring about too rarely: collisions and
 * large tables. */
#include "base/text.h"
#include "cluster/batch.h"
#include "cluster/database.h"
#include "cluster/packing.h"
#include "cluster/postgres.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    RIVALS = 6,
    ROUNDS = 25,
    JOBS = 40,
    MOST_ROWS_READ = 5000,
};

/* A host, with no daemon around it. */
struct client {
    struct database database;
    sd_id128_t id;
    int64_t serial;
    struct writes queue;
    size_t wins;
};

static struct client *client_new(int port) {
    struct client *client = keep(xcalloc(1, sizeof *client));
    client->database =
        (struct database){ .url = postgres_url(port, PASSWORD), .timeout_us = PATIENCE_US };
    ck_assert_int_ge(sd_id128_randomize(&client->id), 0);
    return client;
}

static struct run_record run_of(int job, int64_t scheduled) {
    struct run_record run = { .scheduled = scheduled, .phase = PHASE_ACTIVE, .step_count = 1 };
    (void) snprintf(run.job, sizeof run.job, "%c%d", "aB_-"[job % 4], job);
    ck_assert_int_ge(sd_id128_randomize(&run.id), 0);
    return run;
}

static void claim(struct client *client, const struct run_record *run, struct claim_terms terms,
                  uint32_t keep_runs) {
    struct write write = { .kind = run->fence > 0 ? WRITE_CONTINUE : WRITE_BEGIN,
                           .run_id = run->id,
                           .fields = claim_pack(run, &terms, 1, keep_runs) };
    COPY_TEXT(write.job, run->job);
    writes_add(&client->queue, write);
}

/* Sends the queue in the order that it has, and yields the answers in the same. */
static void exchange(struct client *client, struct claim_answer *answers) {
    CLEANUP(json_decrefp)
    json_t *request = json_pack(
        "{ss ss sI sI sb sb so}", "host", SD_ID128_TO_UUID_STRING(client->id), "node", "n",
        "serial", (json_int_t) ++client->serial, "lease_us", (json_int_t) HOUR_US, "polls", true,
        "takes_over", true, "writes", writes_to_json(&client->queue, true));
    CLEANUP(json_decrefp) json_t *reply = NULL;
    struct cause cause = { "" };
    ck_assert_msg(database_call(&client->database, "hbcron_exchange", request, &reply, &cause) == 0,
                  "%s", cause.text);
    size_t i;
    const json_t *said;
    json_array_foreach(json_object_get(reply, "answers"), i, said) {
        answers[json_get_integer(said, "n")] = answer_unpack(said, SD_ID128_NULL);
    }
    writes_free(&client->queue);
}

static struct claim_answer claim_now(struct client *client, struct run_record *run,
                                     struct claim_terms terms, uint32_t keep_runs) {
    struct claim_answer answer = { .verdict = VERDICT_UNAVAILABLE };
    claim(client, run, terms, keep_runs);
    exchange(client, &answer);
    if (answer.verdict == VERDICT_WON)
        run->fence = answer.fence;
    return answer;
}

static void finish(struct run_record *run) {
    run->phase = PHASE_FINISHED;
    run->result = RESULT_SUCCESS;
}

static const struct claim_terms occurrence = { .moves_cursor = true, .most_runs = UINT32_MAX };
static const struct claim_terms by_hand = { .most_runs = UINT32_MAX };

static struct client *prepare(int port) {
    struct client *client = client_new(port);
    exchange(client, &(struct claim_answer){ 0 });
    sql("INSERT INTO hbcron_jobs (name, cursor, fingerprint) "
        "SELECT substr('aB_-', n %% 4 + 1, 1) || n, 1, 1 FROM generate_series(0, %d) n",
        JOBS - 1);
    return client;
}

static void race(int port, void *(*rival)(void *), size_t *ret_wins) {
    pthread_t threads[RIVALS];
    struct client *clients[RIVALS];
    for (int i = 0; i < RIVALS; i++)
        clients[i] = client_new(port);
    for (int i = 0; i < RIVALS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, rival, clients[i]), 0);
    for (int i = 0; i < RIVALS; i++) {
        ck_assert_int_eq(pthread_join(threads[i], NULL), 0);
        *ret_wins += clients[i]->wins;
    }
}

static void *claim_everything(void *context) {
    struct client *client = context;
    for (int round = 0; round < ROUNDS; round++) {
        struct run_record runs[JOBS];
        struct claim_answer answers[JOBS] = { 0 };
        for (int i = 0; i < JOBS; i++) {
            runs[i] = run_of((i + client->id.bytes[round % 16]) % JOBS, 2 + round);
            claim(client, &runs[i], occurrence, 1000);
        }
        exchange(client, answers);
        for (int i = 0; i < JOBS; i++) {
            if (answers[i].verdict != VERDICT_WON)
                continue;
            client->wins++;
            runs[i].fence = answers[i].fence;
            finish(&runs[i]);
            claim(client, &runs[i], by_hand, 1000);
        }
        exchange(client, answers);
    }
    return NULL;
}

START_TEST(claims_in_any_order_neither_deadlock_nor_win_twice) {
    SKIP_UNLESS_POSTGRES();
    int port = postgres_start();
    (void) prepare(port);
    size_t wins = 0;
    race(port, claim_everything, &wins);
    ck_assert_uint_eq(wins, (size_t) JOBS * ROUNDS);
    ck_assert_int_eq(sql_number("SELECT count(DISTINCT (job, latest)) FROM hbcron_runs"), wins);
}
END_TEST

/* Nobody gives a lock back, and each round has a new one. Their jobs differ, so no row is shared.
 */
static void *take_locks(void *context) {
    static _Atomic int next_job;
    struct client *client = context;
    int job = next_job++;
    for (int round = 0; round < ROUNDS; round++) {
        CLEANUP(freep) char *lock = xasprintf("lock-%d", round);
        struct run_record run = run_of(job, 2 + round);
        run.phase = PHASE_WAITING;
        (void) claim_now(client, &run, by_hand, 1000);
        run.phase = PHASE_ACTIVE;
        client->wins +=
            claim_now(client, &run, (struct claim_terms){ .lock = lock }, 1000).verdict ==
            VERDICT_WON;
    }
    return NULL;
}

START_TEST(a_lock_has_one_holder) {
    SKIP_UNLESS_POSTGRES();
    int port = postgres_start();
    (void) prepare(port);
    size_t wins = 0;
    race(port, take_locks, &wins);
    ck_assert_uint_gt(wins, 0);
    ck_assert_int_eq(
        sql_number("SELECT count(DISTINCT lock) FROM hbcron_unfinished WHERE is_active"), wins);
}
END_TEST

START_TEST(no_claim_lies_in_the_databases_future) {
    SKIP_UNLESS_POSTGRES();
    struct client *client = prepare(postgres_start());
    struct run_record run = run_of(0, clock_wall_us() / SECOND_US + 600);
    struct claim_answer answer = claim_now(client, &run, occurrence, 1000);
    ck_assert_int_eq(answer.verdict, VERDICT_LOST);
    ck_assert_int_eq(answer.cursor, 1);
}
END_TEST

START_TEST(an_occurrence_is_due_and_paused_with_its_jitter) {
    SKIP_UNLESS_POSTGRES();
    struct client *client = prepare(postgres_start());
    struct run_record run = run_of(0, clock_wall_us() / SECOND_US - 600);
    struct claim_terms terms = occurrence;
    sql("UPDATE hbcron_jobs SET paused_until_us = hbcron_now_us() - 300000000");
    terms.jitter_us = HOUR_US;
    ck_assert_int_eq(claim_now(client, &run, terms, 1000).cursor, 1);
    terms.jitter_us = 8 * MINUTE_US;
    ck_assert_int_eq(claim_now(client, &run, terms, 1000).verdict, VERDICT_WON);
    run = run_of(1, run.scheduled);
    terms.jitter_us = MINUTE_US;
    ck_assert_int_eq(claim_now(client, &run, terms, 1000).cursor, run.scheduled);
}
END_TEST

static const struct {
    int limit;
    size_t count; /* the unfinished run comes on top of the limit */
} histories[] = { { 0, 6001 }, { 20, 21 }, { 2000, 2001 }, { 2001, 2002 }, { 9000, 6001 } };

/* The runs of every page. */
static json_t *ask_history(struct client *client, int limit) {
    CLEANUP(json_decrefp)
    json_t *question =
        json_pack("{ss sb si si}", "ask", "history", "bad_only", false, "since", 0, "limit", limit);
    json_t *runs = json_array();
    while (json_is_object(question)) {
        CLEANUP(json_decrefp) json_t *page = NULL;
        struct cause cause = { "" };
        ck_assert_msg(database_call(&client->database, "hbcron_ask", question, &page, &cause) == 0,
                      "%s", cause.text);
        ck_assert_int_eq(json_array_extend(runs, json_object_get(page, "runs")), 0);
        json_decref(question);
        question = json_incref(json_object_get(page, "next"));
    }
    return runs;
}

START_TEST(a_long_history_comes_whole_and_once) {
    SKIP_UNLESS_POSTGRES();
    struct client *client = prepare(postgres_start());
    struct run_record run = run_of(0, 2);
    ck_assert_int_eq(claim_now(client, &run, by_hand, 0).fence, 1);
    sql("INSERT INTO hbcron_runs SELECT gen_random_uuid(), 'a0', n / 7, n, 'success', '{}' "
        "FROM generate_series(2, 6001) n");
    for (size_t row = 0; row < COUNT_OF(histories); row++) {
        CLEANUP(json_decrefp) json_t *runs = ask_history(client, histories[row].limit);
        ck_assert_uint_eq(json_array_size(runs), histories[row].count);
        bool is_seen[6002] = { 0 };
        for (size_t i = 0; i < histories[row].count; i++) {
            int64_t fence = json_get_integer(json_array_get(runs, i), "fence");
            ck_assert(!is_seen[fence] && (fence == 1 || 6002 - fence < (int) histories[row].count));
            is_seen[fence] = true;
        }
    }
}
END_TEST

START_TEST(a_run_that_is_begun_twice_fails_no_exchange) {
    SKIP_UNLESS_POSTGRES();
    struct client *client = prepare(postgres_start());
    struct run_record run = run_of(0, 2), again = run;
    ck_assert_int_eq(claim_now(client, &run, by_hand, 1000).verdict, VERDICT_WON);
    ck_assert_int_eq(claim_now(client, &again, by_hand, 1000).verdict, VERDICT_LOST);
    finish(&run);
    ck_assert_int_eq(claim_now(client, &run, by_hand, 1000).verdict, VERDICT_WON);
    ck_assert_int_eq(claim_now(client, &again, by_hand, 1000).verdict, VERDICT_LOST);
}
END_TEST

static const struct {
    enum trigger trigger;
    enum result result; /* none while it runs */
    int64_t scheduled;
    enum verdict verdict;
} before_backfill[] = {
    { TRIGGER_BACKFILL, RESULT_NONE, 2, VERDICT_LOST },
    { TRIGGER_BACKFILL, RESULT_SUCCESS, 2, VERDICT_LOST },
    { TRIGGER_SCHEDULE, RESULT_SUCCESS, 2, VERDICT_LOST },
    { TRIGGER_CATCH_UP, RESULT_NONE, 2, VERDICT_LOST },
    { TRIGGER_BACKFILL, RESULT_FAILURE, 2, VERDICT_WON },
    { TRIGGER_BACKFILL, RESULT_NONE, 3, VERDICT_WON },
    { TRIGGER_BACKFILL, RESULT_SUCCESS, 3, VERDICT_WON },
    { TRIGGER_MANUAL, RESULT_SUCCESS, 2, VERDICT_WON },
};

START_TEST(a_backfill_yields_to_a_run_of_its_occurrence) {
    SKIP_UNLESS_POSTGRES();
    int port = postgres_start();
    struct client *first = prepare(port), *second = client_new(port);
    for (int row = 0; row < (int) COUNT_OF(before_backfill); row++) {
        struct run_record run = run_of(row, before_backfill[row].scheduled), again = run_of(row, 2);
        run.trigger = before_backfill[row].trigger;
        ck_assert_int_eq(claim_now(first, &run, by_hand, 1000).verdict, VERDICT_WON);
        run.result = before_backfill[row].result;
        run.phase = run.result == RESULT_NONE ? PHASE_ACTIVE : PHASE_FINISHED;
        ck_assert_int_eq(claim_now(first, &run, by_hand, 1000).verdict, VERDICT_WON);
        again.trigger = TRIGGER_BACKFILL;
        ck_assert_int_eq(claim_now(second, &again, by_hand, 1000).verdict,
                         before_backfill[row].verdict);
    }
}
END_TEST

/* A backend's counts are all in once it has ended. */
static int64_t rows_read(struct client *client) {
    database_close(&client->database);
    WAIT_UNTIL(
        sql_number("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'hbcron'") == 0);
    return sql_number("SELECT sum(pg_stat_get_tuples_returned(oid)) FROM pg_class "
                      "WHERE relname ~ '^hbcron_(runs|unfinished)'");
}

/* Its plans are made while the tables are empty, as a daemon's are. */
START_TEST(large_tables_are_not_read_whole) {
    SKIP_UNLESS_POSTGRES();
    struct client *client = prepare(postgres_start());
    sql("ALTER TABLE hbcron_runs SET (autovacuum_enabled = off);"
        "ALTER TABLE hbcron_unfinished SET (autovacuum_enabled = off); VACUUM ANALYZE");
    for (int round = 0; round < 2 * ROUNDS; round++) {
        if (round == ROUNDS)
            sql("INSERT INTO hbcron_runs SELECT gen_random_uuid(), 'a0', -n, n, 'success', '{}' "
                "FROM generate_series(1, 50000) n;"
                "INSERT INTO hbcron_unfinished (id, job, place, fence, holder, is_active, record) "
                "SELECT gen_random_uuid(), n, n, n, gen_random_uuid(), true, '{}' "
                "FROM generate_series(1, 10000) n");
        struct run_record run = run_of(0, 2 + round);
        ck_assert_int_eq(
            claim_now(client, &run, (struct claim_terms){ .moves_cursor = true }, 100).verdict,
            VERDICT_WON);
        finish(&run);
        ck_assert_int_eq(claim_now(client, &run, by_hand, 40).verdict, VERDICT_WON);
    }
    CLEANUP(json_decrefp)
    json_t *question = json_pack("{ss sb si si}", "ask", "history", "bad_only", true, "since",
                                 -50000, "limit", 20);
    CLEANUP(json_decrefp) json_t *reply = NULL;
    ck_assert_int_eq(
        database_call(&client->database, "hbcron_ask", question, &reply, &(struct cause){ "" }), 0);
    ck_assert_int_lt(rows_read(client), MOST_ROWS_READ);
    ck_assert_int_lt(sql_number("SELECT count(*) FROM hbcron_runs"), 50000);
}
END_TEST

START_TEST(a_commit_is_synced_whatever_the_database_prefers) {
    SKIP_UNLESS_POSTGRES();
    struct client *client = prepare(postgres_start());
    ck_assert_str_eq(sql("SET synchronous_commit = off; BEGIN; DO $$ BEGIN PERFORM hbcron_exchange("
                         "'{\"host\": \"%s\", \"node\": \"n\", \"serial\": 9, \"lease_us\": 1}'); "
                         "END $$; SHOW synchronous_commit",
                         SD_ID128_TO_UUID_STRING(client->id)),
                     "on");
    ck_assert_str_eq(sql("SET synchronous_commit = off; BEGIN; DO $$ BEGIN PERFORM hbcron_ask("
                         "'{\"ask\": \"pause\", \"job\": \"a\", \"until_us\": 1}'); "
                         "END $$; SHOW synchronous_commit"),
                     "on");
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("database");
    tcase_add_test(tests, claims_in_any_order_neither_deadlock_nor_win_twice);
    tcase_add_test(tests, a_lock_has_one_holder);
    tcase_add_test(tests, no_claim_lies_in_the_databases_future);
    tcase_add_test(tests, an_occurrence_is_due_and_paused_with_its_jitter);
    tcase_add_test(tests, a_long_history_comes_whole_and_once);
    tcase_add_test(tests, a_backfill_yields_to_a_run_of_its_occurrence);
    tcase_add_test(tests, a_run_that_is_begun_twice_fails_no_exchange);
    tcase_add_test(tests, large_tables_are_not_read_whole);
    tcase_add_test(tests, a_commit_is_synced_whatever_the_database_prefers);
    Suite *suite = suite_create("cluster: database");
    suite_add_tcase(suite, tests);
    return suite;
}

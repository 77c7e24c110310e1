/* Which writes go together. */
#include "cluster/batch.h"
#include "support/suite.h"

#include <stdio.h>

enum {
    WRITES = 600,
};

static struct writes queue_of(unsigned job_count) {
    struct writes queue = { 0 };
    for (unsigned i = 0; i < WRITES; i++) {
        struct write write = { .order = i, .fields = json_object() };
        (void) snprintf(write.job, sizeof write.job, "%u", i % job_count);
        writes_add(&queue, write);
    }
    return queue;
}

static const unsigned job_counts[] = { 1, 7, 100, WRITES };

START_TEST(each_write_goes_once_and_in_its_jobs_order) {
    unsigned job_count = job_counts[_i], sent[WRITES] = { 0 }, total = 0;
    CLEANUP(writes_free) struct writes queue = queue_of(job_count);
    for (uint32_t spread = 1; queue.count > 0; spread = spread * 1103515245 + 12345) {
        CLEANUP(writes_free) struct writes batch = writes_take_batch(&queue, spread);
        ck_assert_uint_gt(batch.count, 0);
        for (size_t i = 0; i < batch.count; i++, total++) {
            uint64_t order = batch.items[i].order;
            ck_assert_uint_eq(order / job_count, sent[order % job_count]++);
        }
    }
    ck_assert_uint_eq(total, WRITES);
}
END_TEST

START_TEST(no_job_gets_far_fewer_turns_than_another) {
    unsigned turns[WRITES] = { 0 };
    for (uint32_t spread = 0; spread < 2 * WRITES; spread++) {
        CLEANUP(writes_free) struct writes queue = queue_of(WRITES);
        CLEANUP(writes_free) struct writes batch = writes_take_batch(&queue, spread);
        for (size_t i = 0; i < batch.count; i++)
            turns[batch.items[i].order]++;
    }
    for (size_t i = 0; i < WRITES; i++)
        ck_assert_uint_ge(4 * turns[i], turns[WRITES / 2]);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("batch");
    ADD_TABLE_TEST(tests, each_write_goes_once_and_in_its_jobs_order, job_counts);
    tcase_add_test(tests, no_job_gets_far_fewer_turns_than_another);
    Suite *suite = suite_create("cluster: batch");
    suite_add_tcase(suite, tests);
    return suite;
}

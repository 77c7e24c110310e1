#include "base/clock.h"
#include "scheduler/heap.h"
#include "support/suite.h"

#include <stdlib.h>

enum {
    DEADLINES = 60,
};

/* The same deadlines in a plain array. */
struct model {
    int64_t at_us[DEADLINES];
    int set_in_turn[DEADLINES];
};

static int model_first(const struct model *model) {
    int first = 0;
    for (int i = 1; i < DEADLINES; i++)
        if (model->at_us[i] < model->at_us[first] ||
            (model->at_us[i] == model->at_us[first] &&
             model->set_in_turn[i] < model->set_in_turn[first]))
            first = i;
    return first;
}

/* Few different times make many ties, and their order wraps around on the way. */
START_TEST(agrees_with_an_array) {
    unsigned seed = (unsigned) _i;
    struct heap heap = { .next_order = UINT32_MAX - 500 };
    struct deadline deadlines[DEADLINES] = { 0 };
    struct model model = { 0 };
    for (int i = 0; i < DEADLINES; i++)
        model.at_us[i] = NEVER;

    for (int turn = 0; turn < 5000; turn++) {
        int chosen = rand_r(&seed) % DEADLINES, first = model_first(&model);
        int64_t time_us = rand_r(&seed) % 20 - 5;
        ck_assert_int_eq(heap_first_us(&heap), model.at_us[first]);
        if (rand_r(&seed) % 3 > 0) {
            model.at_us[chosen] = time_us > 12 ? NEVER : time_us;
            model.set_in_turn[chosen] = turn;
            heap_set(&heap, &deadlines[chosen], model.at_us[chosen]);
        } else if (model.at_us[first] > time_us) {
            ck_assert_ptr_null(heap_take_due(&heap, time_us));
        } else {
            ck_assert_ptr_eq(heap_take_due(&heap, time_us), &deadlines[first]);
            model.at_us[first] = NEVER;
        }
        ck_assert_int_eq(deadlines[chosen].place == 0, model.at_us[chosen] == NEVER);
    }
    heap_free(&heap);
}
END_TEST

START_TEST(an_empty_heap_has_nothing_due) {
    struct heap heap = { 0 };
    ck_assert_int_eq(heap_first_us(&heap), NEVER);
    ck_assert_ptr_null(heap_take_due(&heap, NEVER));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("heap");
    TCase *tcase = tcase_create("heap");
    tcase_add_loop_test(tcase, agrees_with_an_array, 0, 4);
    tcase_add_test(tcase, an_empty_heap_has_nothing_due);
    suite_add_tcase(suite, tcase);
    return suite;
}

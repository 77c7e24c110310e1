/* Each test program defines test_suite; main runs it. */
#pragma once

#include "base/memory.h"

#include <check.h>

Suite *test_suite(void);

/* Adds a test that runs once for each row of `rows`, with the row's number in _i. */
#define ADD_TABLE_TEST(tcase, test, rows) tcase_add_loop_test(tcase, test, 0, (int) COUNT_OF(rows))

/* The demo shows what it promises. */
#include "support/command.h"

START_TEST(each_fate_reaches_the_monitor) {
    struct ran ran = shell("'%s/tests/demo/demo.sh' \"${HBCRON%%/*}\"", SOURCE_ROOT);
    ASSERT_STATUS(ran, 0);
    ASSERT_CONTAINS(ran.out, "backup| saved 42 files");
    ASSERT_CONTAINS(ran.out, "<- /backup/start");
    ASSERT_LACKS(ran.out, "<- /backup/fail");
    ASSERT_CONTAINS(ran.out, "<- /crashes/fail  failure");
    ASSERT_CONTAINS(ran.out, "<- /hangs/fail  timeout");
    ASSERT_CONTAINS(ran.out, "<- /overlaps/fail  missed");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("demo");
    TCase *tcase = tcase_create("demo");
    tcase_add_test(tcase, each_fate_reaches_the_monitor);
    suite_add_tcase(suite, tcase);
    return suite;
}

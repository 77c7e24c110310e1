/* What would stop the daemon's start must not pass the checks before it. */
#include "support/instance.h"

START_TEST(a_cluster_url_that_cannot_be_used_is_an_error) {
    struct instance *daemon = instance_start("daemon");
    scratch_write("hbcron.conf", "[daemon]\ncluster = postgresql://a:sec@ret@127.0.0.1:1/a\n");
    static const char *const commands[] = { "check", "reload", "upgrade" };
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct ran ran = hbcron("%s", commands[i]);
        ASSERT_STATUS(ran, 1);
        const char *said = textf("%s%s", ran.out, ran.err);
        ASSERT_CONTAINS(said, "hbcron.conf:2:");
        ASSERT_LACKS(said, "ret@");
    }
    instance_stop(daemon);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("check");
    tcase_add_test(tests, a_cluster_url_that_cannot_be_used_is_an_error);
    Suite *suite = suite_create("cli: check");
    suite_add_tcase(suite, tests);
    return suite;
}

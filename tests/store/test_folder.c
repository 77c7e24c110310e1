/* Telling a file that is gone from one that cannot be looked at. */
#include "store/folder.h"
#include "support/instance.h"

static const struct {
    const char *change;
    bool is_lost;
} changes[] = {
    { "true", false },
    { "rm kept/file", true },
    { "mv kept/file old; touch kept/file", true },
    { "mv kept old; touch kept", true },
    { "mv kept old; ln -s kept kept", false }, /* ELOOP, in place of a disk's EIO */
};

START_TEST(only_a_file_that_is_gone_is_lost) {
    ASSERT_STATUS(shell("mkdir kept; touch kept/file"), 0);
    ino_t inode = folder_inode("kept", "file");
    ASSERT_STATUS(shell("%s", changes[_i].change), 0);
    ck_assert_int_eq(folder_has_lost("kept", "file", inode), changes[_i].is_lost);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("folder");
    ADD_TABLE_TEST(tests, only_a_file_that_is_gone_is_lost, changes);
    Suite *suite = suite_create("store: folder");
    suite_add_tcase(suite, tests);
    return suite;
}

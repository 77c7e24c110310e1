/* base/buffer, base/index, base/memory and base/cause. */
#include "base/buffer.h"
#include "base/cause.h"
#include "base/index.h"
#include "support/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>

START_TEST(a_buffer_grows_and_stays_terminated) {
    CLEANUP(buffer_free) struct buffer buffer = { 0 };
    for (size_t size = 1; size <= 300; size++) {
        buffer_add(&buffer, "x", 1);
        ck_assert_uint_eq(strlen(buffer.data), size);
    }
    buffer_printf(&buffer, "%d", 42);
    buffer_drop_front(&buffer, 299);
    ck_assert_str_eq(keep(buffer_take(&buffer)), "x42");
    ck_assert_str_eq(keep(buffer_take(&buffer)), "");
}
END_TEST

static const struct {
    size_t size, limit;
    int want;
} reads[] = {
    { 0, 0, 0 },
    { 1, 0, -EFBIG },
    { 100000, 100000, 0 },
    { 100001, 100000, -EFBIG },
};

START_TEST(reading_keeps_to_its_limit) {
    scratch_write("file", "%*s", (int) reads[_i].size, "");
    CLEANUP(closep) int fd = open("file", O_RDONLY | O_CLOEXEC);
    CLEANUP(buffer_free) struct buffer buffer = { 0 };
    ck_assert_int_eq(buffer_read(&buffer, fd, reads[_i].limit), reads[_i].want);
    if (reads[_i].want == 0)
        ck_assert_uint_eq(strlen(buffer.data), reads[_i].size);
}
END_TEST

START_TEST(failed_reads_and_writes_say_why) {
    CLEANUP(closep) int folder = open(scratch(), O_RDONLY | O_CLOEXEC);
    CLEANUP(buffer_free) struct buffer buffer = { 0 };
    ck_assert_int_eq(buffer_read(&buffer, folder, 10), -EISDIR);
    ck_assert_int_eq(write_all(folder, "x", 1), -EBADF);
}
END_TEST

static void add_key(void *key, void *out) {
    buffer_printf(out, "%d ", *(const int *) key);
}

START_TEST(an_index_is_an_ordered_set) {
    int keys[] = { 5, INT32_MIN, 9, INT32_MAX }, twin = 5, absent = 6;
    struct index index = { .compare = compare_int };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        ck_assert_ptr_eq(index_add(&index, &keys[i]), &keys[i]);
    ck_assert_ptr_eq(index_add(&index, &twin), &keys[0]);
    ck_assert_ptr_eq(index_find(&index, &twin), &keys[0]);
    ck_assert_ptr_null(index_find(&index, &absent));
    index_remove(&index, &absent);
    index_remove(&index, &keys[2]);
    ck_assert_uint_eq(index.count, 3);

    struct buffer visited = { 0 };
    index_each(&index, add_key, &visited);
    ck_assert_str_eq(keep(buffer_take(&visited)), "-2147483648 5 2147483647 ");
    index_clear(&index, NULL);
    ck_assert_uint_eq(index.count, 0);
    ck_assert_ptr_null(index_find(&index, &twin));
}
END_TEST

START_TEST(append_gives_zeroed_elements_and_keeps_the_rest) {
    CLEANUP(freep) int *numbers = NULL;
    size_t count = 0;
    for (int i = 0; i < 100; i++)
        *APPEND(numbers, count) += i;
    for (int i = 0; i < 100; i++)
        ck_assert_int_eq(numbers[i], i);
}
END_TEST

START_TEST(a_cause_can_quote_itself_and_is_cut_to_fit) {
    struct cause cause;
    ck_assert_int_eq(cause_set(&cause, -EIO, "inner"), -EIO);
    (void) cause_set(&cause, -EIO, "outer: %s%999s", cause.text, "");
    ASSERT_CONTAINS(cause.text, "outer: inner");
    ck_assert_uint_eq(strlen(cause.text), sizeof cause.text - 1);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("containers");
    TCase *tcase = tcase_create("containers");
    tcase_add_test(tcase, a_buffer_grows_and_stays_terminated);
    ADD_TABLE_TEST(tcase, reading_keeps_to_its_limit, reads);
    tcase_add_test(tcase, failed_reads_and_writes_say_why);
    tcase_add_test(tcase, an_index_is_an_ordered_set);
    tcase_add_test(tcase, append_gives_zeroed_elements_and_keeps_the_rest);
    tcase_add_test(tcase, a_cause_can_quote_itself_and_is_cut_to_fit);
    suite_add_tcase(suite, tcase);
    return suite;
}

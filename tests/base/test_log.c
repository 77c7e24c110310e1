#include "base/log_format.h"
#include "support/wait.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define HEAD "{\"time\":\"T\",\"level\":\"info\","

static const struct {
    const char *json, *text;
} entries[] = {
    { HEAD "\"msg\":\"ready\"}\n", "T info    ready\n" },
    { HEAD "\"msg\":\"started\",\"job\":\"a\"}\n", "T info    a: started\n" },
    { HEAD "\"msg\":\"started\",\"job\":\"a\",\"line\":\"started\"}\n", "T info    a| started\n" },
    { HEAD "\"msg\":\"a\\n\\u001B[0m\"}\n", "T info    a\\x0a\\x1b[0m\n" },
};

START_TEST(an_entry_is_one_line_in_each_format) {
    CLEANUP(json_decrefp) json_t *entry = json_loads(entries[_i].json, 0, NULL);
    struct buffer out = { 0 };
    log_format_entry(LOG_FORMAT_JSON, entry, &out);
    ck_assert_str_eq(keep(buffer_take(&out)), entries[_i].json);
    log_format_entry(LOG_FORMAT_TEXT, entry, &out);
    ck_assert_str_eq(keep(buffer_take(&out)), entries[_i].text);
}
END_TEST

static void redirect(int target) {
    CLEANUP(closep) int fd = open(scratch_path("written"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    ck_assert_int_eq(dup2(fd, target), target);
}

START_TEST(the_journal_is_chosen_only_if_it_is_our_output) {
    redirect(STDOUT_FILENO);
    struct stat output;
    ck_assert_int_eq(fstat(STDOUT_FILENO, &output), 0);
    setenv("JOURNAL_STREAM", "1:1", 1);
    ck_assert_int_eq(log_format_detect(), LOG_FORMAT_JSON);
    setenv("JOURNAL_STREAM", textf("%ju:%ju", (uintmax_t) output.st_dev, (uintmax_t) output.st_ino),
           1);
    ck_assert_int_eq(log_format_detect(), LOG_FORMAT_JOURNAL);
}
END_TEST

START_TEST(a_command_speaks_plainly_on_standard_error) {
    redirect(STDERR_FILENO);
    log_say(LEVEL_DEBUG, "test", NULL, "too fine");
    log_say(LEVEL_ERROR, "test", "a", "failed %d times", 2);
    ck_assert_str_eq(scratch_read("written"), "hbcron: a: failed 2 times\n");
}
END_TEST

START_TEST(the_writer_keeps_order_and_splits_lines) {
    redirect(STDOUT_FILENO);
    log_configure(LOG_FORMAT_JSON, LEVEL_INFO);
    ck_assert_int_ge(log_start(), 0);
    log_say(LEVEL_INFO, "test", NULL, "first");
    log_say(LEVEL_DEBUG, "test", NULL, "too fine");
    log_write_lines(log_entry(LEVEL_INFO, "run.output", ""), "a\n\nb", 4);
    log_say(LEVEL_ERROR, "test", NULL, "last");
    log_flush();

    static const char *const want[] = { "first", "a", "", "b", "last" };
    char *text = wait_for_lines("written", COUNT_OF(want));
    for (size_t i = 0; i < COUNT_OF(want); i++) {
        CLEANUP(json_decrefp) json_t *entry = json_loads(strsep(&text, "\n"), 0, NULL);
        ck_assert_pstr_eq(json_get_text(entry, "msg"), want[i]);
    }
    ck_assert_str_eq(text, "");
    log_drain(true);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("log");
    TCase *tcase = tcase_create("log");
    ADD_TABLE_TEST(tcase, an_entry_is_one_line_in_each_format, entries);
    tcase_add_test(tcase, the_journal_is_chosen_only_if_it_is_our_output);
    tcase_add_test(tcase, a_command_speaks_plainly_on_standard_error);
    tcase_add_test(tcase, the_writer_keeps_order_and_splits_lines);
    suite_add_tcase(suite, tcase);
    return suite;
}

#include "process/env_file.h"
#include "support/scratch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const struct {
    const char *text, *want; /* each variable and a |, or the cause */
} files[] = {
    { "", "" },
    { "A=1\nB=two words\n", "A=1|B=two words|" },
    { "A=1", "A=1|" },
    { "A=\nB=''\n", "A=|B=|" },
    { "\xef\xbb\xbf"
      "A=1\r\nB=\"2\"\r\n",
      "A=1|B=2|" },
    { "A=1\n\xef\xbb\xbf"
      "B=2\n",
      "A=1|B=2|" },
    { "A=1\rB=2\r", "A=1|B=2|" },
    { "# it's a comment\n\n  ; another\n\tA = 1 \t\n", "A=1|" },
    { "export A=1\nexport\tB='2'\nexport C\nexport=3\nexported=4", "A=1|B=2|export=3|exported=4|" },
    { "A=1 # one\nB=x#y\nC=#z\nD= # none\nE=\"# kept\" # not", "A=1|B=x#y|C=#z|D=|E=# kept|" },
    { "A=it's\nB=a\"b\nC=x=y\nD=C:\\dir\\", "A=it's|B=a\"b|C=x=y|D=C:\\dir\\|" },
    { "A=$HOME\nB=\"$(id) `id`\"", "A=$HOME|B=$(id) `id`|" },
    { "A=\"\\\"\\\\\\$ \\n\"\nB='\\\"'", "A=\"\\$ \\n|B=\\\"|" },
    { "A='it'\\''s'\nB=\" 'x' \"", "A=it's|B= 'x' |" },
    { "KEY=\"one\r\ntwo\"\r\nB=\"a\\\nb\"\n", "KEY=one\ntwo|B=ab|" },
    { "A=caf\xc3\xa9\nB=caf\xe9", "A=caf\xc3\xa9|B=caf\xe9|" },
    { "A=1\nhunter2\n", "line 2: expected NAME=value, with a name of letters, digits and _" },
    { "=1", "line 1: expected NAME=value, with a name of letters, digits and _" },
    { "A B=1", "line 1: expected NAME=value, with a name of letters, digits and _" },
    { "A='1\n2'\nB=\"hunter2\nC=3\n", "line 3: a quote is not closed" },
    { "A=\"\\", "line 1: a quote is not closed" },
    { "A='1' hunter2", "line 1: text follows the closing quote" },
};

static const char *outcome(int r, const struct strings *variables, const struct cause *cause) {
    struct buffer joined = { 0 };
    if (r < 0)
        buffer_add_text(&joined, cause->text);
    for (size_t i = 0; i < variables->count; i++)
        buffer_printf(&joined, "%s|", variables->items[i]);
    return keep(buffer_take(&joined));
}

static const char *read_file(const char *name) {
    CLEANUP(strings_free) struct strings variables = { 0 };
    struct cause cause;
    return outcome(env_file_read(scratch_path(name), &variables, &cause), &variables, &cause);
}

START_TEST(reads_files_as_people_save_them) {
    scratch_write("env", "%s", files[_i].text);
    ck_assert_str_eq(read_file("env"), files[_i].want);
}
END_TEST

START_TEST(names_what_is_no_env_file) {
    scratch_write_bytes("wide", "\xff\xfe\x41\0=\0\x31\0", 8);
    ASSERT_CONTAINS(read_file("wide"), "save it as UTF-8");
    ck_assert_int_eq(mkfifo(scratch_path("fifo"), 0600), 0);
    ck_assert_str_eq(read_file("fifo"), "is a FIFO, not a regular file");
    ck_assert_str_eq(read_file("out"), "is a directory, not a regular file");
    ck_assert_str_eq(read_file("missing"), "open: No such file or directory");
}
END_TEST

START_TEST(has_a_size_limit) {
    char *newlines = memset(keep(xmalloc(ENV_FILE_MAX_BYTES + 1)), '\n', ENV_FILE_MAX_BYTES + 1);
    scratch_write_bytes("env", newlines, ENV_FILE_MAX_BYTES);
    ck_assert_str_eq(read_file("env"), "");
    scratch_write_bytes("env", newlines, ENV_FILE_MAX_BYTES + 1);
    ck_assert_str_eq(read_file("env"), "is larger than 1 MiB");
}
END_TEST

START_TEST(any_text_gives_variables_or_a_line_number) {
    static const char *const pieces[] = { "A", "=",  "A=", " ", "\n",     "\r",
                                          "'", "\"", "\\", "#", "export " };
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        CLEANUP(buffer_free) struct buffer text = { 0 };
        for (int left = rand_r(&seed) % 12; left >= 0; left--)
            buffer_add_text(&text, pieces[(size_t) rand_r(&seed) % COUNT_OF(pieces)]);
        CLEANUP(strings_free) struct strings variables = { 0 };
        struct cause cause;
        bool sound = env_file_parse(text.data, text.size, &variables, &cause) == 0 ||
                     text_starts_with(cause.text, "line ");
        for (size_t i = 0; i < variables.count; i++)
            sound = sound && strchr(variables.items[i], '=') > variables.items[i];
        if (!sound)
            ck_abort_msg("%s", text.data);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("process/env_file");
    TCase *tests = tcase_create("env_file");
    ADD_TABLE_TEST(tests, reads_files_as_people_save_them, files);
    tcase_add_test(tests, names_what_is_no_env_file);
    tcase_add_test(tests, has_a_size_limit);
    tcase_add_test(tests, any_text_gives_variables_or_a_line_number);
    suite_add_tcase(suite, tests);
    return suite;
}

/* base/text, base/words and base/json. */
#include "base/json.h"
#include "base/words.h"
#include "support/suite.h"

#include <errno.h>
#include <string.h>

#define BAD "\xef\xbf\xbd"

static const struct {
    const char *bytes, *clean, *escaped;
} encodings[] = {
    { "", "", "" },
    { "a\t\u00e9\u20ac\U0001f600", "a\t\u00e9\u20ac\U0001f600", "a\t\u00e9\u20ac\U0001f600" },
    { "\x1b[0m\r\n\x7f", "\x1b[0m\r\n\x7f", "\\x1b[0m\\x0d\\x0a\\x7f" },
    { "\xc2\x9b", "\xc2\x9b", "\\xc2\\x9b" },                        /* a C1 control */
    { "caf\xe9!", "caf" BAD "!", "caf\\xe9!" },                      /* Latin-1 */
    { "\xe2\x82", BAD BAD, "\\xe2\\x82" },                           /* cut short */
    { "\xe0\x80\xaf", BAD BAD BAD, "\\xe0\\x80\\xaf" },              /* overlong */
    { "\xed\xa0\x80", BAD BAD BAD, "\\xed\\xa0\\x80" },              /* a surrogate */
    { "\xf4\x90\x80\x80", BAD BAD BAD BAD, "\\xf4\\x90\\x80\\x80" }, /* past U+10FFFF */
};

START_TEST(bytes_are_made_safe) {
    const char *bytes = encodings[_i].bytes;
    CLEANUP(buffer_free) struct buffer clean = { 0 };
    CLEANUP(buffer_free) struct buffer escaped = { 0 };
    text_add_clean(&clean, bytes, strlen(bytes));
    text_add_escaped(&escaped, bytes, strlen(bytes));
    ck_assert_str_eq(clean.data, encodings[_i].clean);
    ck_assert_str_eq(escaped.data, encodings[_i].escaped);
}
END_TEST

static const struct {
    const char *text;
    int64_t want;
} integers[] = {
    { "0", 0 },         { "010", 10 },     { "100", 100 },
    { "101", -ERANGE }, { "-1", -ERANGE }, { "99999999999999999999", -ERANGE },
    { "", -EINVAL },    { "1x", -EINVAL }, { "0x1", -EINVAL },
    { "1.5", -EINVAL },
};

START_TEST(integers_are_decimal_and_bounded) {
    int64_t number;
    int r = text_to_integer(integers[_i].text, 0, 100, &number);
    ck_assert_int_eq(r < 0 ? r : number, integers[_i].want);
}
END_TEST

static const struct {
    const char *typed, *want;
} typos[] = {
    { "timeuot", "timeout" },
    { "TIMEZONE", "timezone" },
    { "comand", "command" },
    { "usr", "user" },
    { "comm", "command" },
    { "banana", NULL },
    { "", NULL },
};

START_TEST(typos_find_the_nearest_word) {
    static const char *const words[] = { "timezone", "timeout", "command", "user" };
    struct suggestion suggestion = { .typed = typos[_i].typed };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        suggestion_offer(&suggestion, words[i]);
    ck_assert_pstr_eq(suggestion.best, typos[_i].want);
}
END_TEST

START_TEST(small_helpers) {
    char array[4];
    COPY_TEXT(array, "abcdef");
    ck_assert_str_eq(array, "abc");
    ck_assert(text_starts_with("a.ini", "a.") && !text_starts_with("a", "a."));
    ck_assert(text_ends_with("a.ini", ".ini") && !text_ends_with("ini", ".ini"));
    static const char *const names[] = { NULL, "yes" };
    ck_assert_int_eq(text_lookup("YES", names, 2), 1);
    ck_assert_int_eq(text_lookup("y", names, 2), -ENOENT);
}
END_TEST

START_TEST(the_hash_is_fnv_1a) {
    ck_assert_uint_eq(hash_bytes(HASH_START, "foobar", 6), UINT64_C(0x85944171f73967e8));
    ck_assert_uint_ne(hash_text(hash_text(HASH_START, "ab"), "c"),
                      hash_text(hash_text(HASH_START, "a"), "bc"));
}
END_TEST

START_TEST(strings_always_end_in_null) {
    CLEANUP(strings_free) struct strings strings = { 0 };
    for (int i = 0; i < 40; i++) {
        strings_add(&strings, xasprintf("%d", i));
        ck_assert_ptr_null(strings.items[strings.count]);
    }
    ck_assert(strings_contain(&strings, "39") && !strings_contain(&strings, "40"));
}
END_TEST

static const struct {
    const char *text, *want; /* each word in brackets */
} lines[] = {
    { " \t", "" },
    { " a  b\tc\n", "[a][b][c]" },
    { "'a b'\"c d\"e ''", "[a bc de][]" },
    { "a\\ b \\'", "[a b][']" },
    { "'\\\"' \"\\\"\\n\\$\"", "[\\\"][\"\\n$]" },
    { "$HOME * ; #", "[$HOME][*][;][#]" },
    { "a\\", "[a\\]" },
    { "a 'b", NULL },
    { "\"a\\\"", NULL },
};

START_TEST(words_are_split_as_by_a_shell) {
    CLEANUP(strings_free) struct strings words = { 0 };
    int r = words_split(lines[_i].text, &words);
    ck_assert_int_eq(r, lines[_i].want ? 0 : -EINVAL);
    const char *joined = r < 0 ? NULL : "";
    for (size_t i = 0; i < words.count; i++)
        joined = textf("%s[%s]", joined, words.items[i]);
    ck_assert_pstr_eq(joined, lines[_i].want);
}
END_TEST

START_TEST(a_quoted_word_is_read_back) {
    CLEANUP(buffer_free) struct buffer quoted = { 0 };
    CLEANUP(strings_free) struct strings words = { 0 };
    words_add_quoted(&quoted, lines[_i].text);
    ck_assert_int_eq(words_split(quoted.data, &words), 0);
    ck_assert_uint_eq(words.count, 1);
    ck_assert_str_eq(words.items[0], lines[_i].text);
}
END_TEST

START_TEST(json_keeps_every_field_on_one_line) {
    CLEANUP(json_decrefp) json_t *object = json_object();
    json_put(object, "bytes", json_bytes("a\0\xff\n", 4));
    json_put(object, "null", json_text(NULL));
    json_put_text(object, "empty", "");
    json_put_integer(object, "big", INT64_MAX);
    CLEANUP(buffer_free) struct buffer line = { 0 };
    json_add_line(&line, object);
    ck_assert_str_eq(line.data,
                     "{\"bytes\":\"a" BAD BAD "\\n\",\"null\":null,\"big\":9223372036854775807}\n");
    ck_assert_ptr_null(json_get_text(object, "big"));
    ck_assert_int_eq(json_get_integer(object, "missing"), 0);
    ck_assert(!json_get_boolean(object, "big"));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("text");
    TCase *tcase = tcase_create("text");
    ADD_TABLE_TEST(tcase, bytes_are_made_safe, encodings);
    ADD_TABLE_TEST(tcase, integers_are_decimal_and_bounded, integers);
    ADD_TABLE_TEST(tcase, typos_find_the_nearest_word, typos);
    tcase_add_test(tcase, small_helpers);
    tcase_add_test(tcase, the_hash_is_fnv_1a);
    tcase_add_test(tcase, strings_always_end_in_null);
    ADD_TABLE_TEST(tcase, words_are_split_as_by_a_shell, lines);
    ADD_TABLE_TEST(tcase, a_quoted_word_is_read_back, lines);
    tcase_add_test(tcase, json_keeps_every_field_on_one_line);
    suite_add_tcase(suite, tcase);
    return suite;
}

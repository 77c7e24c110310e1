/* The saved form of a ping, and its text. */
#include "base/words.h"
#include "heartbeat/address.h"
#include "heartbeat/samples.h"

#include <errno.h>
#include <string.h>

/* As the first release saves it. Never edit this: ledgers hold such rows. */
static const char saved_row[] =
    "{\"event\":{\"time\":\"2027-01-02T02:30:01.500Z\",\"level\":\"error\",\"msg\":\"failure: exit "
    "code 3\",\"event\":\"run.finished\",\"job\":\"backup\",\"run_id\":\"" RUN_ID "\",\"result\":"
    "\"failure\",\"exit_code\":3,\"duration_ms\":1500},\"queued_us\":1798857001500000,\"tags\":["
    "57394,11104],\"monitor\":1,\"output\":\"disk full\",\"folded\":4,\"folded_bad\":1,"
    "\"retired\":false,\"open_run\":\"02000000-0000-4000-8000-000000000000\"}";

static struct strings words(const char *text) {
    struct strings list = { 0 };
    ck_assert_int_eq(words_split(text, &list), 0);
    return list;
}

START_TEST(reads_a_saved_row) {
    CLEANUP(json_decrefp) json_t *row = row_parse(saved_row);
    CLEANUP(strings_free) struct strings urls = words("https://b.test/2 https://a.test/1");
    ck_assert_int_eq(address_find(row, &urls), 0);
    struct message message = message_of_row(row);
    ck_assert_int_eq(message.kind, PING_FAILURE);
    ck_assert_int_eq(message.exit_status, 3);
    ck_assert_int_eq(message.duration_ms, 1500);
    ck_assert_str_eq(message.run_id, RUN_ID);
    ck_assert_int_eq(message.folded.open_run.bytes[0], 2);
    ck_assert_str_eq(keep(message_text(&message, 100)),
                     "failure: exit code 3; 4 earlier results folded in, 1 bad\ndisk full");
}
END_TEST

static const char *const non_rows[] = {
    "", "{", "[]", "{}", "{\"event\":3}", "{\"event\":{\"event\":\"run.finished\"}}"
};

START_TEST(refuses_what_is_no_row) {
    ck_assert_ptr_null(row_parse(non_rows[_i]));
}
END_TEST

START_TEST(an_unknown_result_is_a_failure) {
    CLEANUP(json_decrefp)
    json_t *row = row_parse(
        "{\"event\":{\"event\":\"run.lost\",\"msg\":\"\",\"result\":\"lost\"},\"new\":1}");
    ck_assert_int_eq(message_of_row(row).kind, PING_FAILURE);
}
END_TEST

static const struct {
    const char *before, *after;
    size_t place;
    int successor;
} successions[] = {
    { "a", "a", 0, 0 },         { "a", "x", 0, 0 },
    { "a", "", 0, -ENOENT },    { "a b", "b a", 0, 1 },
    { "a b", "b", 1, 0 },       { "a b", "b", 0, -ENOENT },
    { "a b", "b x", 0, 1 },     { "a", "x a", 0, 1 },
    { "a b", "x y", 1, 1 },     { "a b c", "x b", 2, -ENOENT },
    { "a b c", "b x y", 2, 2 }, { "a", "auto", 0, 0 },
};

START_TEST(follows_a_monitor_through_edits) {
    CLEANUP(strings_free) struct strings before = words(successions[_i].before);
    CLEANUP(strings_free) struct strings after = words(successions[_i].after);
    size_t place = successions[_i].place;
    CLEANUP(json_decrefp) json_t *address = address_new(&before, place, false);
    ck_assert_int_eq(address_find(address, &after), successions[_i].successor);
    CLEANUP(json_decrefp) json_t *retired = address_new(&before, place, true);
    ck_assert_int_eq(address_find(retired, &after), strings_contain(&after, before.items[place])
                                                        ? successions[_i].successor
                                                        : -ENOENT);
}
END_TEST

static const struct {
    const char *output;
    size_t size, limit;
    const char *kept;
} tails[] = {
    { "abc", 3, 10, "abc" },
    { "abcdef", 6, 2, "ef" },
    { "a\xc3\xa9z", 4, 2, "z" },
    { "a\xc3\xa9z", 4, 3, "\xc3\xa9z" },
    { "a\0z", 3, 10, "a\xef\xbf\xbdz" },
    { "\xff\xff\xff", 3, 4, "\xef\xbf\xbd" },
    { "abc", 3, 0, NULL },
    { "", 0, 10, NULL },
};

START_TEST(keeps_a_valid_tail) {
    CLEANUP(json_decrefp) json_t *row = sample_row(EXIT_3, 1);
    row_put_output(row, tails[_i].output, tails[_i].size, tails[_i].limit);
    ck_assert_pstr_eq(message_of_row(row).output, tails[_i].kept);
}
END_TEST

START_TEST(text_fits_any_limit) {
    CLEANUP(json_decrefp) json_t *row = sample_row(EXIT_3, 1);
    json_put_text(json_object_get(row, "event"), "msg", "failure: \xe2\x82\xac\xe2\x82\xac");
    json_put_text(row, "output", "\xf0\x9f\x92\xbe\xc3\xa9 end");
    struct message message = message_of_row(row);
    for (size_t limit = 0; limit < 40; limit++) {
        const char *text = keep(message_text(&message, limit));
        CLEANUP(json_decrefp) json_t *valid = json_string(text);
        ck_assert_ptr_nonnull(valid);
        ck_assert_uint_le(strlen(text), limit);
        ck_assert(limit < 9 || text_starts_with(text, "failure: "));
        ck_assert(limit < 19 || text_ends_with(text, "end"));
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("ping");
    TCase *tcase = tcase_create("ping");
    tcase_add_test(tcase, reads_a_saved_row);
    ADD_TABLE_TEST(tcase, refuses_what_is_no_row, non_rows);
    tcase_add_test(tcase, an_unknown_result_is_a_failure);
    ADD_TABLE_TEST(tcase, follows_a_monitor_through_edits, successions);
    ADD_TABLE_TEST(tcase, keeps_a_valid_tail, tails);
    tcase_add_test(tcase, text_fits_any_limit);
    suite_add_tcase(suite, tcase);
    return suite;
}

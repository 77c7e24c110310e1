/* Word splitting, and the two ways of making bytes safe to show. */
#include "fuzz/fuzz.h"

#include "base/json.h"
#include "base/words.h"

#include <errno.h>

static void require_round_trip(char *const *words, size_t count) {
    CLEANUP(buffer_free) struct buffer line = { 0 };
    buffer_add_text(&line, "");
    for (size_t i = 0; i < count; i++) {
        words_add_quoted(&line, words[i]);
        buffer_add_text(&line, " ");
    }
    CLEANUP(strings_free) struct strings again = { 0 };
    REQUIRE(words_split(line.data, &again) == 0 && again.count == count);
    for (size_t i = 0; i < count; i++)
        REQUIRE_SAME(again.items[i], words[i]);
}

/* jansson's own check of UTF-8 is the judge. */
static bool is_utf8(const char *bytes, size_t size) {
    CLEANUP(json_decrefp) json_t *string = json_stringn(bytes, size);
    return string;
}

static void check_showing(const char *text, size_t size) {
    CLEANUP(buffer_free) struct buffer clean = { 0 };
    CLEANUP(buffer_free) struct buffer escaped = { 0 };
    text_add_clean(&clean, text, size);
    text_add_escaped(&escaped, text, size);
    REQUIRE(is_utf8(clean.data, clean.size) && strlen(clean.data) == clean.size);
    if (is_utf8(text, size) && strlen(text) == size)
        REQUIRE_SAME(clean.data, text);
    REQUIRE(is_utf8(escaped.data, escaped.size) && !strstr(escaped.data, "\xc2\x9b"));
    for (size_t i = 0; i < escaped.size; i++)
        REQUIRE((unsigned char) escaped.data[i] >= ' ' || escaped.data[i] == '\t');
}

void fuzz_one(char *text, size_t size) {
    CLEANUP(strings_free) struct strings words = { 0 };
    int r = words_split(text, &words);
    REQUIRE(r == 0 || (r == -EINVAL && words.count == 0 && strpbrk(text, "'\"\\")));
    require_round_trip(words.items, words.count);
    require_round_trip(&text, 1);
    if (size > 0)
        check_showing(text, size);
}

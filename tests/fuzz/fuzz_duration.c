#include "fuzz/fuzz.h"

#include "base/duration.h"

#include <errno.h>

void fuzz_one(char *text, UNUSED size_t size) {
    int64_t span_us = -1, again_us;
    int r = duration_parse(text, &span_us);
    if (r < 0) {
        REQUIRE(span_us == -1 && (r == -EINVAL || r == -ERANGE));
        return;
    }
    REQUIRE(duration_parse(duration_format(span_us).text, &again_us) == 0 && again_us == span_us);
    REQUIRE(duration_format_roughly(span_us).text[0] != '\0');
    if (span_us == NEVER)
        return;
    REQUIRE(span_us >= 0 && span_us <= DAY_US * 366 * 100 && span_us % MILLISECOND_US == 0);
    if (strchr(text, '.')) /* fractions round */
        return;
    REQUIRE((span_us > 0) == (strpbrk(text, "123456789") != NULL));
    CLEANUP(freep) char *longer = xasprintf("1d %s", text);
    if (duration_parse(longer, &again_us) == 0)
        REQUIRE(again_us == span_us + DAY_US);
}

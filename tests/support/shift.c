#include "support/shift.h"

#include <inttypes.h>
#include <stdio.h>

static const char *link_of(const char *clock) {
    return scratch_path(textf("%s.shift", clock));
}

void shift_set(const char *clock, int64_t shift_us) {
    const char *fresh = scratch_path("fresh.link");
    ck_assert_int_eq(symlink(textf("%" PRId64, shift_us), fresh), 0);
    ck_assert_int_eq(rename(fresh, link_of(clock)), 0);
}

const char *shift_variables(const char *clock, int64_t shift_us) {
    if (!scratch_has("clock.so"))
        ASSERT_STATUS(shell("cc -shared -fPIC -pthread -o clock.so '%s/tests/support/shim/clock.c'",
                            SOURCE_ROOT),
                      0);
    shift_set(clock, shift_us);
    return textf("LD_PRELOAD=%s SHIFT_LINK=%s ASAN_OPTIONS=verify_asan_link_order=0",
                 scratch_path("clock.so"), link_of(clock));
}

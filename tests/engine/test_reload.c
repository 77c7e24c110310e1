/* A long reload holds up no job. */
#include "support/saboteur.h"

#include <sys/syscall.h>

/* The first entry that matches, of those from this place in the log on. */
static size_t place_of(const struct instance *daemon, size_t place, const char *pattern) {
    while (place < json_array_size(daemon->log) &&
           !object_matches(json_array_get(daemon->log, place), pattern))
        place++;
    return place;
}

/* Listing the folder hangs until the job is due. A load's warnings are logged when it has ended. */
START_TEST(a_job_that_comes_due_during_a_reload_starts_before_it_ends) {
    scratch_write("jobs.d/README", "This earns a warning.\n");
    scratch_write("jobs.d/a.ini", "[a]\nschedule = @every 1s\noverlap = allow\ncommand = true\n");
    for (int i = 0; i < 10; i++)
        scratch_write(textf("jobs.d/%d.ini", i), "[j%d]\nschedule = @manual\ncommand = true\n", i);
    struct instance *daemon = saboteur_start("daemon");
    SKIP_UNLESS(daemon, "seccomp notifications");
    saboteur_hold(SYS_getdents64);
    instance_signal(daemon, SIGHUP);
    WAIT_UNTIL(saboteur_is_holding());
    const int64_t due_us = clock_wall_us() + SECOND_US;
    WAIT_UNTIL(clock_wall_us() > due_us);
    const size_t held_at = instance_count(daemon, "event");
    const size_t loads = instance_count(daemon, "event=config.loaded");
    (void) saboteur_clear();

    instance_wait(daemon, loads + 1, "event=config.loaded");
    ck_assert_uint_lt(place_of(daemon, held_at, "event=run.started job=a"),
                      place_of(daemon, held_at, "event=config.warning"));
    instance_stop(daemon);
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = tcase_create("reload");
    tcase_add_test(tests, a_job_that_comes_due_during_a_reload_starts_before_it_ends);
    Suite *suite = suite_create("engine: reload");
    suite_add_tcase(suite, tests);
    return suite;
}

/* The manual's limits, on the real binary, with little memory and processor time. */
#include "support/cap.h"
#include "support/command.h"

#define JOB "printf '[a]\\nschedule = @manual\\n';"
#define WHOLE_JOB JOB "echo command = true;"

static const struct {
    const char *flag, *writer, *problem; /* the writer prints the file */
} excesses[] = {
    { "--crontab", "head -c 16777217 /dev/zero | tr '\\0' '\\n'", "larger than 16 MiB" },
    { "--crontab", "printf '@daily %016000000d'", "the line is longer than 128000 bytes" },
    { "--jobs", JOB "printf 'command = %016000000d'", "the line is longer than 128000 bytes" },
    { "--jobs", JOB "echo 'command = \\'; yes 'x\\' | head -n 2000000; echo x",
      "the line is longer than 128000 bytes" },
    { "--jobs", JOB "yes step = true | head -n 1001", "1000 steps at most" },
    { "--jobs", WHOLE_JOB "seq -f 'heartbeat = http://127.0.0.1/%g' 100000",
      "may have 16 at most" },
    { "--jobs", WHOLE_JOB "printf 'heartbeat = http://127.0.0.1/%04096d'", "4096 bytes" },
    { "--jobs", WHOLE_JOB "printf 'mail_to = %0901d'", "900 bytes" },
    { "--jobs", WHOLE_JOB "echo timeout = 36526d", "a hundred years" },
    { "--crontab", "seq -f 'V%g=1' 1001", "may have 1000 variables" },
    /* No two jobs can share their options. */
    { "--crontab",
      "printf 'V%d=%050d\\n' $(seq -f '%g 1' 1000); seq 20000 | sed 's/.*/V1=&\\n@daily x/'",
      "its jobs are larger than 100 MiB" },
    /* Below every limit, but one typo is met by each job. */
    { "--crontab", "echo CRON_TZ=Europe/Berlim; seq -f '@daily x %g' 100000",
      "did you mean Europe/Berlin?" },
    /* Faulty jobs count too, and are quicker to make. */
    { "--jobs many --jobs", "seq -f '[%.0f]' 1000000 > many;" JOB "echo command = true",
      "big: error: there are more than 1000000 jobs" },
};

START_TEST(a_file_past_a_limit_is_refused) {
    ASSERT_STATUS(shell("{ %s; } > big", excesses[_i].writer), 0);
    struct ran ran = shell_at_length(CAPPED(400) " check " PLACES " %s big", excesses[_i].flag);
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.out, excesses[_i].problem);
}
END_TEST

START_TEST(an_endless_crontab_is_refused) {
    struct ran ran = shell("yes '@daily x' | (" CAPPED(100) " import -)");
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.err, "larger than 16 MiB");
}
END_TEST

START_TEST(an_enormous_env_file_fails_the_run) {
    ASSERT_STATUS(shell("truncate -s 1T env; { %s echo env_file = $PWD/env; } > a", WHOLE_JOB), 0);
    struct ran ran = shell(CAPPED(64) " run a " PLACES " --jobs a");
    ck_assert_int_ne(ran.status, 0);
    ASSERT_CONTAINS(ran.err, "is larger than 1 MiB");
}
END_TEST

START_TEST(a_line_of_output_may_be_larger_than_memory) {
    ASSERT_STATUS(shell("{ %s echo 'command = head -c 100000000 /dev/zero'; } > a", JOB), 0);
    struct ran ran = shell("(" CAPPED(64) " run a " PLACES " --jobs a) | wc -c");
    ck_assert_str_eq(ran.out, "100000000\n");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("limits");
    TCase *tests = tcase_create("limits");
    ADD_TABLE_TEST(tests, a_file_past_a_limit_is_refused, excesses);
    tcase_add_test(tests, an_endless_crontab_is_refused);
    tcase_add_test(tests, an_enormous_env_file_fails_the_run);
    tcase_add_test(tests, a_line_of_output_may_be_larger_than_memory);
    suite_add_tcase(suite, tests);
    return suite;
}

/* Each job key that the scheduler reads, and each request, on the simulated clock. */
#include "scheduler/scenario.h"
#include "support/suite.h"

#define TEN .schedule = "@every 10s"

static const struct scenario scenarios[] = {
    { "overlap = skip makes one stretch, reported once",
      .jobs = { { TEN, .steps = "35s", .has_hooks = true } }, .script = "50 end",
      .story = "10 a@10; 20 a@20..20 overlap 1; 20 a@20 on_failure; 30 a@20..30 overlap +2; "
               "40 a@20..40 overlap +3; 45 a@10 success; 45 a@10 on_success; 50 a@50" },
    { "a run ends the stretch", .jobs = { { TEN, .steps = "15s" } }, .script = "40 end",
      .story = "10 a@10; 20 a@20..20 overlap 1; 25 a@10 success; 30 a@30; "
               "40 a@40..40 overlap 1" },
    { "a run that ends at the last moment is no overlap", .jobs = { { TEN, .steps = "9999ms" } },
      .script = "20 end", .story = "10 a@10; 19.999 a@10 success; 20 a@20" },
    { "overlap = queue lets one wait",
      .jobs = { { TEN, .steps = "25s", .overlap = OVERLAP_QUEUE } }, .script = "39 end",
      .story = "10 a@10; 30 a@30..30 overlap 1; 35 a@10 success; 35 a@20" },
    { "overlap = replace starts once the old run is gone",
      .jobs = { { TEN, .steps = "25s", .overlap = OVERLAP_REPLACE, .retries = 1 } },
      .script = "29 end", .story = "10 a@10; 21 a@10 killed; 21 a@20" },
    { "overlap = allow", .jobs = { { TEN, .steps = "15s", .overlap = OVERLAP_ALLOW } },
      .script = "29 end", .story = "10 a@10; 20 a@20; 25 a@10 success" },
    { "a lock is given in order of arrival",
      .jobs = { { .schedule = "@manual", .lock = "x", .steps = "5s" },
                { .schedule = "@manual", .lock = "x", .steps = "5s" },
                { .schedule = "@manual", .lock = "x", .steps = "5s" } },
      .script = "1 run a; 2 run c; 3 run b; 20 end",
      .story = "1 a@1 manual; 6 a@1 success; 6 c@2 manual; 11 c@2 success; 11 b@3 manual; "
               "16 b@3 success" },
    { "other locks are no hindrance",
      .jobs = { { .schedule = "@manual", .lock = "x" }, { .schedule = "@manual", .lock = "y" } },
      .script = "1 run a; 1.5 run b; 5 end",
      .story = "1 a@1 manual; 1.5 b@1 manual; 2 a@1 success; 2.5 b@1 success" },
    { "a lock is held over steps, but not over a retry's delay",
      .jobs = { { .schedule = "@manual", .lock = "x", .steps = "2s 2s:10", .retries = 1 },
                { .schedule = "@manual", .lock = "x" } },
      .script = "1 run a; 2 run b; 20 end",
      .story = "1 a@1 manual; 3 a@1 manual .2; 5 a@1 retrying; 5 b@2 manual; 6 b@2 success; "
               "15 a@1 manual #2 .2; 17 a@1 success" },
    { "max_running",
      .jobs = { { .schedule = "@manual", .steps = "5s" },
                { .schedule = "@manual", .steps = "5s" },
                { .schedule = "@manual", .steps = "5s" } },
      .max_running = 2, .script = "1 run a; 2 run b; 3 run c; 20 end",
      .story = "1 a@1 manual; 2 b@2 manual; 6 a@1 success; 6 c@3 manual; 7 b@2 success; "
               "11 c@3 success" },
    { "jitter is the same each time, and differs between jobs",
      .jobs = { { .schedule = "@every 1m", .jitter_us = 30 * SECOND_US },
                { .schedule = "@every 1m", .jitter_us = 30 * SECOND_US } },
      .script = "100 crash; 101 start; 155 end",
      .story = "12.829 a@0; 13.829 a@0 success; 20.514 b@0; 21.514 b@0 success; "
               "72.829 a@60; 73.829 a@60 success; 80.514 b@60; 81.514 b@60 success; "
               "132.829 a@120; 133.829 a@120 success; 140.514 b@120; 141.514 b@120 success" },
    { "timezone, over the start of summer time",
      .jobs = { { .schedule = "30 2 28,29 3 *", .zone = "Europe/Berlin" } },
      .script = "8000000 end",
      .story = "7174800 a@7174800; 7174801 a@7174800 success; 7259400 a@7259400; "
               "7259401 a@7259400 success" },
    { "run_at_start, but not on reload or upgrade",
      .jobs = { { .schedule = "@every 1m", .run_at_start = true } },
      .script = "5 reload; 6 upgrade; 7 crash; 8 start; 20 end",
      .story = "0 a@0 start; 1 a@0 success; 8 a@8 start; 9 a@8 success" },
    { "run_at_start comes after catch-up",
      .jobs = { { .schedule = "@every 1m", .run_at_start = true, .catch_up = CATCH_UP_LATEST } },
      .script = "5 crash; 80 start; 90 end",
      .story = "0 a@0 start; 1 a@0 success; 80 a@60 catch_up; 81 a@60 success; 81 a@80 start; "
               "82 a@80 success" },
    { "@reboot runs once a boot", .jobs = { { .schedule = "@reboot" } },
      .script = "5 crash; 6 start; 7 reload; 8 reboot; 9 start; 20 end",
      .story = "0 a@0 reboot; 1 a@0 success; 9 a@9 reboot; 10 a@9 success" },
    { "also on a full disk", .jobs = { { .schedule = "@reboot" } },
      .script = "5 reboot; 5 fill; 6 start; 8 crash; 9 start; 20 end",
      .story = "0 a@0 reboot; 1 a@0 success; 6 a@6 reboot; 7 a@6 success" },
    { "and not when it is added", .jobs = { { 0 } }, .edits = { { .schedule = "@reboot" } },
      .script = "5 edit a; 5 reload; 6 crash; 7 start; 20 end", .story = "" },
    { "a disabled job runs by hand alone",
      .jobs = { { TEN, .disabled = true, .run_at_start = true } }, .script = "15 run a; 30 end",
      .story = "15 a@15 manual; 16 a@15 success" },
    { "catch_up = latest, at its greatest age",
      .jobs = { { .schedule = "@every 1m",
                  .max_age_us = 20 * SECOND_US,
                  .catch_up = CATCH_UP_LATEST } },
      .script = "5 crash; 140 start; 150 end",
      .story = "140 a@60..60 downtime 1; 140 a@120 catch_up; 141 a@120 success" },
    { "and past it",
      .jobs = { { .schedule = "@every 1m",
                  .max_age_us = 20 * SECOND_US,
                  .catch_up = CATCH_UP_LATEST } },
      .script = "5 crash; 140.001 start; 150 end", .story = "140.001 a@60..120 downtime 2" },
    { "catch_up = all, with an age",
      .jobs = { { TEN, .max_age_us = 20 * SECOND_US, .catch_up = CATCH_UP_ALL } },
      .script = "5 crash; 45 start; 49 end",
      .story = "45 a@10..20 downtime 2; 45 a@30 catch_up; 46 a@30 success; 46 a@40 catch_up; "
               "47 a@40 success" },
    { "a slow job's overlap takes over from a short gap's line",
      .jobs = { { .schedule = "@every 8s", .steps = "1m" } }, .script = "7 freeze 10; 47 end",
      .story = "17 a@8; 46 a@16..16 overlap 1; 46 a@16..24 overlap +2; "
               "46 a@16..32 overlap +3; 46 a@16..40 overlap +4" },
    { "retry_delay doubles, and the hook waits for the last attempt",
      .jobs = { { .schedule = "@manual", .steps = "1s:1", .retries = 2, .has_hooks = true } },
      .script = "1 run a; 99 end",
      .story = "1 a@1 manual; 2 a@1 retrying; 12 a@1 manual #2; 13 a@1 retrying; "
               "33 a@1 manual #3; 34 a@1 failure; 34 a@1 on_failure" },
    { "up to an hour",
      .jobs = { { .schedule = "@manual",
                  .steps = "1s:110",
                  .retries = 5,
                  .retry_delay_us = 40 * MINUTE_US } },
      .script = "1 run a; 9999 end",
      .story = "1 a@1 manual; 2 a@1 retrying; 2402 a@1 manual #2; 2403 a@1 retrying; "
               "6003 a@1 manual #3; 6004 a@1 success" },
    { "whatever the clock does",
      .jobs = { { .schedule = "@manual", .steps = "1s:10", .retries = 1 } },
      .script = "1 run a; 5 step -100; 20 end",
      .story = "1 a@1 manual; 2 a@1 retrying; -88 a@1 manual #2; -87 a@1 success" },
    { "timeout is for all steps of each attempt",
      .jobs = { { .schedule = "@manual",
                  .steps = "3s 3s",
                  .timeout_us = 5 * SECOND_US,
                  .retries = 1 } },
      .script = "1 run a; 30 end",
      .story = "1 a@1 manual; 4 a@1 manual .2; 6 a@1 retrying; 16 a@1 manual #2 .2; "
               "19 a@1 success" },
    { "a timeout is no success, whatever the exit code",
      .jobs = { { .schedule = "@manual", .steps = "9s", .timeout_us = 5 * SECOND_US } },
      .script = "1 run a; 30 end", .story = "1 a@1 manual; 6 a@1 timeout" },
    { "success_codes",
      .jobs = { { .schedule = "@manual", .steps = "1s:3", .success_code = 3 },
                { .schedule = "@manual", .steps = "1s:4", .success_code = 3 } },
      .script = "1 run a; 3 run b; 9 end",
      .story = "1 a@1 manual; 2 a@1 success; 3 b@3 manual; 4 b@3 failure" },
    { "mail_on = failure",
      .jobs = { { .schedule = "@manual", .has_mail = true },
                { .schedule = "@manual", .has_mail = true, .steps = "1s:1" } },
      .script = "1 run a; 3 run b; 9 end",
      .story = "1 a@1 manual; 2 a@1 success; 3 b@3 manual; 4 b@3 failure; 4 b@3 mail" },
    { "mail_on = output",
      .jobs = { { .schedule = "@manual",
                  .has_mail = true,
                  .mail_on = MAIL_ON_OUTPUT,
                  .steps = "1s:1" },
                { .schedule = "@manual",
                  .has_mail = true,
                  .mail_on = MAIL_ON_OUTPUT,
                  .steps = "1s:2" } },
      .script = "1 run a; 3 run b; 9 end",
      .story = "1 a@1 manual; 2 a@1 failure; 3 b@3 manual; 4 b@3 failure; 4 b@3 mail" },
    { "mail_on = always",
      .jobs = { { .schedule = "@manual", .has_mail = true, .mail_on = MAIL_ON_ALWAYS } },
      .script = "1 run a; 9 end", .story = "1 a@1 manual; 2 a@1 success; 2 a@1 mail" },

    /* Requests. */
    { "run claims no occurrence, and follows overlap", .jobs = { { TEN } },
      .script = "5 run a; 10.5 run a; 12 run b; 15 end",
      .story = "5 a@5 manual; 6 a@5 success; 10 a@10; 10.5 EBUSY; 11 a@10 success; 12 ENOENT" },
    { "backfill takes only what is decided, in turn", .jobs = { { TEN } },
      .script = "5 crash; 25 start; 26 backfill a 10; 26 backfill a 20; 26.5 backfill a 30; "
                "29 end",
      .story = "25 a@10..20 downtime 2; 26 a@10 backfill; 26.5 ERANGE; 27 a@10 success; "
               "27 a@20 backfill; 28 a@20 success" },
    { "a pause lets a run go on, and can end by itself", .jobs = { { TEN, .steps = "5s" } },
      .script = "11 pause a 15; 35 end",
      .story = "10 a@10; 15 a@10 success; 30 a@30; 35 a@30 success" },
    { "kill ends the run and those that wait",
      .jobs = { { TEN, .steps = "25s", .overlap = OVERLAP_QUEUE } }, .script = "22 kill a; 29 end",
      .story = "10 a@10; 22 a@20 killed; 23 a@10 killed" },
    { "and cancels retries", .jobs = { { .schedule = "@manual", .steps = "1s:1", .retries = 3 } },
      .script = "1 run a; 5 kill a; 99 end",
      .story = "1 a@1 manual; 2 a@1 retrying; 5 a@1 killed" },
};

START_TEST(scenario) {
    scenario_check(&scenarios[_i]);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("policies");
    TCase *tcase = tcase_create("policies");
    ADD_TABLE_TEST(tcase, scenario, scenarios);
    suite_add_tcase(suite, tcase);
    return suite;
}

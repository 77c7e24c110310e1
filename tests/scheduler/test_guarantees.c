/* Each promise of hbcron-guarantees(7), on the simulated clock. */
#include "scheduler/scenario.h"
#include "support/suite.h"

#define TEN .schedule = "@every 10s"

static const struct scenario scenarios[] = {
    /* At most once. */
    { "a restart repeats nothing", .jobs = { { TEN, .catch_up = CATCH_UP_ALL } },
      .script = "12 crash; 13 start; 22 end",
      .story = "10 a@10; 11 a@10 success; 20 a@20; 21 a@20 success" },
    { "a run that is claimed early counts as begun", .jobs = { { TEN } },
      .script = "9.99 crash; 12 start; 15 end", .story = "12 a@10 interrupted" },
    { "no claim is more than 20 ms early", .jobs = { { TEN } },
      .script = "9.979 crash; 12 start; 15 end", .story = "12 a@10; 13 a@10 success" },
    { "a resumed claim does not start early", .jobs = { { TEN, .resumes = true } },
      .script = "9.99 crash; 9.995 start; 15 end",
      .story = "9.995 a@10 retrying; 10 a@10 #2; 11 a@10 success" },
    { "nor does a claim when the clock is set back", .jobs = { { TEN } },
      .script = "9.99 step -5; 17 end", .story = "10 a@10; 11 a@10 success" },
    { "it is at most a second late if the clock comes back", .jobs = { { TEN } },
      .script = "9.99 step -600; 11 step 600; 15 end", .story = "12 a@10; 13 a@10 success" },
    { "a run that has been due does not wait for the clock",
      .jobs = { { TEN, .lock = "x" }, { .schedule = "@manual", .lock = "x", .steps = "5s" } },
      .script = "8 run b; 11 step -600; 20 end",
      .story = "8 b@8 manual; -587 b@8 success; -587 a@10; -586 a@10 success" },
    { "a run counts for overlap while it waits for a retry",
      .jobs = { { TEN, .steps = "1s:10", .retries = 1 } }, .script = "25 end",
      .story = "10 a@10; 11 a@10 retrying; 20 a@20..20 overlap 1; 21 a@10 #2; 22 a@10 success" },
    { "or for a lock",
      .jobs = { { TEN, .lock = "x" }, { .schedule = "@manual", .lock = "x", .steps = "20s" } },
      .script = "5 run b; 29 end",
      .story = "5 b@5 manual; 20 a@20..20 overlap 1; 25 b@5 success; 25 a@10; 26 a@10 success" },
    { "or for max_running", .jobs = { { TEN }, { .schedule = "@manual", .steps = "20s" } },
      .max_running = 1, .script = "5 run b; 29 end",
      .story = "5 b@5 manual; 20 a@20..20 overlap 1; 25 b@5 success; 25 a@10; 26 a@10 success" },

    /* None vanishes. */
    { "downtime follows catch_up", .jobs = { { TEN } }, .script = "5 crash; 35 start; 41 end",
      .story = "35 a@10..30 downtime 3; 40 a@40; 41 a@40 success" },
    { "so does a frozen process", .jobs = { { TEN, .catch_up = CATCH_UP_LATEST } },
      .script = "5 freeze 30; 39 end",
      .story = "35 a@10..20 downtime 2; 35 a@30 catch_up; 36 a@30 success" },
    { "and a suspend or a forward step", .jobs = { { TEN, .catch_up = CATCH_UP_LATEST } },
      .script = "5 step 30; 9 end",
      .story = "35 a@10..20 downtime 2; 35 a@30 catch_up; 36 a@30 success" },
    { "all runs one at a time, and new ones line up behind",
      .jobs = { { TEN, .overlap = OVERLAP_ALLOW, .steps = "4s", .catch_up = CATCH_UP_ALL } },
      .script = "5 crash; 25 start; 44 end",
      .story = "25 a@10 catch_up; 29 a@10 success; 29 a@20 catch_up; 33 a@20 success; "
               "33 a@30; 37 a@30 success; 40 a@40; 44 a@40 success" },
    { "all keeps the newest 1,000", .jobs = { { TEN, .catch_up = CATCH_UP_ALL } },
      .script = "5 crash; 10035 start; 10035.5 end",
      .story = "10035 a@10..30 downtime 3; 10035 a@40 catch_up" },
    { "a line outlives a restart", .jobs = { { TEN, .catch_up = CATCH_UP_ALL } },
      .script = "5 crash; 35 start; 35.5 stop 5; 37 start; 39 end",
      .story = "35 a@10 catch_up; 36 a@10 success; 37 a@20 catch_up; 38 a@20 success; "
               "38 a@30 catch_up; 39 a@30 success" },
    { "10 s late is downtime", .jobs = { { .schedule = "@every 1m" } },
      .script = "5 crash; 70 start; 75 end", .story = "70 a@60..60 downtime 1" },
    { "less is not", .jobs = { { .schedule = "@every 1m" } },
      .script = "5 crash; 69.999 start; 75 end", .story = "69.999 a@60; 70.999 a@60 success" },
    { "after a short gap all run, in turn",
      .jobs = { { .schedule = "@every 2s", .steps = "500ms" } }, .script = "1 freeze 5.25; 7.9 end",
      .story = "6.25 a@2; 6.75 a@2 success; 6.75 a@4; 7.25 a@4 success; 7.25 a@6; "
               "7.75 a@6 success" },
    { "the time for which a job is faulty is downtime",
      .jobs = { { TEN, .catch_up = CATCH_UP_LATEST } },
      .script = "5 crash; 5 spoil a; 6 start; 35 revert a; 35 reload; 39 end",
      .story = "35 a@10..20 downtime 2; 35 a@30 catch_up; 36 a@30 success" },

    /* Runs that are cut short. */
    { "a survivor is stopped, and costs no occurrence its run",
      .jobs = { { .schedule = "@every 1m", .steps = "5m", .catch_up = CATCH_UP_LATEST } },
      .script = "70 crash; 135 start; 140 end",
      .story = "60 a@60; 136 a@60 interrupted; 136 a@120 catch_up" },
    { "it keeps its lock until it is gone",
      .jobs = { { .schedule = "@manual", .steps = "5m", .lock = "x" },
                { .schedule = "@manual", .lock = "x" } },
      .script = "1 run a; 2 run b; 3 crash; 4 start; 9 end",
      .story = "1 a@1 manual; 5 a@1 interrupted; 5 b@2 manual; 6 b@2 success" },
    { "resume goes on from the step at hand",
      .jobs = { { .schedule = "@every 1m", .steps = "1s 5s 1s", .resumes = true } },
      .script = "63 crash; 64 start; 75 end",
      .story = "60 a@60; 61 a@60 .2; 65 a@60 retrying; 65 a@60 #2 .2; 70 a@60 #2 .3; "
               "71 a@60 success" },
    { "also after a shutdown",
      .jobs = { { .schedule = "@every 1m", .steps = "1s 5s", .resumes = true } },
      .script = "62 stop 1; 70 start; 80 end",
      .story = "60 a@60; 61 a@60 .2; 64 a@60 retrying; 70 a@60 #2 .2; 75 a@60 success" },
    { "three times at most",
      .jobs = { { .schedule = "@every 1m", .steps = "30s", .resumes = true } },
      .script = "61 reboot; 62 start; 63 reboot; 64 start; 65 reboot; 66 start; 67 reboot; "
                "68 start; 99 end",
      .story = "60 a@60; 62 a@60 retrying; 62 a@60 #2; 64 a@60 retrying; 64 a@60 #3; "
               "66 a@60 retrying; 66 a@60 #4; 68 a@60 interrupted" },
    { "but not into other steps",
      .jobs = { { .schedule = "@every 1m", .steps = "1s 5s", .resumes = true } },
      .edits = { { .schedule = "@every 1m", .steps = "1s 1s 1s", .resumes = true } },
      .script = "62 reboot; 62 edit a; 63 start; 70 end",
      .story = "60 a@60; 61 a@60 .2; 63 a@60 interrupted" },
    { "nor after a kill", .jobs = { { .schedule = "@every 1m", .steps = "30s", .resumes = true } },
      .script = "61 kill a; 61.5 reboot; 63 start; 70 end", .story = "60 a@60; 63 a@60 killed" },
    { "a removed job's run is reported too", .jobs = { { TEN, .steps = "5s" } }, .edits = { { 0 } },
      .script = "11 reboot; 11 edit a; 12 start; 30 end", .story = "10 a@10; 12 a@10 interrupted" },
    { "a retry begins at the step that failed",
      .jobs = { { .schedule = "@every 1m", .steps = "1s 1s:10", .retries = 1 } },
      .script = "80 end",
      .story = "60 a@60; 61 a@60 .2; 62 a@60 retrying; 72 a@60 #2 .2; 73 a@60 success" },
    { "a run that waits for a retry outlives a restart",
      .jobs = { { .schedule = "@every 1m", .steps = "1s:10", .retries = 1 } },
      .script = "63 crash; 65 start; 80 end",
      .story = "60 a@60; 61 a@60 retrying; 71 a@60 #2; 72 a@60 success" },
    { "so does one that waits its turn",
      .jobs = { { TEN, .steps = "15s", .overlap = OVERLAP_QUEUE } },
      .script = "21 reboot; 22 start; 29 end", .story = "10 a@10; 22 a@10 interrupted; 22 a@20" },
    { "a shutdown lets a run finish its steps, and starts no other",
      .jobs = { { TEN, .steps = "8s 8s" } }, .script = "11 stop 60; 50 end",
      .story = "10 a@10; 18 a@10 .2; 26 a@10 success" },
    { "it gives an early claim back", .jobs = { { TEN } },
      .script = "9.99 stop 60; 15 start; 19 end", .story = "15 a@10; 16 a@10 success" },
    { "a run that it stops is no success", .jobs = { { TEN, .steps = "8s" } },
      .script = "11 stop 2; 50 end", .story = "10 a@10; 14 a@10 interrupted" },
    { "an upgrade disturbs nothing", .jobs = { { TEN, .steps = "2s 2s" } },
      .script = "9.99 upgrade; 11 upgrade; 19 end",
      .story = "10 a@10; 12 a@10 .2; 14 a@10 success" },

    /* Nothing is invented. */
    { "a new job starts from now", .jobs = { { 0 } },
      .edits = { { TEN, .catch_up = CATCH_UP_ALL } }, .script = "35 edit a; 35 reload; 41 end",
      .story = "40 a@40; 41 a@40 success" },
    { "so does an edited schedule",
      .jobs = { { .schedule = "@every 1m", .catch_up = CATCH_UP_ALL } },
      .edits = { { TEN, .catch_up = CATCH_UP_ALL } }, .script = "35 edit a; 35 reload; 41 end",
      .story = "40 a@40; 41 a@40 success" },
    { "also if the daemon was down",
      .jobs = { { .schedule = "@every 1m", .catch_up = CATCH_UP_ALL } },
      .edits = { { TEN, .catch_up = CATCH_UP_ALL } },
      .script = "5 crash; 6 edit a; 35 start; 41 end", .story = "40 a@40; 41 a@40 success" },
    { "and a job that is enabled again", .jobs = { { TEN, .catch_up = CATCH_UP_ALL } },
      .edits = { { TEN, .disabled = true } },
      .script = "5 edit a; 5 reload; 35 revert a; 35 reload; 41 end",
      .story = "40 a@40; 41 a@40 success" },
    { "or put back", .jobs = { { TEN, .catch_up = CATCH_UP_ALL } }, .edits = { { 0 } },
      .script = "5 crash; 5 edit a; 6 start; 35 revert a; 35 reload; 41 end",
      .story = "40 a@40; 41 a@40 success" },
    { "or resumed, over a restart", .jobs = { { TEN, .catch_up = CATCH_UP_ALL } },
      .script = "5 pause a; 6 crash; 25 start; 35 resume a; 41 end",
      .story = "40 a@40; 41 a@40 success" },
    { "a pause can end in downtime", .jobs = { { TEN } },
      .script = "5 pause a 20; 6 crash; 45 start; 49 end", .story = "45 a@30..40 downtime 2" },
    { "a resume during a shutdown counts from then",
      .jobs = { { TEN }, { .schedule = "@manual", .steps = "5s" } },
      .script = "1 pause a; 2 run b; 3 stop 60; 4 resume a; 25 start; 29 end",
      .story = "2 b@2 manual; 7 b@2 success; 25 a@10..20 downtime 2" },
    { "a reload loses nothing and adds nothing", .jobs = { { TEN } },
      .script = "9.99 reload; 10 reload; 19.9 reload; 21 end",
      .story = "10 a@10; 11 a@10 success; 20 a@20; 21 a@20 success" },
    { "a run finishes as it was defined, and still overlaps", .jobs = { { TEN, .steps = "6s 6s" } },
      .edits = { { TEN } }, .script = "11 edit a; 11 reload; 31 end",
      .story = "10 a@10; 16 a@10 .2; 20 a@20..20 overlap 1; 22 a@10 success; 30 a@30; "
               "31 a@30 success" },

    /* The clock goes back. */
    { "by three hours, nothing repeats", .jobs = { { .schedule = "@hourly" } },
      .script = "3700 step -10800; 18001 end",
      .story = "3600 a@3600; 3601 a@3600 success; 7200 a@7200; 7201 a@7200 success" },
    { "by more, cursors follow", .jobs = { { .schedule = "@hourly" } },
      .script = "3700 step -10860; 7261 end",
      .story = "3600 a@3600; 3601 a@3600 success; -7160 notice; -3600 a@-3600; "
               "-3599 a@-3600 success" },
    { "also while the daemon is down", .jobs = { { .schedule = "@hourly" } },
      .script = "3700 crash; 3700 step -14400; 3700 start; 7201 end",
      .story = "3600 a@3600; 3601 a@3600 success; -10700 notice; -7200 a@-7200; "
               "-7199 a@-7200 success" },
    { "before the build date, nothing is scheduled and no cursor moves", .jobs = { { TEN } },
      .script = "5 step -1000000000; 20 crash; 21 start; 35 step 1000000000; 39 end",
      .story = "-999999995 notice; -999999979 notice; 35 a@10..30 downtime 3" },

    /* A full disk. */
    { "runs go on, and are recorded later", .jobs = { { TEN, .catch_up = CATCH_UP_ALL } },
      .script = "5 fill; 15 clean; 25 crash; 26 start; 29 end",
      .story = "10 a@10; 11 a@10 success; 20 a@20; 21 a@20 success" },
    { "a restart catches up nothing before the mark", .jobs = { { TEN, .catch_up = CATCH_UP_ALL } },
      .script = "5 fill; 25 crash; 45 start; 47 end",
      .story = "10 a@10; 11 a@10 success; 20 a@20; 21 a@20 success; 45 a@10..20 unrecorded 2; "
               "45 a@30 catch_up; 46 a@30 success; 46 a@40 catch_up; 47 a@40 success" },
    { "the mark covers a claim made early", .jobs = { { TEN, .catch_up = CATCH_UP_ALL } },
      .script = "5 fill; 10 crash; 10 start; 15 end",
      .story = "10 a@10; 10 a@10..10 unrecorded 1" },
    { "and what followed a pause", .jobs = { { TEN, .catch_up = CATCH_UP_ALL } },
      .script = "1 pause a 14; 5 fill; 25 crash; 26 start; 29 end",
      .story = "20 a@20; 21 a@20 success; 26 a@20..20 unrecorded 1" },
    { "and a job that the ledger never knew", .jobs = { { 0 } }, .edits = { { TEN } },
      .script = "5 fill; 5 edit a; 5 reload; 12 crash; 12 step -5; 12 start; 19 end",
      .story = "10 a@10; 11 a@10 success" },
    { "a run that may have ended has no second hook", .jobs = { { TEN, .has_hooks = true } },
      .script = "10.5 fill; 15 crash; 16 start; 19 end",
      .story = "10 a@10; 11 a@10 success; 11 a@10 on_success; 16 a@10 interrupted" },
    { "one that may have started does not start again, over two restarts",
      .jobs = { { .schedule = "@manual", .lock = "x", .steps = "30s" },
                { .schedule = "@manual", .lock = "x" } },
      .script = "1 run b; 1.5 run a; 1.7 fill; 3 crash; 4 clean; 4 start; 4.5 crash; "
                "4.6 start; 50 end",
      .story = "1 b@1 manual; 2 b@1 success; 2 a@1 manual; 4 b@1 interrupted; "
               "5 a@1 interrupted" },
};

START_TEST(scenario) {
    scenario_check(&scenarios[_i]);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("guarantees");
    TCase *tcase = tcase_create("guarantees");
    ADD_TABLE_TEST(tcase, scenario, scenarios);
    suite_add_tcase(suite, tcase);
    return suite;
}

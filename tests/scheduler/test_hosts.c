/* Jobs that hosts share, on the simulated clock. Where nothing else decides, A's claim comes first.
 */
#include "scheduler/scenario.h"
#include "support/suite.h"

#define TEN .schedule = "@every 10s", .shared = true
#define MINUTE .schedule = "@every 1m", .shared = true
#define MANUAL .schedule = "@manual", .shared = true
#define JITTER .jitter_us = (30 * SECOND_US)

static const struct scenario scenarios[] = {
    { "one host runs each occurrence, and another goes on without it", .hosts = 2,
      .jobs = { { TEN } }, .script = "15 A crash; 25 end",
      .story = "10 A a@10; 11 A a@10 success; 20 B a@20; 21 B a@20 success" },
    { "overlap = skip makes one stretch for all hosts", .hosts = 3,
      .jobs = { { TEN, .steps = "35s" } }, .script = "49 end",
      .story = "10 A a@10; 20 A a@20..20 overlap 1; 45 A a@10 success" },
    { "overlap = replace stops a run on another host", .hosts = 2,
      .jobs = { { MANUAL, .steps = "1m", .overlap = OVERLAP_REPLACE } },
      .script = "1 A run a; 5.5 B run a; 20 end",
      .story = "1 A a@1 manual; 7 A a@1 killed; 7 B a@5 manual" },
    { "a lock holds across hosts", .hosts = 2,
      .jobs = { { MANUAL, .steps = "5s", .lock = "x" }, { MANUAL, .lock = "x" } },
      .script = "1 A run a; 2.1 B run b; 20 end",
      .story = "1 A a@1 manual; 6 A a@1 success; 6.1 B b@2 manual; 7.1 B b@2 success" },
    { "a host that misses the reply learns that it won", .hosts = 2, .jobs = { { MINUTE } },
      .script = "59.5 A deafen; 61 A mend; 90 end", .story = "67.53 A a@60; 68.53 A a@60 success" },
    { "a host that is cut off stops its run before another resumes it", .hosts = 2,
      .jobs = { { MANUAL, .steps = "1s 50s", .resumes = true } },
      .script = "1 A run a; 5 A cut; 60 A mend; 99 end",
      .story = "1 A a@1 manual; 2 A a@1 manual .2; 36 B a@1 retrying; 36 B a@1 manual #2 .2; 86 B "
               "a@1 success" },
    { "the result of a frozen host is not reported", .hosts = 2,
      .jobs = { { MANUAL, .steps = "9s", .has_hooks = true } },
      .script = "1 A run a; 5 A freeze 60; 99 end",
      .story = "1 A a@1 manual; 36 B a@1 interrupted; 36 B a@1 on_failure" },
    { "without the database, host jobs go on and cluster jobs follow catch_up", .hosts = 2,
      .jobs = { { TEN, .catch_up = CATCH_UP_LATEST }, { .schedule = "@every 20s" } },
      .script = "1 B crash; 5 A cut; 35 A mend; 49 end",
      .story = "20 A b@20; 21 A b@20 success; 36.75 A a@10..20 cluster 2; 36.75 A a@30 catch_up; "
               "37.75 A a@30 success; 40 A b@40; 40 A a@40; 41 A b@40 success; 41 A a@40 success" },
    { "a run that ended while the database was away costs no catch-up its run", .hosts = 2,
      .jobs = { { MINUTE, .steps = "3s", .catch_up = CATCH_UP_LATEST } },
      .script = "61 A cut; 61 B cut; 215 B mend; 221 A mend; 235 end",
      .story = "60 A a@60; 220.15 B a@120..120 cluster 1; 228.15 B a@60 interrupted; 228.15 B "
               "a@180 catch_up; 231.15 B a@180 success" },
    { "nor, after a short outage, the occurrence that came due in it", .hosts = 2,
      .jobs = { { TEN, .steps = "7s" } },
      .script = "15 B cut; 16 A cut; 21 B mend; 23 A mend; 29 end",
      .story = "10 A a@10; 24.55 A a@10 success; 24.55 A a@20" },
    { "nor does one that died with all the hosts", .hosts = 2,
      .jobs = { { MINUTE, .steps = "3s", .catch_up = CATCH_UP_LATEST } },
      .script = "61 A crash; 61 B crash; 215 B start; 235 end",
      .story = "60 A a@60; 215 B a@120..120 downtime 1; 223 B a@60 interrupted; 223 B a@180 "
               "catch_up; 226 B a@180 success" },
    { "but one that really goes on is an overlap, half a minute later", .hosts = 2,
      .jobs = { { MINUTE, .steps = "5m", .catch_up = CATCH_UP_LATEST } },
      .script = "61 B crash; 62 A stop 600; 135 B start; 175 end",
      .story = "60 A a@60; 165 B a@120..120 overlap 1" },
    { "what had lined up when the lease ran out follows catch_up with the rest", .hosts = 2,
      .jobs = { { .schedule = "@every 4s",
                  .shared = true,
                  .steps = "1m",
                  .catch_up = CATCH_UP_LATEST } },
      .script = "1 B crash; 4.5 A cut; 27 A mend; 31 end",
      .story = "4 A a@4; 27.85 A a@4 interrupted; 27.85 A a@8..20 cluster 4; 27.85 A a@24 "
               "catch_up; 28 A a@28..28 overlap 1" },
    { "so does what comes due while a dead run is waited for", .hosts = 2,
      .jobs = { { .schedule = "@every 4s", .shared = true } },
      .script = "4.5 A crash; 4.5 B crash; 8.5 B start; 39 end",
      .story = "4 A a@4; 18 B a@8..16 downtime 3; 20 B a@20..20 overlap 1; 34.5 B a@4 interrupted; "
               "36 B a@36; 37 B a@36 success" },
    { "a job that is edited with a claim out starts from the edit", .hosts = 2,
      .jobs = { { MINUTE, .catch_up = CATCH_UP_ALL } },
      .edits = { { TEN, .catch_up = CATCH_UP_ALL } },
      .script = "1 B crash; 59.5 A cut; 65 A edit a; 65 A reload; 83 A mend; 99 end",
      .story = "90.73 A a@70 catch_up; 91.73 A a@70 success; 91.73 A a@80 catch_up; 92.73 A a@80 "
               "success; 92.73 A a@90 catch_up; 93.73 A a@90 success" },
    { "or with a join out", .hosts = 2, .jobs = { { MINUTE, .catch_up = CATCH_UP_ALL } },
      .edits = { { TEN, .catch_up = CATCH_UP_ALL } },
      .script =
          "1 B crash; 2 A crash; 2 A cut; 3 A start; 5 A edit a; 5 A reload; 22 A mend; 29.9 end",
      .story = "25.85 A a@10 catch_up; 26.85 A a@10 success; 26.85 A a@20 catch_up; 27.85 A a@20 "
               "success" },
    { "a pause is the cluster's", .hosts = 2, .jobs = { { TEN } },
      .script = "5 B pause a; 25 A resume a; 35 end", .story = "30 A a@30; 31 A a@30 success" },
    { "it costs nothing that jitter makes due after it", .hosts = 2, .jobs = { { MINUTE, JITTER } },
      .script = "0.1 B pause a; 60.1 A resume a; 99 end",
      .story = "70.924 A a@60; 71.924 A a@60 success" },
    { "a waiting run that was taken over outlives an upgrade", .hosts = 2,
      .jobs = { { MANUAL, .steps = "1s:10", .retries = 1 } },
      .script = "1 A run a; 3 A stop 1; 9.5 B upgrade; 30 end",
      .story = "1 A a@1 manual; 2 A a@1 retrying; 12 B a@1 manual #2; 13 B a@1 success" },
    { "a clock that steps ahead starts nothing early, and does not spin", .hosts = 2,
      .jobs = { { TEN } }, .script = "1 B crash; 2.5 A step 8; 15 end",
      .story = "10 A a@10; 11 A a@10 success" },
    { "a claim that was refused as early hides nothing from a new schedule", .hosts = 2,
      .jobs = { { MINUTE } }, .edits = { { TEN } },
      .script = "1 B crash; 2.5 A step 58; 5 A step -58; 6 A edit a; 6 A reload; 15 end",
      .story = "10 A a@10; 11 A a@10 success" },
    { "a run between steps holds no seat once the lease is gone", .hosts = 2, .max_running = 1,
      .jobs = { { MANUAL, .steps = "2s 2s" }, { .schedule = "@manual" } },
      .script = "1 A run a; 2.5 A cut; 5 A run b; 29 end",
      .story = "1 A a@1 manual; 22 A b@5 manual; 23 A b@5 success" },
    { "nor does one that is asked for then", .hosts = 2, .max_running = 1,
      .jobs = { { MANUAL }, { .schedule = "@manual" } },
      .script = "1 A cut; 25 A run a; 25 A run b; 40 end",
      .story = "25 A b@25 manual; 26 A b@25 success" },
    { "the mark of a full disk costs a cluster job nothing", .hosts = 2,
      .jobs = { { TEN, .catch_up = CATCH_UP_ALL }, { .schedule = "@manual" } },
      .script = "1 B crash; 5 A cut; 5 A fill; 21 A run b; 23 A crash; 24 A clean; 24 A mend; 25 A "
                "start; 29 end",
      .story = "21 A b@21 manual; 22 A b@21 success; 25 A a@10 catch_up; 26 A a@10 success; 26 A "
               "a@20 catch_up; 27 A a@20 success" },
    { "a stored run that another host has finished is no overlap", .hosts = 2,
      .jobs = { { MINUTE, .steps = "1s:10", .retries = 1, .catch_up = CATCH_UP_LATEST } },
      .script = "62 A crash; 110 B crash; 125 A start; 125.5 end",
      .story = "60 A a@60; 61 A a@60 retrying; 93 B a@60 #2; 94 B a@60 success; 125 A a@120" },
    { "a retry that is taken over does not wait for a clock that was ahead", .hosts = 2,
      .jobs = { { MANUAL, .steps = "1s:10", .retries = 1 } },
      .script = "0.5 A step 3600; 2 A run a; 5 A crash; 99 end",
      .story =
          "2 A a@3602 manual; 3 A a@3602 retrying; 46 B a@3602 manual #2; 47 B a@3602 success" },
    { "a job that one host drops still owes what passes while the other is down", .hosts = 2,
      .jobs = { { TEN, .catch_up = CATCH_UP_LATEST } },
      .script = "5 B crash; 5 A cut; 6 A edit a; 6 A reload; 40 A mend; 55 B start; 59 end",
      .story = "55 B a@10..40 downtime 4; 55 B a@50 catch_up; 56 B a@50 success" },
    { "a job that was gone over a restart comes back from now", .hosts = 2,
      .jobs = { { TEN, .catch_up = CATCH_UP_ALL } },
      .script = "1 B crash; 2 A crash; 2 A edit a; 33 A start; 65 A revert a; 65 A reload; 75 end",
      .story = "70 A a@70; 71 A a@70 success" },
    { "so does one that was disabled", .hosts = 2, .jobs = { { TEN, .catch_up = CATCH_UP_ALL } },
      .edits = { { TEN, .disabled = true } },
      .script = "1 B crash; 2 A crash; 2 A edit a; 33 A start; 65 A revert a; 65 A reload; 75 end",
      .story = "70 A a@70; 71 A a@70 success" },
    { "and one that an empty database hears of", .hosts = 2,
      .jobs = { { TEN, .catch_up = CATCH_UP_ALL } },
      .script = "1 B crash; 15 A crash; 16 wipe; 35 A start; 35 B start; 45 end",
      .story = "10 A a@10; 11 A a@10 success; 40 A a@40; 41 A a@40 success" },
    { "a job that changes its scope neither loses nor repeats an occurrence", .hosts = 2,
      .jobs = { { .schedule = "@every 10s" } }, .edits = { { TEN } },
      .script = "1 B crash; 15 A edit a; 15 A reload; 25 A revert a; 25 A reload; 35 end",
      .story = "10 A a@10; 11 A a@10 success; 20 A a@20; 21 A a@20 success; 30 A a@30; 31 A a@30 "
               "success" },
    { "nor over a restart, when it leaves the cluster", .hosts = 2, .jobs = { { MINUTE } },
      .edits = { { .schedule = "@every 1m", JITTER } },
      .script = "1 B crash; 62 A crash; 62 A edit a; 63 A start; 99 end",
      .story = "60 A a@60; 61 A a@60 success" },
    { "or enters it", .hosts = 2, .jobs = { { .schedule = "@every 1m" } },
      .edits = { { MINUTE, JITTER } },
      .script = "1 B crash; 61.5 A crash; 61.5 A edit a; 61.6 A start; 99 end",
      .story = "60 A a@60; 61 A a@60 success" },
};

START_TEST(scenario) {
    scenario_check(&scenarios[_i]);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("hosts");
    TCase *tcase = tcase_create("hosts");
    ADD_TABLE_TEST(tcase, scenario, scenarios);
    suite_add_tcase(suite, tcase);
    return suite;
}

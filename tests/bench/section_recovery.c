/* Starts that have something to make up for. Each yields its time. */
#include "bench/burst.h"
#include "bench/ledger.h"
#include "bench/monitor.h"
#include "bench/stamps.h"

#include <signal.h>

#define POLL_US (10 * MILLISECOND_US)

static double after_a_year(void) {
    struct workload workload = { .due_count = BURST_JOBS,
                                 .no_shell = true,
                                 .may_never_rest = true };
    hbcron_forget_state();
    struct runner runner = runner_start(HBCRON, &workload);
    AWAIT(stamps_count() > 0, POLL_US);
    runner_stop(&runner);
    size_t missed_before = ledger_count(RESULT_MISSED);
    ledger_age(365 * DAY_US / SECOND_US);
    stamps_clear();

    int64_t start_us = clock_wall_us();
    runner = runner_launch(HBCRON, &workload);
    AWAIT(stamps_starts(BURST_JOBS, start_us).lost == 0, 5 * POLL_US);
    runner_stop(&runner);
    if (ledger_count(RESULT_MISSED) < missed_before + BURST_JOBS)
        errx(EXIT_FAILURE, "the downtime was not recorded for every job");
    return stamps_starts(BURST_JOBS, start_us).last_ms;
}

static double after_a_crash(void) {
    struct buffer jobs = { 0 };
    for (size_t i = 0; i < BURST_JOBS; i++)
        buffer_printf(&jobs,
                      "[long-%zu]\nschedule = @manual\nrun_at_start = yes\n"
                      "command = %s; exec sleep 60\n",
                      i, stamp_command(i));
    struct workload workload = { .more_jobs = jobs.data };
    hbcron_forget_state();
    struct runner runner = runner_start(HBCRON, &workload);
    AWAIT(stamps_count() == BURST_JOBS, POLL_US);
    (void) finish(runner.pid, SIGKILL);
    /* The same jobs, but none of them starts again. */
    run_line("sed -i /run_at_start/d etc/jobs.d/more.ini");

    int64_t start_us = clock_steady_us();
    runner = runner_launch(HBCRON, &workload);
    AWAIT(ledger_count(RESULT_INTERRUPTED) == BURST_JOBS, POLL_US);
    double ms = ms_since(start_us);
    runner_stop(&runner);
    return ms;
}

static double after_an_outage(const char *url) {
    struct workload workload = { .due_count = BURST_JOBS, .keys = monitor_key(url) };
    monitor_set_down(true);
    struct runner runner = burst_begin(HBCRON, &workload);
    AWAIT(ledger_count(RESULT_SUCCESS) == BURST_JOBS, POLL_US);
    (void) finish(runner.pid, SIGKILL);
    monitor_forget();
    monitor_set_down(false);

    int64_t start_us = clock_steady_us();
    runner = runner_launch(HBCRON, &workload);
    AWAIT(monitor_successes() >= BURST_JOBS, MILLISECOND_US);
    double ms = ms_since(start_us);
    runner_stop(&runner);
    return ms;
}

void section_recovery(void) {
    const char *url = monitor_start(false, false);
    struct samples year = { 0 }, crash = { 0 }, outage = { 0 };
    for (int round = 0; round < bench.fewer_rounds; round++) {
        samples_add(&year, after_a_year());
        samples_add(&crash, after_a_crash());
        samples_add(&outage, after_an_outage(url));
    }
    report_figure("A year down: 1,000 per-second jobs run again", samples_median(&year), "ms");
    report_figure("SIGKILL: 1,000 survivors stopped and recorded", samples_median(&crash), "ms");
    report_figure("An outbox of 1,000 runs drained", samples_median(&outage), "ms");
    target_under("A start after a year of downtime", samples_median(&year), 1000, "ms");
}

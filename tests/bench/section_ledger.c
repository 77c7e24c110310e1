/* A ledger of a million runs, and one that is pruned as it is written. */
#include "bench/ledger.h"
#include "bench/report.h"
#include "bench/runner.h"

enum {
    KEPT_RUNS = 1000, /* the default */
};

static void time_query(const char *label, const char *arguments, bool has_target) {
    double ms = hbcron_time(arguments);
    report_figure(label, ms, "ms");
    if (has_target)
        target_under(label, ms, 30, "ms");
}

static void query_a_million(void) {
    struct workload workload = { .idle_count = 1000000 / KEPT_RUNS };
    ledger_fill(workload.idle_count, 0, KEPT_RUNS);
    report_figure("Size with a million runs", ledger_size_mib(), "MiB");
    struct runner runner = runner_start(HBCRON, &workload);
    report_figure("Start-up on it", runner.start_ms, "ms");

    struct short_text job = idle_job_name(workload.idle_count / 2);
    time_query("`history -n 20`", "history -n 20", true);
    time_query("`history JOB -n 20`", xasprintf("history %s -n 20", job.text), true);
    time_query("`history --failed -n 20`", "history --failed -n 20", true);
    time_query("`logs JOB`", xasprintf("logs %s", job.text), true);
    time_query("`logs RUN`", xasprintf("logs %s", ledger_newest_run_id().text), true);
    time_query("`status`", "status", false);
    runner_stop(&runner);
}

static void watch_growth(void) {
    double sizes[4];
    for (int lap = 0; lap < (int) COUNT_OF(sizes); lap++) {
        ledger_fill(50, lap * KEPT_RUNS, (lap + 1) * KEPT_RUNS);
        sizes[lap] = ledger_size_mib();
        report_figure(xasprintf("Size, 50 jobs after %d,000 runs each", lap + 1), sizes[lap],
                      "MiB");
    }
    target_at_most("Size after 4,000 runs, to that after 2,000", sizes[3] / sizes[1], 1.05, TIMES);
}

void section_ledger(void) {
    query_a_million();
    hbcron_forget_state();
    watch_growth();
}

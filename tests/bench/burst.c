#include "bench/burst.h"

#include "bench/ledger.h"
#include "bench/monitor.h"
#include "bench/stamps.h"

#include <math.h>

#define SETTLE_US (200 * MILLISECOND_US)
#define OUTCOMES_US (30 * SECOND_US)

struct runner burst_begin(enum contender who, struct workload *workload) {
    for (int64_t lead_us = 2 * SETTLE_US; lead_us < MINUTE_US; lead_us *= 2) {
        workload->due_at = (clock_wall_us() + lead_us) / SECOND_US + 1;
        if (who == HBCRON)
            hbcron_forget_state();
        struct runner runner = runner_start(who, workload);
        if (clock_wall_us() + SETTLE_US <= workload->due_at * SECOND_US) {
            sleep_until(workload->due_at * SECOND_US + SETTLE_US);
            stamps_await(workload->due_count);
            return runner;
        }
        runner_stop(&runner);
        sleep_us(SETTLE_US);
    }
    errx(EXIT_FAILURE, "%s is never ready in time", contender_names[who]);
}

void burst_round(enum contender who, struct workload workload, struct bursts *bursts) {
    size_t count = workload.due_count;
    monitor_forget();
    struct runner runner = burst_begin(who, &workload);
    int64_t until_us = clock_steady_us() + OUTCOMES_US;
    while (workload.keys && monitor_successes() < count && clock_steady_us() < until_us)
        sleep_us(SETTLE_US);
    runner_stop(&runner);

    struct starts starts = stamps_starts(count, workload.due_at * SECOND_US);
    if (!isnan(starts.last_ms))
        samples_add(&bursts->last_start.of[who], starts.last_ms);
    samples_add(&bursts->faults.of[who], starts.lost + starts.doubled);
    if (who != HBCRON)
        return;
    samples_add(&bursts->unrecorded, fabs((double) count - (double) ledger_count(RESULT_SUCCESS)));
    samples_add(&bursts->untold,
                workload.keys ? fabs((double) count - (double) monitor_successes()) : 0);
}

struct bursts burst_rounds(struct workload workload, int rounds) {
    struct bursts bursts = { 0 };
    for (int round = 0; round < rounds; round++)
        for (enum contender who = 0; who < CONTENDER_COUNT; who++)
            if (runner_fits(who, &workload))
                burst_round(who, workload, &bursts);
    return bursts;
}

void burst_report(const char *label, const struct bursts *bursts) {
    report_measure(xasprintf("Last start, %s", label), &bursts->last_start, "ms");
    bool has_faults = false;
    for (enum contender who = 0; who < CONTENDER_COUNT; who++)
        has_faults |= samples_worst(&bursts->faults.of[who]) > 0;
    if (has_faults)
        report_measure("Runs lost or doubled in that, at worst", &bursts->faults, NULL);
    target_at_most(xasprintf("Runs or outcomes lost, %s", label),
                   samples_worst(&bursts->faults.of[HBCRON]) + samples_worst(&bursts->unrecorded) +
                       samples_worst(&bursts->untold),
                   0, NULL);
}

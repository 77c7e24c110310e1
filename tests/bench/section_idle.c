/* What jobs cost while none of them runs. */
#include "bench/report.h"
#include "bench/runner.h"

/* Long enough for what a start leaves to be done, or to be given back. */
#define SETTLE_US (300 * MILLISECOND_US)

struct idle {
    struct measure first_start, later_start, memory;
};

static void idle_round(enum contender who, const struct workload *workload, struct idle *idle) {
    hbcron_forget_state();
    struct runner runner = runner_launch(who, workload);
    samples_add(&idle->first_start.of[who], runner.start_ms);
    sleep_us(SETTLE_US);
    samples_add(&idle->memory.of[who], process_anonymous_mib(runner.pid));
    runner_stop(&runner);
    if (who == HBCRON) {
        runner = runner_launch(who, workload);
        runner_stop(&runner);
    }
    /* The peers keep no state, so all their starts are alike. */
    samples_add(&idle->later_start.of[who], runner.start_ms);
}

static struct idle measure_idle(size_t count, enum contender last) {
    struct workload workload = { .idle_count = count };
    struct idle idle = { 0 };
    for (int round = 0; round < bench.rounds; round++)
        for (enum contender who = 0; who <= last; who++) {
            if (!runner_fits(who, &workload))
                continue;
            if (round == 0)
                jobs_write(who, &workload);
            idle_round(who, &workload, &idle);
        }
    return idle;
}

void section_startup(void) {
    struct idle one = measure_idle(1, CRON), many = measure_idle(IDLE_JOBS, CRON);
    report_measure("First start, 1 job", &one.first_start, "ms");
    report_measure("First start, 10,000 jobs", &many.first_start, "ms");
    report_measure("Later start, 10,000 jobs", &many.later_start, "ms");
    report_measure("Memory, 1 job", &one.memory, "MiB");
    report_measure("Memory, 10,000 jobs", &many.memory, "MiB");
    target_ratio("First start, 10,000 jobs", &many.first_start, CRON, 0.5);
    target_ratio("Later start, 10,000 jobs", &many.later_start, CRON, 0.5);
    target_ratio("Memory, 10,000 jobs", &many.memory, ROBFIG, 0.6);
}

void section_wakeups(void) {
    struct workload workload = { .idle_count = IDLE_JOBS };
    struct runner runners[CONTENDER_COUNT];
    double before[CONTENDER_COUNT];
    size_t count = 0;
    /* Files come first: writing them beside a running hbcron would be a reason to wake. */
    for (enum contender who = 0; who < CONTENDER_COUNT; who++)
        if (runner_fits(who, &workload))
            jobs_write(runners[count++].who = who, &workload);
    for (size_t i = 0; i < count; i++)
        runners[i] = runner_launch(runners[i].who, &workload);
    sleep_us(2 * SECOND_US);
    for (size_t i = 0; i < count; i++)
        before[i] = process_switches(runners[i].pid);

    int seconds = 12 * bench.rounds;
    sleep_us(seconds * SECOND_US);
    struct measure wakeups = { 0 };
    for (size_t i = 0; i < count; i++) {
        samples_add(&wakeups.of[runners[i].who], process_switches(runners[i].pid) - before[i]);
        runner_stop(&runners[i]);
    }
    report_measure(xasprintf("In %d s, with 10,000 jobs", seconds), &wakeups, NULL);
    target_at_most("Wake-ups", samples_worst(&wakeups.of[HBCRON]), 0, NULL);
}

void section_scale(void) {
    static const char *const labels[] = { "First start", "Later start", "Reload", "Memory" };
    static const char *const units[] = { "ms", "ms", "ms", "MiB" };
    double rows[COUNT_OF(labels)][2];
    for (size_t size = 0; size < 2; size++) {
        struct workload workload = { .idle_count = size ? 10 * IDLE_JOBS : IDLE_JOBS };
        struct idle idle = measure_idle(workload.idle_count, HBCRON);
        struct runner runner = runner_launch(HBCRON, &workload);
        rows[0][size] = samples_median(&idle.first_start.of[HBCRON]);
        rows[1][size] = samples_median(&idle.later_start.of[HBCRON]);
        rows[2][size] = hbcron_time("reload");
        rows[3][size] = samples_median(&idle.memory.of[HBCRON]);
        runner_stop(&runner);
    }
    report_columns("10,000 jobs", "100,000 jobs", NULL);
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        report_row(labels[i], rows[i], units[i]);
        target_at_most(xasprintf("%s, to that of 10,000", labels[i]), rows[i][1] / rows[i][0], 12,
                       TIMES);
    }
}

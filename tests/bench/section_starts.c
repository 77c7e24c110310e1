/* How late jobs start, alone and by the thousand. */
#include "bench/burst.h"
#include "bench/monitor.h"
#include "bench/stamps.h"

#include <signal.h>
#include <sys/sysinfo.h>

static struct measure measure_lateness(struct workload workload) {
    struct bursts of_cron = { 0 };
    workload.due_count = 1;
    for (int round = 0; runner_fits(CRON, &workload) && round < bench.fewer_rounds; round++)
        burst_round(CRON, workload, &of_cron);

    struct measure lateness = of_cron.last_start;
    for (enum contender who = 0; who < CONTENDER_COUNT; who++) {
        if (who == CRON || !runner_fits(who, &workload))
            continue;
        hbcron_forget_state();
        struct runner runner = runner_start(who, &workload);
        stamps_add_lateness(&lateness.of[who], next_tick_us(), 2 * bench.rounds + 1);
        runner_stop(&runner);
    }
    return lateness;
}

void section_lateness(void) {
    struct measure bare = measure_lateness((struct workload){ .no_shell = true });
    struct measure shell = measure_lateness((struct workload){ 0 });
    report_measure("No shell", &bare, "ms");
    report_measure("`sh -c`", &shell, "ms");
    target_ratio("No shell", &bare, ROBFIG, 0.5);
    target_ratio("`sh -c`", &shell, ROBFIG, 1);
}

void section_burst(void) {
    struct workload workload = { .due_count = BURST_JOBS, .no_shell = true };
    struct bursts bare = burst_rounds(workload, bench.rounds);
    burst_report("no shell", &bare);
    target_ratio("No shell", &bare.last_start, ROBFIG, 0.5);

    workload.no_shell = false;
    struct bursts shell = burst_rounds(workload, bench.rounds);
    burst_report("`sh -c`", &shell);
    target_ratio("`sh -c`", &shell.last_start, ROBFIG, 0.7);
    target_ratio("`sh -c`", &shell.last_start, NODE_CRON, 0.4);
    target_ratio("`sh -c`", &shell.last_start, CRON, 0.15);
}

void section_user(void) {
    struct workload workload = { .due_count = BURST_JOBS, .user = "daemon" };
    struct bursts bursts = burst_rounds(workload, bench.fewer_rounds);
    burst_report("`user` set", &bursts);
    target_ratio("`user` set", &bursts.last_start, CRON, 0.35);
}

static void strain(const char *label, struct workload workload, int rounds) {
    workload.due_count = BURST_JOBS;
    struct bursts bursts = burst_rounds(workload, rounds);
    burst_report(label, &bursts);
}

void section_strain(void) {
    struct workload monitored = { .keys = monitor_key(monitor_start(false, false)) };
    struct workload slow = { .no_shell = true, .slow_sync = true };
    strain("a heartbeat on every job", monitored, bench.fewer_rounds);
    strain("20 ms syncs, no shell", slow, bench.fewer_rounds);

    int cores = get_nprocs();
    pid_t *spinners = xcalloc((size_t) cores, sizeof *spinners);
    for (int i = 0; i < cores; i++)
        spinners[i] = spawn("/dev/null", "sh -c 'while :; do :; done'");
    strain("all cores busy", (struct workload){ 0 }, 1);
    strain("busy, with heartbeats", monitored, 1);
    for (int i = 0; i < cores; i++)
        (void) finish(spinners[i], SIGKILL);

    struct measure lateness = measure_lateness(slow);
    report_measure("One job's lateness, 20 ms syncs", &lateness, "ms");
}

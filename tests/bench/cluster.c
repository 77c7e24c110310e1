/* Jobs that several daemons share, and what they cost the database. */
#include "bench/cluster_server.h"
#include "bench/report.h"
#include "bench/runner.h"
#include "bench/stamps.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#define HALF_TICK_US (500 * MILLISECOND_US)

enum {
    FEW_HOSTS = 3,
    MANY_HOSTS = 10,
    MANY_JOBS = 100,
    ESTIMATED_HOSTS = 1000,
};

static const char *url;
static pid_t hosts[MANY_HOSTS];

static void host_start(int number) {
    char *log = xasprintf("host-%d.log", number);
    hosts[number] = spawn(log, xasprintf("../hbcron daemon --config etc/hbcron.conf --jobs "
                                         "etc/jobs.d --state-dir state/%d --node-name %d "
                                         "--cluster '%s'",
                                         number, number, url));
    AWAIT(strstr(file_read("%s", log), "cluster.connected"), 10 * MILLISECOND_US);
}

static void hosts_start(int count, struct workload workload) {
    workload.no_shell = true;
    workload.keys = "scope = cluster\ntimezone = UTC\n";
    jobs_write(HBCRON, &workload);
    hbcron_forget_state();
    server_empty();
    stamps_clear();
    for (int number = 0; number < count; number++)
        host_start(number);
}

static void hosts_stop(int count) {
    for (int number = 0; number < count; number++)
        runner_stop(&(struct runner){ .who = HBCRON, .pid = hosts[number] });
}

static void measure_lateness(void) {
    struct samples usual = { 0 }, after_death = { 0 };
    hosts_start(FEW_HOSTS, (struct workload){ .due_count = 1 });
    stamps_add_lateness(&usual, next_tick_us() + SECOND_US, 2 * bench.rounds + 1);
    for (int round = 0; round < bench.rounds; round++) {
        int last = (int) server_number(
            "SELECT record->>'node' FROM hbcron_runs ORDER BY latest DESC LIMIT 1");
        (void) finish(hosts[last], SIGKILL);
        stamps_add_lateness(&after_death, next_tick_us(), 1);
        host_start(last);
    }
    hosts_stop(FEW_HOSTS);
    report_figure("Start lateness, median", samples_median(&usual), "ms");
    report_figure("Start lateness, worst", samples_worst(&usual), "ms");
    report_figure("After the last run's host is killed, median", samples_median(&after_death),
                  "ms");
    report_figure("After the last run's host is killed, worst", samples_worst(&after_death), "ms");
    target_under("Start lateness", samples_median(&usual), 5, "ms");
    target_under("Lateness after a host's death", samples_median(&after_death), 5, "ms");
}

static void measure_burst(void) {
    struct samples last_ms = { 0 }, faults = { 0 }, largest = { 0 };
    for (int round = 0; round < bench.fewer_rounds; round++) {
        int64_t due_us = next_tick_us() + 3 * SECOND_US;
        hosts_start(FEW_HOSTS,
                    (struct workload){ .due_count = BURST_JOBS, .due_at = due_us / SECOND_US });
        sleep_until(due_us + HALF_TICK_US);
        stamps_await(BURST_JOBS);
        hosts_stop(FEW_HOSTS);
        struct starts starts = stamps_starts(BURST_JOBS, due_us);
        double successes =
            server_number("SELECT count(*) FROM hbcron_runs WHERE result = 'success'");
        samples_add(&last_ms, starts.last_ms);
        samples_add(&faults, starts.lost + starts.doubled + fabs(BURST_JOBS - successes));
        samples_add(&largest, 100.0 / BURST_JOBS *
                                  server_number("SELECT count(*) FROM hbcron_runs GROUP BY "
                                                "record->>'node' ORDER BY 1 DESC LIMIT 1"));
    }
    report_figure("1,000 due at once, last start", samples_median(&last_ms), "ms");
    target_at_most("Runs or results lost or doubled", samples_worst(&faults), 0, NULL);
    target_at_most("The busiest of three hosts' share", samples_median(&largest), 50, "%");
}

void section_cluster(void) {
    url = server_start();
    if (!url)
        return;
    measure_lateness();
    measure_burst();
    server_stop();
}

/* Each for one second. */
struct load {
    double cpu_ms, commits, wal_kib;
};

static struct load read_totals(void) {
    return (struct load){
        .commits = server_number("SELECT sum(serial) FROM hbcron_hosts"),
        .wal_kib = server_number("SELECT (pg_current_wal_lsn() - '0/0') / 1024"),
    };
}

static struct load measure_load(int host_count, size_t job_count) {
    int seconds = bench.rounds + 1;
    hosts_start(host_count, (struct workload){ .due_count = job_count });
    int64_t from_us = next_tick_us() + SECOND_US + HALF_TICK_US;
    sleep_until(from_us);
    struct load before = read_totals();
    sleep_until(from_us + HALF_TICK_US / 2); /* the question's own process is gone by then */
    before.cpu_ms = server_cpu_ms();
    sleep_until(from_us + HALF_TICK_US / 2 + seconds * SECOND_US);
    double cpu_ms = server_cpu_ms();
    struct load after = read_totals();
    hosts_stop(host_count);
    return (struct load){ (cpu_ms - before.cpu_ms) / seconds,
                          (after.commits - before.commits) / seconds,
                          (after.wal_kib - before.wal_kib) / seconds };
}

/* A host costs its renewals, and an occurrence costs its run and every other host's lost claim. */
static void estimate(const struct load *idle, const struct load *busy) {
    double host_ms = (idle[2].cpu_ms - idle[0].cpu_ms) / (MANY_HOSTS - 1);
    double run_ms = (busy[0].cpu_ms - idle[0].cpu_ms) / MANY_JOBS;
    double lost_ms = ((busy[2].cpu_ms - idle[2].cpu_ms) / MANY_JOBS - run_ms) / (MANY_HOSTS - 1);
    report_figure("Database CPU for a host, each second", host_ms, "ms");
    report_figure("Database CPU for a run", run_ms, "ms");
    report_figure("Database CPU for a lost claim", lost_ms, "ms");
    double idle_ms = ESTIMATED_HOSTS * host_ms;
    report_figure("Estimate for 1,000 hosts: idle", idle_ms / 1e3, "cores");
    /* A claim that comes alone is an exchange of its own, as a renewal is. */
    report_figure("Estimate for 1,000 hosts: a run each second", (2 * idle_ms + run_ms) / 1e3,
                  "cores");
    report_figure("Estimate for 1,000 hosts: 1,000 runs each minute, together",
                  (idle_ms + 1000 / 60.0 * (run_ms + (ESTIMATED_HOSTS - 1) * lost_ms)) / 1e3,
                  "cores");
}

void section_cluster_load(void) {
    url = server_start();
    if (!url)
        return;
    static const int host_counts[] = { 1, FEW_HOSTS, MANY_HOSTS };
    static const size_t job_counts[] = { 0, 10, MANY_JOBS };
    struct load loads[COUNT_OF(job_counts)][COUNT_OF(host_counts)];
    report_columns("1 host", "3 hosts", "10 hosts", NULL);
    for (size_t j = 0; j < COUNT_OF(job_counts); j++) {
        struct load *of = loads[j];
        for (size_t h = 0; h < COUNT_OF(host_counts); h++)
            of[h] = measure_load(host_counts[h], job_counts[j]);
        report_row(xasprintf("%zu runs a second: CPU", job_counts[j]),
                   (double[]){ of[0].cpu_ms, of[1].cpu_ms, of[2].cpu_ms }, "ms/s");
        report_row(xasprintf("%zu runs a second: commits", job_counts[j]),
                   (double[]){ of[0].commits, of[1].commits, of[2].commits }, "/s");
        report_row(xasprintf("%zu runs a second: WAL", job_counts[j]),
                   (double[]){ of[0].wal_kib, of[1].wal_kib, of[2].wal_kib }, "KiB/s");
    }
    estimate(loads[0], loads[2]);
    server_stop();
}

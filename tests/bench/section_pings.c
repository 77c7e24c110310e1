/* The CPU that a monitored run takes under hbcron, and between two calls of curl. */
#include "bench/ledger.h"
#include "bench/monitor.h"
#include "bench/report.h"
#include "bench/runner.h"
#include "bench/stamps.h"

#define CURL "curl -fsS --cacert ../bundle.pem"
/* Into each second: hbcron's run is over by then, and curl's has time before the next. */
#define CURL_AT_US (500 * MILLISECOND_US)

static const struct variant {
    const char *label;
    bool tls, closes;
    double limit;
} variants[] = {
    { "HTTP, connection kept", false, false, 1.0 / 5 },
    { "HTTP, new connections", false, true, 1.0 / 5 },
    { "HTTPS, connection kept", true, false, 1.0 / 20 },
    { "HTTPS, new connections", true, true, 1.0 / 8 },
};

static void measure(const struct variant *variant) {
    const char *url = monitor_start(variant->tls, variant->closes);
    struct workload workload = { .due_count = 1,
                                 .keys = monitor_key(url),
                                 .flags = xasprintf("--ca-file %s/bundle.pem", bench.home) };
    hbcron_forget_state();
    struct runner runner = runner_start(HBCRON, &workload);
    int64_t first_us = next_tick_us() + CURL_AT_US;
    sleep_until(first_us); /* the first run reads the certificates, and is not counted */
    monitor_forget();

    struct samples daemon = { 0 }, curl = { 0 };
    int runs = 2 * bench.rounds + 1;
    for (int run = 1; run <= runs; run++) {
        double before_ms = process_cpu_ms(runner.pid);
        samples_add(&curl, run_line("sh -c '" CURL " %s/curl/start; %s; " CURL " %s/curl/$?'", url,
                                    stamp_command(1), url)
                               .cpu_ms);
        sleep_until(first_us + run * SECOND_US);
        samples_add(&daemon, process_cpu_ms(runner.pid) - before_ms);
    }
    if (monitor_successes() < 2 * (size_t) runs)
        errx(EXIT_FAILURE, "%s: pings did not arrive", variant->label);
    runner_stop(&runner);

    struct samples job = ledger_cpu_ms();
    double ours = samples_median(&daemon) + samples_median(&job), theirs = samples_median(&curl);
    report_row(variant->label, (double[]){ ours, samples_median(&job), theirs }, "ms");
    target_at_most(xasprintf("%s, to curl", variant->label), ours / theirs, variant->limit, TIMES);
}

void section_pings(void) {
    report_columns("hbcron", "of which sh and the job", "curl; job; curl", NULL);
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        measure(&variants[i]);
}

/* A job that prints 1 GB, read by hbcron and by cat. */
#include "bench/ledger.h"
#include "bench/report.h"
#include "bench/runner.h"
#include "bench/stamps.h"

#include <inttypes.h>
#include <math.h>

enum {
    TEXT_BYTES = 50 * 1000 * 1000,
    COPIES = 20,
};

/* Yields the command that prints it. */
static char *write_text(void) {
    FILE *file = file_create("text");
    for (uint64_t line = 0; ftell(file) < TEXT_BYTES; line++) {
        uint64_t dice = scramble(line);
        fprintf(file, "INFO copied \"/srv/data/%" PRIx64 "/part-%" PRIu64 ".csv\" %.*s\n", dice,
                line, (int) (dice % 57),
                "to the second site, and checked against its stored digest");
    }
    file_close(file);
    struct buffer command = { 0 };
    buffer_add_text(&command, "cat");
    for (int i = 0; i < COPIES; i++)
        buffer_add_text(&command, " text");
    return buffer_take(&command);
}

/* The time, the daemon's CPU and its memory at the end. */
static void read_flood(const char *command, bool logs, double *ret) {
    struct workload workload = {
        .more_jobs = xasprintf("[flood]\nschedule = @manual\nrun_at_start = yes\nlog_output = %s\n"
                               "command = %s && %s\n",
                               logs ? "yes" : "no", command, stamp_command(0)),
        .discard_log = true,
    };
    hbcron_forget_state();
    int64_t start_us = clock_wall_us();
    struct runner runner = runner_start(HBCRON, &workload);
    AWAIT(stamps_count() > 0, 20 * MILLISECOND_US);
    ret[0] = stamps_starts(1, start_us).last_ms;
    ret[1] = process_cpu_ms(runner.pid);
    ret[2] = process_anonymous_mib(runner.pid);
    runner_stop(&runner);
    if (ledger_count(RESULT_SUCCESS) != 1)
        errx(EXIT_FAILURE, "the job that prints did not succeed");
}

void section_output(void) {
    const char *command = write_text();
    struct samples cat = { 0 }, readings[2][3] = { 0 };
    for (int round = 0; round < bench.fewer_rounds; round++) {
        samples_add(&cat, run_line("sh -c '%s | cat >/dev/null'", command).ms);
        for (size_t logs = 0; logs < 2; logs++) {
            double values[3];
            read_flood(command, logs, values);
            for (size_t i = 0; i < 3; i++)
                samples_add(&readings[logs][i], values[i]);
        }
    }
    static const char *const labels[] = { "Time", "The daemon's CPU", "Its memory at the end" };
    report_columns("`log_output = no`", "`log_output = yes`", "cat", NULL);
    for (size_t i = 0; i < 3; i++)
        report_row(labels[i],
                   (double[]){ samples_median(&readings[0][i]), samples_median(&readings[1][i]),
                               i == 0 ? samples_median(&cat) : NAN },
                   i == 2 ? "MiB" : "ms");
}

/* What a user calls, and whether that makes a job late. */
#include "bench/ledger.h"
#include "bench/report.h"
#include "bench/runner.h"
#include "bench/stamps.h"

#include <curl/curl.h>
#include <netinet/in.h>
#include <sys/socket.h>

/* About what a command takes to reach the daemon. */
#define ARRIVAL_US (5 * MILLISECOND_US)

static int port;

static int free_port(void) {
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    socklen_t size = sizeof address;
    CLEANUP(closep) int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(fd, (struct sockaddr *) &address, size) < 0 ||
        getsockname(fd, (struct sockaddr *) &address, &size) < 0)
        err(EXIT_FAILURE, "no free port");
    return ntohs(address.sin_port);
}

static double time_command(const char *arguments) {
    return run_line("%s", hbcron_line(arguments)).ms;
}

static double time_get(const char *path) {
    CLEANUP(freep) char *url = xasprintf("http://127.0.0.1:%d%s", port, path);
    FILE *nowhere = file_create("/dev/null");
    CURL *easy = must(curl_easy_init());
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT, 60L);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, nowhere);
    int64_t start_us = clock_steady_us();
    CURLcode result = curl_easy_perform(easy);
    double ms = ms_since(start_us);
    if (result != CURLE_OK)
        errx(EXIT_FAILURE, "%s: %s", path, curl_easy_strerror(result));
    curl_easy_cleanup(easy);
    file_close(nowhere);
    return ms;
}

static double time_resume(const char *arguments) {
    (void) time_command("pause small");
    return time_command(arguments);
}

static double time_kill(const char *arguments) {
    stamps_clear();
    pid_t caller = spawn("/dev/null", hbcron_line("run long"));
    AWAIT(stamps_count() > 0, MILLISECOND_US);
    double ms = time_command(arguments);
    (void) finish(caller, 0);
    return ms;
}

/* Each time another span, since what has succeeded is not run again. */
static double time_backfill(const char *arguments) {
    static int year = 2000;
    year--;
    return time_command(xasprintf("%s --from %d-01-01 --to %d-01-10", arguments, year, year));
}

static const struct call {
    const char *arguments;
    double (*time)(const char *arguments);
    double limit_ms[2];  /* for each number of jobs; 0 for none */
    bool must_not_delay; /* a due job */
} calls[] = {
    { "status", time_command, { 20, 300 }, true },
    { "/metrics", time_get, { 0 }, true },
    { "reload", time_command, { 0 }, true },
    { .arguments = "/healthz", time_get },
    { .arguments = "status --json", time_command },
    { .arguments = "status small", time_command },
    { .arguments = "check", time_command },
    { .arguments = "next small", time_command },
    { .arguments = "run small", time_command },
    { .arguments = "backfill small", time_backfill },
    { .arguments = "history", time_command },
    { .arguments = "logs small", time_command },
    { .arguments = "pause small", time_command },
    { .arguments = "resume small", time_resume },
    { .arguments = "kill long", time_kill },
    { .arguments = "upgrade", time_command },
    { .arguments = "import crontab", time_command },
};

static double median_time(const struct call *call) {
    struct samples times = { 0 };
    for (int round = 0; round < bench.rounds; round++)
        samples_add(&times, call->time(call->arguments));
    return samples_median(&times);
}

/* The call begins ever earlier before a tick, so that ticks fall all through its work. */
static void aim_at_ticks(const struct call *call, double call_ms) {
    struct samples lateness = { 0 };
    for (int round = 0; round <= bench.rounds; round++) {
        int64_t lead_us = ARRIVAL_US + (int64_t) (call_ms * 1e3 * round / (bench.rounds + 1));
        int64_t tick_us = ((clock_wall_us() + lead_us) / SECOND_US + 1) * SECOND_US;
        sleep_until(tick_us - lead_us);
        (void) call->time(call->arguments);
        stamps_add_lateness(&lateness, tick_us, 1);
    }
    target_at_most(xasprintf("Worst lateness during `%s`, 10,000 jobs", call->arguments),
                   samples_worst(&lateness), 100, "ms");
}

static struct workload prepare(size_t count) {
    port = free_port();
    hbcron_forget_state();
    ledger_fill(count, 0, RECENT_RESULTS);
    jobs_write_crontab("crontab", count);
    return (struct workload){
        .idle_count = count,
        .more_jobs = xasprintf("[small]\nschedule = @daily\ncommand = echo done\n"
                               "[long]\nschedule = @manual\ncommand = %s; exec sleep 30\n",
                               stamp_command(0)),
        .flags = xasprintf("--listen %d", port),
    };
}

void section_commands(void) {
    static const size_t counts[] = { 100, IDLE_JOBS };
    double times[COUNT_OF(calls)][2], alone[2];
    struct workload workload;
    for (size_t size = 0; size < 2; size++) {
        workload = prepare(counts[size]);
        struct runner runner = runner_start(HBCRON, &workload);
        for (size_t i = 0; i < COUNT_OF(calls); i++) {
            times[i][size] = median_time(&calls[i]);
            if (calls[i].limit_ms[size] > 0)
                target_under(
                    xasprintf("`%s`, %s jobs", calls[i].arguments, size ? "10,000" : "100"),
                    times[i][size], calls[i].limit_ms[size], "ms");
        }
        runner_stop(&runner);
        alone[size] = hbcron_time("run small");
    }
    report_columns("100 jobs", "10,000 jobs", NULL);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        report_row(xasprintf("`%s`", calls[i].arguments), times[i], "ms");
    report_row("`run small`, with no daemon", alone, "ms");

    workload.due_count = 1;
    struct runner runner = runner_start(HBCRON, &workload);
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (calls[i].must_not_delay)
            aim_at_ticks(&calls[i], times[i][1]);
    runner_stop(&runner);
}

void section_next(void) {
    static const char *const questions[] = {
        "'* * * * *' -n 1",
        "'* * * * * *' -n 1000",
        "'0 0 29 2 *' -n 10",
        "'0 0 * 2 1#5' -n 10",
        "'30 2 * 3 0L' -n 10 --timezone Europe/Berlin",
    };
    jobs_write(HBCRON, &(struct workload){ .idle_count = 1 });
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        char *arguments = xasprintf("next %s", questions[i]);
        report_figure(xasprintf("`%s`", arguments), hbcron_time(arguments), "ms");
    }
}

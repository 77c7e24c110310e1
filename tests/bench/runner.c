#include "bench/runner.h"

#include "bench/stamps.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

char *hbcron_line(const char *arguments) {
    return xasprintf("../hbcron %s --config etc/hbcron.conf --jobs etc/jobs.d --state-dir state",
                     arguments);
}

double hbcron_time(const char *arguments) {
    struct samples times = { 0 };
    for (int round = 0; round < bench.rounds; round++)
        samples_add(&times, run_line("%s", hbcron_line(arguments)).ms);
    return samples_median(&times);
}

void hbcron_forget_state(void) {
    run_line("rm -rf state");
}

bool runner_fits(enum contender who, const struct workload *workload) {
    if (workload->user && (geteuid() != 0 || who == ROBFIG || who == NODE_CRON))
        return false;
    if (workload->no_shell && (who == NODE_CRON || who == CRON))
        return false;
    if (workload->idle_count > 1 && who == FLOOR)
        return false;
    return bench.takes_part[who] && (who == HBCRON || !(workload->keys || workload->slow_sync));
}

static char *command_line(enum contender who, const struct workload *workload) {
    const char *name = contender_names[who];
    int64_t due_at = workload->due_count ? workload->due_at : INT32_MAX;
    if (who == HBCRON)
        return xasprintf("%s %s %s", workload->slow_sync ? "LD_PRELOAD=../slow_sync.so" : "",
                         hbcron_line("daemon"), workload->flags ? workload->flags : "");
    /* In a zone some seconds west of UTC, cron's minute begins when we want it to. */
    if (who == CRON)
        return xasprintf("TZ=BENCH+0:00:%02" PRId64 " ../cron -f", workload->due_at % 60);
    return xasprintf("../%s %s %s.list %" PRId64 " %s", name, workload->no_shell ? "none" : "sh",
                     name, due_at, workload->user ? workload->user : "");
}

static bool is_ready(const struct runner *runner, const char *log) {
    siginfo_t ended = { 0 };
    if (waitid(P_PID, (id_t) runner->pid, &ended, WEXITED | WNOHANG | WNOWAIT) < 0 || ended.si_pid)
        errx(EXIT_FAILURE, "%s ended:\n%.2000s", contender_names[runner->who],
             file_read("%s", log));
    if (runner->who == CRON)
        return process_sleeps(runner->pid);
    if (runner->who == HBCRON)
        return process_awaits_events(runner->pid);
    CLEANUP(freep) char *text = file_read("%s", log);
    return strstr(text, "ready\n");
}

struct runner runner_launch(enum contender who, const struct workload *workload) {
    CLEANUP(freep) char *line = command_line(who, workload);
    CLEANUP(freep) char *own_log = xasprintf("%s.log", contender_names[who]);
    const char *log = workload->discard_log ? "/dev/null" : own_log;
    (void) unlink(own_log);
    int64_t start_us = clock_steady_us();
    struct runner runner = { .who = who, .pid = spawn(log, line) };
    AWAIT(workload->may_never_rest || is_ready(&runner, log), 250);
    runner.start_ms = ms_since(start_us);
    return runner;
}

struct runner runner_start(enum contender who, const struct workload *workload) {
    jobs_write(who, workload);
    stamps_clear();
    return runner_launch(who, workload);
}

void runner_stop(const struct runner *runner) {
    if (finish(runner->pid, SIGTERM).status != 0 && runner->who == HBCRON)
        errx(EXIT_FAILURE, "hbcron did not stop cleanly");
}

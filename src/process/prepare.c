#include "process/prepare.h"

#include "base/clock.h"
#include "process/account.h"
#include "process/call.h"
#include "process/env_file.h"
#include "process/environment.h"
#include "process/procfs.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void add_paths(struct plan *plan, const char *folders) {
    for (const char *folder = folders, *end = ":"; *end != '\0'; folder = end + 1) {
        end = strchrnul(folder, ':');
        strings_add(&plan->paths, xasprintf("%.*s%s%s", (int) (end - folder), folder,
                                            end == folder ? "" : "/", plan->arguments.items[0]));
    }
}

/* execvpe would search the daemon's PATH. */
static void list_paths(struct plan *plan) {
    const char *path = environment_get(&plan->environment, "PATH");
    if (strchr(plan->arguments.items[0], '/')) {
        add_paths(plan, "");
        return;
    }
    add_paths(plan, path ? path : DEFAULT_PATH);
    if (!plan->request->command)
        add_paths(plan, "/usr/sbin");
}

static void compose_environment(struct plan *plan, const struct strings *base,
                                const struct strings *file) {
    const struct strings *layers[] = {
        base, file, &plan->request->options->env, plan->request->variables, &plan->marks,
    };
    plan->environment = environment_merge(layers, COUNT_OF(layers));
    list_paths(plan);
}

/* As under cron, a crontab's own HOME says where its jobs start. */
static const char *chosen_home(const struct job_options *options) {
    return options->starts_at_home ? environment_get(&options->env, "HOME") : NULL;
}

static bool must_go_home(const struct plan *plan) {
    const struct job_options *options = plan->request->options;
    return chosen_home(options) ||
           ((options->starts_at_home || plan->origin->under_systemd) && !plan->origin->at_home);
}

void plan_complete(struct plan *plan) {
    const struct job_options *options = plan->request->options;
    if (plan->request->tag.role != CHILD_MAIL) { /* which may have to tell that these are missing */
        plan->directory = options->directory;
        plan->env_file = options->env_file;
    }
    plan->may_hang =
        options->user || options->group || plan->directory || plan->env_file || must_go_home(plan);
    if (!plan->may_hang)
        compose_environment(plan, &plan->origin->environment, NULL);
    if (plan->request->start_us > clock_steady_us())
        plan->start_us = plan->request->start_us;
}

static int arrange_descriptors(struct plan *plan) {
    int highest = 0;
    for (int fd = 0; fd <= REPORT_FD; fd++)
        highest = MAX(highest, plan->fds[fd]);
    if (plan->origin->has_close_range &&
        close_range((unsigned) highest + 1, ~0U, CLOSE_RANGE_UNSHARE) < 0)
        return call_failed(&plan->cause, "close_range", NULL);
    for (int fd = 0; fd < REPORT_FD; fd++)
        if (dup2(plan->fds[fd], fd) < 0)
            return call_failed(&plan->cause, "dup2", NULL);
    if (plan->fds[REPORT_FD] != REPORT_FD) {
        if (dup3(plan->fds[REPORT_FD], REPORT_FD, O_CLOEXEC) < 0)
            return call_failed(&plan->cause, "dup3", NULL);
        plan->fds[REPORT_FD] = REPORT_FD;
    }
    closefrom(REPORT_FD + 1);
    return 0;
}

static void reset_signals(uint64_t changed) {
    /* Straight to the kernel, as libc refuses to touch the two that it uses. */
    static const uint64_t default_action[8];
    for (int number = 1; changed != 0; number++, changed >>= 1)
        if (changed & 1)
            (void) syscall(SYS_rt_sigaction, number, default_action, NULL, NSIG / CHAR_BIT);
    sigset_t none;
    (void) sigemptyset(&none);
    (void) sigprocmask(SIG_SETMASK, &none, NULL);
}

static int leave_daemon(struct plan *plan) {
    const struct job_options *options = plan->request->options;
    if (plan->may_hang && setsid() < 0)
        return call_failed(&plan->cause, "setsid", NULL);
    int r = arrange_descriptors(plan);
    if (r < 0)
        return r;
    reset_signals(plan->origin->changed_signals);
    if (plan->origin->oom_protected)
        procfs_drop_oom_protection();
    if (setrlimit(RLIMIT_NOFILE, &plan->origin->given_limit) < 0)
        return call_failed(&plan->cause, "setrlimit", NULL);
    (void) umask(options->umask);
    errno = 0;
    if (options->nice != 0 && nice(options->nice) == -1 && errno != 0)
        return call_failed(&plan->cause, "nice", NULL);
    return 0;
}

/* Without a home, our user's job stays where we are, and another's starts in the root. */
static int enter_directory(struct plan *plan, const struct account *account,
                           const struct strings *base) {
    const struct job_options *options = plan->request->options;
    const char *directory = plan->directory;
    const char *home = chosen_home(options) ? chosen_home(options) : environment_get(base, "HOME");
    bool via_home = (!account->is_ours || must_go_home(plan)) && !(directory && *directory == '/');
    if (!account->is_ours && chdir("/") < 0)
        return call_failed(&plan->cause, "chdir", "/");
    if (via_home && home && chdir(home) < 0 && errno != ENOENT && errno != ENOTDIR &&
        errno != EACCES)
        return call_failed(&plan->cause, "chdir", home);
    if (directory && chdir(directory) < 0)
        return call_failed(&plan->cause, "chdir", directory);
    return 0;
}

static struct strings base_environment(const struct plan *plan, const struct account *account) {
    const struct job_options *options = plan->request->options;
    struct strings base = plan->origin->environment; /* this process's own copy */
    if (!account->is_ours)
        return account_environment(account, &options->shell, environment_get(&base, "LANG"));
    if (account->has_entry && !environment_get(&base, "HOME"))
        strings_add(&base, xasprintf("HOME=%s", account->home));
    if (plan->directory || must_go_home(plan))
        environment_remove(&base, "PWD");
    return base;
}

/* All that can hang. The user changes first, so that no path is followed with our privileges.
 * Memory is left for exec to free. */
static int settle_in(struct plan *plan) {
    const struct job_options *options = plan->request->options;
    static struct account account; /* too large for a stack whose every page is probed */
    account.is_ours = true;
    int r = 0;
    if (options->user || options->group ||
        (must_go_home(plan) && !environment_get(&plan->origin->environment, "HOME"))) {
        r = roster_find(plan->roster, options->user, options->group, &account, &plan->cause);
        roster_close(plan->roster);
        if (r >= 0)
            r = account_become(&account, &plan->cause);
    }
    if (r < 0)
        return r;
    struct strings base = base_environment(plan, &account), file = { 0 };
    r = enter_directory(plan, &account, &base);
    if (r < 0)
        return r;
    r = plan->env_file ? env_file_read(plan->env_file, &file, &plan->cause) : 0;
    if (r < 0)
        return cause_set(&plan->cause, r, "env_file %.110s: %s", plan->env_file, plan->cause.text);
    compose_environment(plan, &base, &file);
    return 0;
}

/* Yields the most telling errno. */
static int execute(const struct plan *plan) {
    int told = ENOENT;
    for (size_t i = 0; i < plan->paths.count; i++) {
        long path = (long) plan->paths.items[i];
        int error = (int) -bare_syscall(SYS_execve, path, (long) plan->arguments.items,
                                        (long) plan->environment.items);
        if (plan->paths.count == 1 ||
            (error != EACCES && error != ENOENT && error != ENOTDIR && error != ENAMETOOLONG))
            return error;
        if (error == EACCES && bare_syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0)
            told = EACCES;
    }
    return told;
}

static void add_to_report(struct start_report *report, const char *text, size_t most) {
    size_t size = strlen(report->error);
    text_copy(report->error + size, MIN(sizeof report->error - size, most + 1), text);
}

static void report_failure(struct start_report *report, const char *call, const char *subject,
                           int error) {
    const char *why = strerrordesc_np(error);
    add_to_report(report, call, sizeof report->error);
    add_to_report(report, subject, SUBJECT_MAX_BYTES);
    add_to_report(report, ": ", sizeof report->error);
    add_to_report(report, why ? why : "unknown error", sizeof report->error);
}

/* With the usual slack, a sleep ends 50 microseconds late. The job gets that slack back. */
static void await_instant(int64_t steady_us) {
    (void) bare_syscall(SYS_prctl, PR_SET_TIMERSLACK, 1, 0);
    bare_sleep_until(steady_us);
    (void) bare_syscall(SYS_prctl, PR_SET_TIMERSLACK, 0, 0);
}

/* What is left once a borrowing child has let go. Returns only if it fails. */
static void take_off(const struct plan *plan, struct start_report *report) {
    /* This late, as the kernel may make a new session wait its turn for a processor. */
    long r = plan->may_hang ? 0 : bare_syscall(SYS_setsid, 0, 0, 0);
    if (r < 0) {
        report_failure(report, "setsid", "", (int) -r);
        return;
    }
    if (plan->start_us > 0)
        await_instant(plan->start_us);
    report_failure(report, "execve ", plan->arguments.items[0], execute(plan));
}

int plan_carry_out(struct loan *loan, void *argument) {
    struct plan *plan = argument;
    struct start_report report = { .pid = getpid() };
    bool is_ready = leave_daemon(plan) >= 0 && (!plan->may_hang || settle_in(plan) >= 0);
    if (loan)
        loan_let_go(loan);
    if (is_ready)
        take_off(plan, &report);
    else
        COPY_TEXT(report.error, plan->cause.text);
    (void) bare_syscall(SYS_write, plan->fds[REPORT_FD], (long) &report, sizeof report);
    return EXIT_NOT_STARTED;
}

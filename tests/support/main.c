/* The suite runs in a child. This process adopts whatever the tests leave behind, however they
 * ended, and clears it away. */
#include "base/json.h"
#include "support/scratch.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

static pid_t runner_pid;

/* Nothing of the caller's session may lead a test to a real service or a real file. */
static void clear_environment(void) {
    static const char *const names[] = {
        "http_proxy",      "https_proxy",    "all_proxy",       "no_proxy",      "HTTP_PROXY",
        "HTTPS_PROXY",     "ALL_PROXY",      "NO_PROXY",        "NOTIFY_SOCKET", "WATCHDOG_USEC",
        "WATCHDOG_PID",    "INVOCATION_ID",  "JOURNAL_STREAM",  "LISTEN_FDS",    "LISTEN_PID",
        "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR", "NO_COLOR",      "SYSTEMD_EXEC_PID",
        "MAKEFLAGS",       "MAKELEVEL",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        unsetenv(names[i]);
}

static int run_suite(void) {
    /* Waits have deadlines of their own, which say more than Check's. */
    setenv("CK_DEFAULT_TIMEOUT", "120", 0);
    json_setup();
    SRunner *runner = srunner_create(test_suite());
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* waitid knows only our own children, and their pids stay theirs until we reap them. */
static void kill_children(void) {
    DIR *processes = must(opendir("/proc"));
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t) strtol(entry->d_name, NULL, 10);
        siginfo_t info;
        if (pid > 0 && waitid(P_PID, (id_t) pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0)
            (void) kill(pid, SIGKILL);
    }
    closedir(processes);
}

static void pass_signal_on(int number) {
    (void) kill(runner_pid, number);
}

int main(void) {
    clear_environment();
    umask(022);
    (void) prctl(PR_SET_CHILD_SUBREAPER, 1);
    scratch_setup();

    runner_pid = fork();
    if (runner_pid == 0)
        return run_suite();
    int status = -1;
    if (runner_pid > 0) {
        signal(SIGINT, pass_signal_on);
        signal(SIGTERM, pass_signal_on);
        while (wait(&status) != runner_pid)
            continue;
        signal(SIGINT, SIG_IGN);
        signal(SIGTERM, SIG_IGN);
    }

    do
        kill_children();
    while (wait(NULL) > 0);
    scratch_teardown(status != 0);
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

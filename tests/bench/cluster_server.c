#include "bench/cluster_server.h"

#include "bench/system.h"
#include "cluster/database.h"

#include <glob.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static const char *programs, *url;
static pid_t server;

const char *server_start(void) {
    glob_t found;
    if (glob("/usr/lib/postgresql/*/bin", 0, NULL, &found) == 0)
        programs = found.gl_pathv[found.gl_pathc - 1];
    /* Its socket is in its data folder, which is private. */
    char *folder = xasprintf("%s/database/data", (char *) must(getcwd(NULL, 0)));
    url = xasprintf("postgresql://hbcron@/postgres?host=%s", folder);
    if (!programs || access(xasprintf("%s/initdb", programs), X_OK) < 0 ||
        database_check_url(url, &(struct cause){ "" }) < 0) {
        puts("\nLeft out: it needs PostgreSQL's server, and a build with the cluster.");
        return NULL;
    }
    const char *as = geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups" : "";
    run_line("install -d %s database", geteuid() == 0 ? "-o 65534" : "");
    run_line("%s %s/initdb -N --no-locale -E UTF8 -U hbcron -A trust '%s'", as, programs, folder);
    server = spawn("server.log",
                   xasprintf("%s %s/postgres -D '%s' -k '%s' -h ''", as, programs, folder, folder));
    AWAIT(strstr(file_read("server.log"), "ready to accept"), 50 * MILLISECOND_US);
    return url;
}

void server_stop(void) {
    (void) finish(server, SIGINT);
}

double server_number(const char *query) {
    run_line("%s/psql -XqAt -c \"%s\" '%s'", programs, query, url);
    return strtod(file_read("command.log"), NULL);
}

void server_empty(void) {
    (void) server_number("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
}

double server_cpu_ms(void) {
    double sum = 0;
    char *rest = file_read("/proc/%d/task/%d/children", server, server);
    for (long pid; (pid = strtol(rest, &rest, 10)) > 0;) {
        clockid_t clock;
        struct timespec used; /* a process may end meanwhile */
        if (clock_getcpuclockid((pid_t) pid, &clock) == 0 && clock_gettime(clock, &used) == 0)
            sum += (double) used.tv_sec * 1e3 + (double) used.tv_nsec / 1e6;
    }
    return sum;
}

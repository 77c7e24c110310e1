#include "cluster/postgres.h"

#include "base/text.h"
#include "cluster/database.h"

#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#define PGBOUNCER "/usr/sbin/pgbouncer"

static struct started *server;
static int server_port;

/* The folder of the newest version's programs; NULL if there is none. */
static const char *programs(void) {
    CLEANUP(globfree) glob_t found = { 0 };
    if (glob("/usr/lib/postgresql/*/bin/initdb", 0, NULL, &found) != 0)
        return NULL;
    const char *path = found.gl_pathv[found.gl_pathc - 1];
    return textf("%.*s", (int) (strrchr(path, '/') - path), path);
}

bool postgres_is_usable(void) {
    return programs() && database_check_url("postgresql://", &(struct cause){ "" }) == 0;
}

/* Neither server runs as root, and a test that fails must still take them along. */
static const char *unprivileged(void) {
    return geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups --pdeathsig QUIT"
                          : "setpriv --pdeathsig QUIT";
}

/* PGHOSTADDR, for one, would lead to another server. */
static void forget_libpq_variables(void) {
    for (size_t i = 0; environ[i];)
        if (text_starts_with(environ[i], "PG"))
            unsetenv(textf("%.*s", (int) strcspn(environ[i], "="), environ[i]));
        else
            i++;
}

/* initdb is slow, so a program's tests each copy what the first has made. */
static void make_data(void) {
    scratch_write("password", "%s\n", PASSWORD);
    ASSERT_STATUS(
        shell_at_length("set -e; [ -d ../database ] || { %s %s/initdb --no-sync --wal-segsize 1 "
                        "--no-locale -E UTF8 -U hbcron -A scram-sha-256 --pwfile password out/new;"
                        "mv out/new ../database; }; rm password; cp -a ../database out",
                        unprivileged(), programs()),
        0);
}

static void end_server(void) {
    if (!started_has_ended(server) && kill(server->pid, SIGQUIT) == 0)
        (void) waitpid(server->pid, NULL, 0);
}

static struct ran psql(int port, const char *statements) {
    scratch_write("query.sql", "%s", statements);
    return shell("%s/psql -XqAt -F ' ' -v ON_ERROR_STOP=1 -f query.sql %s", programs(),
                 postgres_url(port, PASSWORD));
}

int postgres_start(void) {
    if (!server) {
        forget_libpq_variables();
        make_data();
        server_port = free_port();
        atexit(end_server);
    }
    server = shell_start("exec %s %s/postgres -D out/database -h 127.0.0.1 -p %d -k '' -F "
                         "-c shared_buffers=16MB -c dynamic_shared_memory_type=mmap",
                         unprivileged(), programs(), server_port);
    WAIT_UNTIL(psql(server_port, "SELECT").status == 0);
    return server_port;
}

void postgres_stop(int signal_number) {
    started_signal(server, signal_number);
    (void) started_finish(server);
}

char *postgres_url(int port, const char *password) {
    return textf("postgresql://hbcron:%s@127.0.0.1:%d/postgres", password, port);
}

char *sql(const char *format, ...) {
    FORMATTED(statements, format);
    struct ran ran = psql(server_port, statements);
    ASSERT_STATUS(ran, 0);
    size_t size = strlen(ran.out);
    return keep(xstrndup(ran.out, size - (size > 0)));
}

int64_t sql_number(const char *format, ...) {
    FORMATTED(statements, format);
    const char *text = sql("%s", statements);
    int64_t number = 0;
    ck_assert_msg(text_to_integer(text, 0, INT64_MAX, &number) == 0, "%s gave '%s'", statements,
                  text);
    return number;
}

struct started *sql_later(const char *statements) {
    scratch_write("later.sql", "%s", statements);
    return shell_start("exec %s/psql -Xq -f later.sql %s", programs(),
                       postgres_url(server_port, PASSWORD));
}

bool pgbouncer_is_usable(void) {
    return access(PGBOUNCER, X_OK) == 0;
}

int pgbouncer_start(void) {
    int port = free_port();
    scratch_write("users.txt", "\"hbcron\" \"%s\"\n", PASSWORD);
    scratch_write("pgbouncer.ini",
                  "[databases]\npostgres = host=127.0.0.1 port=%d\n"
                  "[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\n"
                  "auth_type = scram-sha-256\nauth_file = users.txt\npool_mode = transaction\n"
                  "default_pool_size = 2\nserver_round_robin = 1\n"
                  "server_reset_query_always = 1\n",
                  server_port, port);
    (void) shell_start("exec %s " PGBOUNCER " pgbouncer.ini", unprivileged());
    WAIT_UNTIL(psql(port, "SELECT").status == 0);
    return port;
}

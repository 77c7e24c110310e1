/* Becoming a new binary in place. The new one is first run beside us to say whether it could take
 * over; then it is executed, and finds the rest in a descriptor that the environment names. */
#include "daemon/control.h"
#include "daemon/endpoints.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* These three are spoken between releases, so each later one must still understand them. */
#define CHECK_VARIABLE "HBCRON_UPGRADE_CHECK" /* how many jobs we have */
#define HANDED_VARIABLE "HBCRON_UPGRADE_FD"
#define CONSENT "hbcron can take over from format 1\n"

#define CHECK_TIMEOUT_US (30 * SECOND_US)
#define SENDING_GRACE_US SECOND_US

enum {
    ANSWER_MAX_BYTES = 4096,
};

struct upgrade {
    struct stat checked; /* the file, so that no other is executed */
    int answer_fd, pid_fd;
    sd_event_source *source;
    struct buffer answer;
    bool has_consent;
    int64_t deadline_us; /* steady time */
};

static const char *program_path(void) {
    return (const char *) getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
}

/* Our environment and one variable more: setenv is unsafe beside threads. */
static struct strings environment_with(const char *name, size_t value) {
    struct strings variables = { 0 };
    for (char **variable = environ; *variable; variable++)
        strings_add(&variables, xstrdup(*variable));
    strings_add(&variables, xasprintf("%s=%zu", name, value));
    return variables;
}

static void upgrade_free(struct upgrade *upgrade) {
    if (!upgrade)
        return;
    sd_event_source_disable_unref(upgrade->source);
    if (upgrade->pid_fd >= 0)
        (void) pidfd_send_signal(upgrade->pid_fd, SIGKILL, NULL, 0);
    closep(&upgrade->pid_fd);
    closep(&upgrade->answer_fd);
    buffer_free(&upgrade->answer);
    free(upgrade);
}

PRINTF_LIKE(2, 3) static void refuse(struct daemon *daemon, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *why = xvasprintf(format, arguments);
    va_end(arguments);
    log_say(LEVEL_ERROR, "daemon.upgrade_refused", NULL, "not upgraded: %s", why);
    struct client *client;
    TAILQ_FOREACH(client, &daemon->control->clients, link)
        if (client_awaits(client, "upgrade"))
            client_fail(client, "not upgraded: %s", why);
    upgrade_free(TAKE(daemon->upgrade));
}

static int on_answer(UNUSED sd_event_source *source, int fd, UNUSED uint32_t events,
                     void *context) {
    struct daemon *daemon = context;
    struct upgrade *upgrade = daemon->upgrade;
    if (buffer_read(&upgrade->answer, fd, ANSWER_MAX_BYTES) == -EAGAIN &&
        upgrade->answer.size <= ANSWER_MAX_BYTES)
        return 0;
    upgrade->source = sd_event_source_disable_unref(upgrade->source);
    const char *answer = upgrade->answer.data;
    upgrade->has_consent = text_ends_with(answer, CONSENT);
    upgrade->deadline_us = clock_steady_us() + SENDING_GRACE_US;
    if (!upgrade->has_consent)
        refuse(daemon, "%s failed its check%s%.*s", program_path(), *answer != '\0' ? ": " : "",
               (int) strcspn(answer, "\n"), answer);
    return 0;
}

static int spawn_check(const struct daemon *daemon, int output_fd, pid_t *ret) {
    CLEANUP(strings_free)
    struct strings environment =
        environment_with(CHECK_VARIABLE, engine_config(daemon->engine)->job_count);
    posix_spawn_file_actions_t actions;
    (void) posix_spawn_file_actions_init(&actions);
    (void) posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    (void) posix_spawn_file_actions_adddup2(&actions, output_fd, STDERR_FILENO);
    (void) posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    int r = posix_spawn(ret, program_path(), &actions, NULL, daemon->setup.argv, environment.items);
    (void) posix_spawn_file_actions_destroy(&actions);
    return -r;
}

static int start_check(struct daemon *daemon, struct upgrade *upgrade) {
    int ends[2];
    if (stat(program_path(), &upgrade->checked) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return -errno;
    CLEANUP(closep) const int output_fd = ends[1];
    upgrade->answer_fd = ends[0];
    (void) fcntl(upgrade->answer_fd, F_SETFL, O_NONBLOCK);
    pid_t pid;
    int r = spawn_check(daemon, output_fd, &pid);
    if (r < 0)
        return r;
    upgrade->pid_fd = pidfd_open(pid, 0); /* it is reaped among the orphans */
    return sd_event_add_io(daemon->loop, &upgrade->source, upgrade->answer_fd, EPOLLIN, on_answer,
                           daemon);
}

void upgrade_begin(struct daemon *daemon) {
    if (daemon->upgrade)
        return;
    daemon->upgrade = xmalloc(sizeof *daemon->upgrade);
    *daemon->upgrade = (struct upgrade){ .answer_fd = -1,
                                         .pid_fd = -1,
                                         .deadline_us = clock_steady_us() + CHECK_TIMEOUT_US };
    int r = start_check(daemon, daemon->upgrade);
    if (r < 0)
        refuse(daemon, "cannot run %s: %s", program_path(), strerror(-r));
}

static bool is_file_checked(const struct stat *checked) {
    struct stat now;
    return stat(program_path(), &now) == 0 && now.st_dev == checked->st_dev &&
           now.st_ino == checked->st_ino && now.st_ctim.tv_sec == checked->st_ctim.tv_sec &&
           now.st_ctim.tv_nsec == checked->st_ctim.tv_nsec;
}

/* Returns only if it fails. Children close whatever they inherit, so nothing needs undoing. */
static int execute(struct daemon *daemon, struct cause *cause) {
    if (!is_file_checked(&daemon->upgrade->checked))
        return cause_set(cause, -ESTALE, "%s changed after its check", program_path());
    int lock_fd = daemon->retaken_lock_fd >= 0 ? daemon->retaken_lock_fd : daemon->lock_fd;
    (void) close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC); /* libcurl's are not */
    json_t *engine;
    int r = engine_hand_over(daemon->engine, &engine, cause);
    if (r < 0)
        return r;
    CLEANUP(json_decrefp)
    json_t *handed = json_pack("{soso*sosisI}", "engine", engine, "endpoints",
                               endpoints_hand_over(daemon->endpoints), "control",
                               control_hand_over(daemon->control), "lock_fd", lock_fd, "started_us",
                               (json_int_t) daemon->started_us);
    CLEANUP(buffer_free) struct buffer text = { 0 };
    json_add_line(&text, handed);
    CLEANUP(closep) const int fd = memfd_create("hbcron-upgrade", 0);
    r = fd < 0 ? -errno : write_all(fd, text.data, text.size);
    if (r < 0)
        return cause_set(cause, r, "cannot write what is handed over: %s", strerror(-r));

    CLEANUP(strings_free)
    struct strings environment = environment_with(HANDED_VARIABLE, (size_t) fd);
    (void) fcntl(lock_fd, F_SETFD, 0);
    log_say(LEVEL_INFO, "daemon.upgrading", NULL, "becoming %s", program_path());
    log_drain(false);
    (void) execve(program_path(), daemon->setup.argv, environment.items);
    return cause_set(cause, -errno, "cannot execute %s: %s", program_path(), strerror(errno));
}

int64_t upgrade_advance(struct daemon *daemon) {
    const struct upgrade *upgrade = daemon->upgrade;
    if (!upgrade)
        return NEVER;
    bool is_overdue = clock_steady_us() >= upgrade->deadline_us;
    struct cause cause;
    if (daemon->is_stopping)
        refuse(daemon, "the daemon is stopping");
    else if (!is_overdue && (!upgrade->has_consent || control_is_sending(daemon->control)))
        return upgrade->deadline_us;
    else if (!upgrade->has_consent)
        refuse(daemon, "%s did not finish its check", program_path());
    else if (execute(daemon, &cause) < 0)
        refuse(daemon, "%s", cause.text);
    return NEVER;
}

bool upgrade_check_is_asked(void) {
    return getenv(CHECK_VARIABLE);
}

int upgrade_check(const struct daemon_setup *setup) {
    CLEANUP(config_freep) struct config *config = config_load(setup->sources, NULL);
    int64_t job_count = 0;
    (void) text_to_integer(getenv(CHECK_VARIABLE), 0, INT64_MAX, &job_count);
    /* Only the running daemon has the last good definition of a job that is faulty now. */
    bool cannot = config->settings_are_faulty || (int64_t) config->job_count < job_count;
    for (size_t i = 0; cannot && i < config->problem_count; i++)
        if (config->problems[i].is_error) {
            CLEANUP(freep) char *problem = problem_format(&config->problems[i]);
            puts(problem);
            return EXIT_FAILURE;
        }
    struct cause cause;
    CLEANUP(store_closep) struct store *store = NULL;
    if (store_open_to_read(setup->state_dir, &store, &cause) < 0) {
        puts(cause.text);
        return EXIT_FAILURE;
    }
    fputs(CONSENT, stdout);
    return EXIT_SUCCESS;
}

int upgrade_receive(json_t **ret, struct cause *cause) {
    const char *named = getenv(HANDED_VARIABLE);
    int64_t number = -1;
    *ret = NULL;
    if (!named)
        return 0;
    (void) text_to_integer(named, 0, INT32_MAX, &number);
    (void) unsetenv(HANDED_VARIABLE);
    CLEANUP(closep) const int fd = (int) number;
    CLEANUP(buffer_free) struct buffer text = { 0 };
    if (lseek(fd, 0, SEEK_SET) == 0 && buffer_read(&text, fd, SIZE_MAX) == 0)
        *ret = json_loadb(text.data, text.size, JSON_ALLOW_NUL, NULL);
    return *ret ? 0 : cause_set(cause, -EPROTO, "cannot read what the old program handed over");
}

void upgrade_announce(struct daemon *daemon) {
    log_say(LEVEL_INFO, "daemon.upgraded", NULL, "now running hbcron " VERSION);
    struct client *client;
    TAILQ_FOREACH(client, &daemon->control->clients, link)
        if (client_awaits(client, "upgrade"))
            client_finish(client, json_pack("{ss}", "version", VERSION));
}

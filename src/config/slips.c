/* Jobs that load, and will probably not do what was meant. Where a command cannot be judged
 * without running it, nothing is said. */
#include "base/words.h"
#include "config/inspect.h"
#include "config/lines.h"
#include "config/load.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct review {
    struct config *config;
    size_t number; /* of the job at hand */
    const struct job_options *options;
    struct memo monitors; /* the first job that has each */
};

#define WARN(review, ...) config_add_problem((review)->config, (review)->number, false, __VA_ARGS__)

/* What we may not look at, the daemon may. */
static bool is_missing(const char *path) {
    return access(path, F_OK) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

static bool is_missing_on(const char *folders, const char *program, bool is_for_us) {
    CLEANUP(freep) char *copy = xstrdup(folders);
    for (char *rest = copy; rest;) {
        const char *folder = strsep(&rest, ":");
        CLEANUP(freep) char *path = xasprintf("%s/%s", folder, program);
        if (is_for_us ? access(path, F_OK) == 0 : !is_missing(path))
            return false;
    }
    return true;
}

static bool is_missing_on_path(const struct job_options *options, const char *program) {
    for (size_t i = options->env.count; i-- > 0;)
        if (text_starts_with(options->env.items[i], "PATH="))
            return is_missing_on(options->env.items[i] + strlen("PATH="), program, false);
    const char *ours = getenv("PATH");
    return !options->env_file && is_missing_on(DEFAULT_PATH, program, false) &&
           (!ours || is_missing_on(ours, program, true));
}

static void check_program(struct review *review, const char *program) {
    const char *directory = review->options->directory;
    if (!strchr(program, '/')) {
        if (is_missing_on_path(review->options, program))
            WARN(review, "the program '%s' is not found on PATH", program);
        return;
    }
    if (*program != '/' && (!directory || *directory != '/'))
        return;
    CLEANUP(freep)
    char *path = *program == '/' ? xstrdup(program) : xasprintf("%s/%s", directory, program);
    struct stat status;
    if (is_missing(path))
        WARN(review, "the program %s does not exist", path);
    else if (stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || !(status.st_mode & 0111)))
        WARN(review, "the program %s is not executable", path);
}

static bool is_shell_word(const char *word) {
    static const char *const words[] = {
        ".",        "alias",   "builtin", "case",   "cd",     "command", "declare",  "echo",
        "eval",     "exec",    "exit",    "export", "false",  "for",     "function", "hash",
        "if",       "kill",    "let",     "local",  "printf", "pushd",   "pwd",      "read",
        "readonly", "set",     "shopt",   "source", "test",   "time",    "trap",     "true",
        "type",     "typeset", "ulimit",  "umask",  "unset",  "until",   "wait",     "while",
    };
    return text_lookup(word, words, COUNT_OF(words)) >= 0;
}

static bool is_bourne_shell(const struct strings *shell) {
    static const char *const names[] = { "sh", "ash", "bash", "dash", "ksh", "mksh", "zsh" };
    return text_lookup(basename(shell->items[0]), names, COUNT_OF(names)) >= 0;
}

/* Whether a lone | stands outside quotes and comments. */
static bool has_pipeline(const char *command) {
    char quote = '\0';
    for (const char *at = command; *at != '\0'; at++) {
        if ((*at == '\\' && quote != '\'' && at[1] != '\0') ||
            (!quote && (text_starts_with(at, "||") || text_starts_with(at, ">|"))))
            at++;
        else if (quote ? *at == quote : *at == '\'' || *at == '"')
            quote = (char) (quote ? '\0' : *at);
        else if (!quote && (*at == '|' || text_starts_with(at, " #")))
            return *at == '|';
    }
    return false;
}

static void check_pipeline(struct review *review, const char *command) {
    const struct strings *shell = &review->options->shell;
    /* How a crontab's % becomes input. */
    const char *last =
        text_starts_with(command, "printf '%s\\n' ") ? strstr(command, "' | ") : NULL;
    if (has_pipeline(last ? last + strlen("' | ") : command) && !strstr(command, "pipefail") &&
        !strings_contain(shell, "pipefail"))
        WARN(review, "a pipeline hides the failure of all but its last command; use %s",
             review->options->starts_at_home ? "bash, and 'set -o pipefail;' before it"
                                             : "'shell = bash -o pipefail'");
}

static void check_command(struct review *review, const char *command) {
    const struct strings *shell = &review->options->shell;
    CLEANUP(strings_free) struct strings words = { 0 };
    if (!command || (shell->count > 0 && !is_bourne_shell(shell)))
        return;
    const char *lookalike = find_lookalike(command, SIZE_MAX);
    if (lookalike)
        WARN(review, "the command holds %s, which has no special meaning in it", lookalike);
    if (words_split(command, &words) < 0 || words.count == 0)
        return;
    const char *first = words.items[0];
    if (words.count == 1 && is_quoted(command) && strchr(first, ' ') && is_missing(first))
        WARN(review, "the whole command is in quotes, so it is taken for one program's name");
    else if (shell->count == 0 ||
             (consists_of(first, NAME_CHARACTERS "/+") && !is_shell_word(first)))
        check_program(review, first);
    if (shell->count == 0 && (has_pipeline(command) || strings_contain(&words, "&&") ||
                              strings_contain(&words, ">") || strings_contain(&words, ">>")))
        WARN(review, "with 'shell = none', a |, && or > is only an argument");
}

static void check_places(struct review *review) {
    const struct job_options *options = review->options;
    struct stat status;
    if (options->directory && *options->directory == '/') {
        if (is_missing(options->directory))
            WARN(review, "the directory %s does not exist", options->directory);
        else if (stat(options->directory, &status) == 0 && !S_ISDIR(status.st_mode))
            WARN(review, "the directory %s is not a folder", options->directory);
    }
    if (options->env_file && *options->env_file == '/' && is_missing(options->env_file))
        WARN(review, "the env_file %s does not exist", options->env_file);
    if (options->shell.count > 0)
        check_program(review, options->shell.items[0]);
    if (options->mail_to && is_missing_on_path(options, "sendmail") &&
        is_missing("/usr/sbin/sendmail"))
        WARN(review, "mail needs sendmail, which is not installed");
}

static void check_account(struct review *review) {
    const char *user = review->options->user, *group = review->options->group;
    if (user && !consists_of(user, DIGITS) && !getpwnam(user))
        WARN(review, "there is no user '%s'", user);
    if (group && !consists_of(group, DIGITS) && !getgrnam(group))
        WARN(review, "there is no group '%s'", group);
}

static void check_monitors(struct review *review, struct job *job) {
    const struct strings *monitors = &job->options->heartbeats;
    if (job->options->heartbeat_type == HEARTBEAT_WEBHOOK || !job->options->enabled)
        return; /* a webhook's events name their job */
    for (size_t i = 0; i < monitors->count; i++) {
        if (strcmp(monitors->items[i], "auto") == 0)
            continue;
        CLEANUP(freep)
        char *url = job_fill_url(monitors->items[i], job->name, review->config->settings.node_name);
        struct memo_slot *slot = memo_at(&review->monitors, url);
        const struct job *first = slot->value;
        if (first)
            WARN(review,
                 "it shares a heartbeat URL with '%s', so one's success hides the other's "
                 "failure",
                 first->name);
        else
            slot->value = job;
    }
}

static void check_job(struct review *review, struct job *job) {
    CLEANUP(strings_free) struct strings slips = { 0 };
    schedule_find_slips(job->schedule, &slips);
    for (size_t i = 0; i < slips.count; i++)
        WARN(review, "%s", slips.items[i]);
    review->options = job->options;
    for (uint32_t step = 0; step < job->step_count; step++) {
        check_command(review, job_step(job, step));
        if (job->options->shell.count > 0 && is_bourne_shell(&job->options->shell))
            check_pipeline(review, job_step(job, step));
    }
    check_command(review, job->options->on_success);
    check_command(review, job->options->on_failure);
    check_places(review);
    check_account(review);
    check_monitors(review, job);
}

void config_find_slips(struct config *config) {
    struct review review = { .config = config };
    const char *ca_file = config->settings.ca_file;
    if (ca_file && is_missing(ca_file))
        problem_add(config, ca_file, 0, false, "the ca_file does not exist");
    for (; review.number < config->job_count; review.number++)
        check_job(&review, config->jobs[review.number]);
    memo_clear(&review.monitors, NULL);
}

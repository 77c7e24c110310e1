#include "config/keys.h"

#include "base/clock.h"

#include <strings.h>

#define WORDS(array) .words = (array), .word_count = COUNT_OF(array)
#define OPTION(key, kind, member)                                                                  \
    .name = (key), .type = &type_##kind, .offset = offsetof(struct job_options, member)
#define SETTING(key, kind, member, argument, text)                                                 \
    .name = (key), .type = &type_##kind, .offset = offsetof(struct settings, member),              \
    .help = { (key), (argument), (text) }

enum {
    COMMAND = KEY_LITERAL | KEY_ANY_TEXT,
    CREDENTIAL = KEY_SECRET | KEY_EXPANDS,
};

/* In the order of their enums. */
static const char *const overlaps[] = { "skip", "queue", "replace", "allow" };
static const char *const catch_ups[] = { "none", "latest", "all" };
static const char *const on_interrupts[] = { "report", "resume" };
static const char *const events[] = { "start", "success", "failure", "missed" };
static const char *const outputs[] = { "never", "failure", "always" };
static const char *const scopes[] = { "host", "cluster" };
static const char *const mail_ons[] = { "failure", "output", "always" };

static const struct key job_key_list[] = {
    [KEY_SCHEDULE] = { "schedule", .known_as = "cron" },
    [KEY_COMMAND] = { "command", .flags = COMMAND, .known_as = "cmd" },
    [KEY_STEP] = { "step", .flags = COMMAND | KEY_REPEATS },
    { OPTION("timezone", zone, zone), .known_as = "tz" },
    { OPTION("description", text, description), .flags = KEY_ANY_TEXT },
    { OPTION("enabled", boolean, enabled) },
    { OPTION("user", user, user) },
    { OPTION("group", user, group), .flags = KEY_TAKES_NONE },
    { OPTION("shell", shell, shell) },
    { OPTION("directory", directory, directory), .flags = KEY_ANY_TEXT | KEY_TAKES_NONE,
      .known_as = "workdir" },
    { OPTION("umask", umask, umask) },
    { OPTION("nice", integer, nice), .least = -20, .most = 19 },
    { OPTION("env", env, env), .flags = COMMAND | KEY_REPEATS | KEY_ADDS | KEY_SECRET,
      .known_as = "environment" },
    { OPTION("env_file", path, env_file), .flags = KEY_ANY_TEXT | KEY_TAKES_NONE,
      .known_as = "environmentfile" },
    { OPTION("timeout", timeout, timeout_us), .flags = KEY_TAKES_NONE, .least = MILLISECOND_US },
    { OPTION("kill_timeout", finite_duration, kill_timeout_us) },
    { OPTION("overlap", keyword, overlap), WORDS(overlaps), .known_as = "concurrency" },
    { OPTION("lock", name, lock), .flags = KEY_TAKES_NONE, .most = JOB_NAME_MAX },
    { OPTION("jitter", duration, jitter_us) },
    { OPTION("run_at_start", boolean, run_at_start) },
    { OPTION("catch_up", catch_up, catch_up), WORDS(catch_ups), .known_as = "persistent" },
    { OPTION("retries", integer, retries), .most = 10000, .known_as = "retry" },
    { OPTION("retry_delay", duration, retry_delay_us) },
    { OPTION("on_interrupt", keyword, on_interrupt), WORDS(on_interrupts) },
    { OPTION("success_codes", exit_codes, success_codes) },
    { OPTION("heartbeat", heartbeats, heartbeats), .flags = CREDENTIAL | KEY_REPEATS,
      .known_as = "heartbeat_url" },
    { OPTION("heartbeat_type", keyword, heartbeat_type), WORDS(heartbeat_type_names) },
    { OPTION("heartbeat_token", token, heartbeat_token), .flags = CREDENTIAL | KEY_TAKES_NONE },
    { OPTION("heartbeat_events", keywords, heartbeat_events), WORDS(events) },
    { OPTION("heartbeat_output", keyword, heartbeat_output), WORDS(outputs) },
    { OPTION("heartbeat_grace", duration, heartbeat_grace_us), .least = SECOND_US },
    { OPTION("on_success", text, on_success), .flags = COMMAND | KEY_TAKES_NONE },
    { OPTION("on_failure", text, on_failure), .flags = COMMAND | KEY_TAKES_NONE },
    { OPTION("mail_to", mail, mail_to), .flags = KEY_TAKES_NONE, .known_as = "email" },
    { OPTION("mail_on", keyword, mail_on), WORDS(mail_ons) },
    { OPTION("log_output", boolean, log_output) },
    { OPTION("keep_runs", integer, keep_runs), .least = 1, .most = 1000000000 },
    { OPTION("scope", keyword, scope), WORDS(scopes) },
};

static const struct key daemon_key_list[] = {
    { SETTING("shutdown_timeout", duration, shutdown_timeout_us, "DURATION",
              "how long a stop waits for running jobs"),
      .flags = KEY_TAKES_NONE },
    { SETTING("max_running", integer, max_running, "N", "run at most N jobs at once"), .least = 1,
      .most = JOBS_MAX },
    { SETTING("log_format", keyword, log_format, "FORMAT", "auto, journal, json or text"),
      WORDS(log_format_names) },
    { SETTING("log_level", keyword, log_level, "LEVEL", "error, warning, info or debug"),
      WORDS(log_level_names) },
    { SETTING("listen", listen, listen_host, "[HOST:]PORT", "serve /healthz and /metrics") },
    { SETTING("heartbeat", daemon_heartbeat, heartbeat, "URL", "the daemon's own monitor, or auto"),
      .flags = CREDENTIAL },
    { SETTING("heartbeat_interval", duration, heartbeat_interval_us, "DURATION",
              "how often that monitor is pinged"),
      .least = MILLISECOND_US },
    { SETTING("ca_file", path, ca_file, "FILE", "trust the certificates in FILE"),
      .flags = KEY_ANY_TEXT | KEY_TAKES_NONE },
    { SETTING("healthchecks_url", site, healthchecks_url, "URL", "the Healthchecks site for auto"),
      .flags = CREDENTIAL },
    { SETTING("healthchecks_api_key", token, healthchecks_api_key, NULL, "its API key"),
      .flags = CREDENTIAL },
    { SETTING("cluster", database, cluster, "URL", "share jobs through this PostgreSQL"),
      .flags = CREDENTIAL | KEY_TAKES_NONE },
    { SETTING("cluster_lease", duration, cluster_lease_us, "DURATION",
              "how long a silent host keeps its runs"),
      .least = 3 * SECOND_US },
    { SETTING("node_name", name, node_name, "NAME", "this host's name to monitors"),
      .most = NODE_NAME_MAX },
};

_Static_assert(COUNT_OF(job_key_list) <= 64, "a set of keys is one uint64_t");

const struct key_table job_keys = { job_key_list, COUNT_OF(job_key_list) };
const struct key_table daemon_keys = { daemon_key_list, COUNT_OF(daemon_key_list) };

const struct key *key_find(const struct key_table *table, const char *name) {
    int initial = *name | ('a' - 'A'); /* spares most of the comparisons */
    for (const struct key *key = table->keys; key < table->keys + table->count; key++)
        if (*key->name == initial && strcasecmp(key->name, name) == 0)
            return key;
    return NULL;
}

uint64_t key_bit(const struct key_table *table, const struct key *key) {
    return UINT64_C(1) << (key - table->keys);
}

const struct setting_help *config_setting_help(size_t number) {
    return number < daemon_keys.count ? &daemon_keys.keys[number].help : NULL;
}

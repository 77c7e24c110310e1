#include "config/settings.h"

#include "base/clock.h"
#include "config/entries.h"
#include "config/files.h"
#include "config/ini.h"
#include "config/jobs.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/utsname.h>

void settings_free(struct settings *settings) {
    free(settings->listen_host);
    free(settings->listen_port);
    free(settings->heartbeat);
    free(settings->ca_file);
    free(settings->healthchecks_url);
    free(settings->healthchecks_api_key);
    free(settings->node_name);
    free(settings->cluster);
}

static void reset(struct load *load) {
    struct utsname host;
    bool has_name = uname(&host) == 0 && *host.nodename != '\0';
    settings_free(&load->config->settings);
    load->config->settings = (struct settings){
        .shutdown_timeout_us = MINUTE_US,
        .log_level = LEVEL_INFO,
        .cluster_lease_us = 30 * SECOND_US,
        .heartbeat_interval_us = MINUTE_US,
        .healthchecks_url = xstrdup("https://healthchecks.io"),
        .node_name = xstrdup(has_name ? host.nodename : "localhost"),
    };
    freep(&load->defaults_text);
    load->defaults.entry_count = load->default_bytes = 0;
    load->default_keys = 0;
    load->cluster_lacks_variable = false;
    load->defaults.line = load->daemon_line = load->daemon_heartbeat_line = 0;
}

static void read_daemon(struct load *load, const struct section *section) {
    uint64_t seen = 0;
    for (size_t i = 0; i < section->entry_count; i++) {
        const struct entry *entry = &section->entries[i];
        const struct key *key = entry_key(load, &daemon_keys, entry, &seen);
        if (key)
            entry_apply(load, key, entry, &load->config->settings);
        if (key && key->type == &type_daemon_heartbeat)
            load->daemon_heartbeat_line = entry->line;
    }
}

static void refuse_section(struct load *load, const struct section *section) {
    struct suggestion suggestion = { .typed = section->name };
    suggestion_offer(&suggestion, "daemon");
    suggestion_offer(&suggestion, "defaults");
    if (suggestion.best)
        load_error(load, section->line, "unknown section [%s]; did you mean [%s]?", section->name,
                   suggestion.best);
    else
        load_error(load, section->line,
                   "this file has only [daemon] and [defaults]; jobs go in jobs.d/*.ini");
}

static bool read_section(struct load *load, const struct section *section) {
    size_t errors = load->errors_seen;
    bool is_daemon = strcasecmp(section->name, "daemon") == 0;
    if (!is_daemon && strcasecmp(section->name, "defaults") != 0) {
        refuse_section(load, section);
        return false;
    }
    uint32_t *first_line = is_daemon ? &load->daemon_line : &load->defaults.line;
    if (*first_line != 0)
        load_error(load, section->line, "[%s] is repeated; the first is on line %u", section->name,
                   *first_line);
    else
        *first_line = section->line;
    (is_daemon ? read_daemon : jobs_set_defaults)(load, section);
    return load->errors_seen == errors;
}

static void check_own_auto(struct load *load, uint32_t line) {
    const struct settings *settings = &load->config->settings;
    if (settings->heartbeat && strcmp(settings->heartbeat, "auto") == 0 &&
        !settings->healthchecks_api_key)
        load_error(load, line, "heartbeat: auto needs healthchecks_api_key under [daemon]");
}

static void apply_override(struct load *load, const char *override) {
    CLEANUP(freep) char *name = xstrndup(override, strcspn(override, "="));
    CLEANUP(freep) char *flag = xasprintf("--%s", name);
    for (char *at = flag; (at = strchr(at, '_'));)
        *at = '-';
    load_enter(load, flag);
    const struct key *key = key_find(&daemon_keys, name);
    const char *equals = override + strlen(name);
    if (!key || *equals == '\0') {
        load_error(load, 0, "there is no such setting");
        return;
    }
    key_apply(load, key, equals + 1, 0, &load->config->settings);
    if (key->type == &type_daemon_heartbeat)
        check_own_auto(load, 0);
}

static void apply(struct load *load, const char *text) {
    reset(load);
    load->defaults_text = xstrdup(text);
    ini_read(load, load->defaults_text, read_section);
    check_own_auto(load, load->daemon_heartbeat_line);
    jobs_check_auto(load, &load->defaults);
    for (size_t i = 0; i < load->sources->overrides.count; i++)
        apply_override(load, load->sources->overrides.items[i]);
}

static char *read_file(struct load *load, const char *default_folder) {
    if (load->sources->settings_file)
        return files_read_text(load, load->sources->settings_file, TRUST_NAMED);
    if (!default_folder)
        return NULL;
    CLEANUP(freep) char *path = xasprintf("%s/hbcron.conf", default_folder);
    return files_read_text(load, path, TRUST_DEFAULT_PLACE);
}

void settings_load(struct load *load, const char *default_folder) {
    CLEANUP(freep) char *text = read_file(load, default_folder);
    const char *good = text ? text : "";
    apply(load, good);
    load->config->settings_are_faulty = load->errors_seen > 0;
    if (load->config->settings_are_faulty) {
        good = load->previous ? load->previous->memory->settings_text : NULL;
        if (!good)
            return;
        load->is_quiet = true;
        apply(load, good);
        load->is_quiet = false;
    }
    load->config->memory->settings_text = xstrdup(good);
}

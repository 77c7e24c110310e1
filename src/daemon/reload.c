/* Reading the configuration again, and saying what was found. */
#include "daemon/control.h"
#include "daemon/endpoints.h"
#include "daemon/watcher.h"

#include <inttypes.h>
#include <malloc.h>
#include <systemd/sd-daemon.h>

void log_problems(const struct config *config) {
    for (size_t i = 0; i < config->problem_count; i++) {
        const struct problem *problem = &config->problems[i];
        CLEANUP(freep) char *message = problem_format(problem);
        json_t *entry = problem->is_error ? log_entry(LEVEL_ERROR, "config.error", message)
                                          : log_entry(LEVEL_WARNING, "config.warning", message);
        json_put_text(entry, "file", problem->file);
        if (problem->line > 0)
            json_put_integer(entry, "line", problem->line);
        log_write(entry);
    }
}

void daemon_apply_config(struct daemon *daemon) {
    const struct config *config = engine_config(daemon->engine);
    log_configure(config->settings.log_format, config->settings.log_level);
    watcher_follow(daemon->watcher, config);
    daemon->listen_error = (struct cause){ "" };
    if (endpoints_follow(daemon->endpoints, &config->settings, &daemon->listen_error) < 0)
        log_say(LEVEL_ERROR, "daemon.listen_failed", NULL, "%s", daemon->listen_error.text);
    (void) malloc_trim(0); /* a load needs far more than what it leaves */

    struct buffer summary = { 0 };
    buffer_printf(&summary, "%zu job%s", config->job_count, config->job_count == 1 ? "" : "s");
    if (config->error_count > 0)
        buffer_printf(&summary, ", %zu error%s in the configuration", config->error_count,
                      config->error_count == 1 ? "" : "s");
    CLEANUP(freep) char *text = buffer_take(&summary);
    CLEANUP(freep) char *message = xasprintf("loaded %s", text);
    json_t *entry = log_entry(LEVEL_INFO, "config.loaded", message);
    json_put_integer(entry, "jobs", (int64_t) config->job_count);
    json_put_integer(entry, "errors", (int64_t) config->error_count);
    log_write(entry);
    (void) sd_notifyf(0, "READY=1\nSTATUS=%s", text);
}

static void reload(struct daemon *daemon) {
    (void) sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRId64, clock_steady_us());
    watcher_forget(daemon->watcher);
    struct config_sources sources = *daemon->setup.sources;
    sources.on_progress = engine_keep_time;
    sources.context = daemon->engine;
    struct config *config = engine_load_config(&sources, engine_config(daemon->engine));
    log_problems(config);
    engine_reconfigure(daemon->engine, config);
    daemon_apply_config(daemon);
}

void daemon_reload(struct daemon *daemon) {
    if (!daemon->is_stopping)
        reload(daemon);
    control_serve_put_off(daemon->control);
}

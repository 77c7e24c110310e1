/* Finds the monitors for each event and each saved row, and carries them over reloads. */
#include "heartbeat/heartbeat.h"

#include "heartbeat/inspect.h"
#include "heartbeat/line.h"
#include "heartbeat/pulse.h"

#include <stdlib.h>
#include <string.h>

/* A saved row whose job is absent but may only be faulty, or is not the only job. */
struct parked {
    int64_t serial;
    char *job, *row;
};

struct heartbeat {
    struct monitors monitors;
    struct pulse pulse;
    struct job *const *jobs;
    size_t job_count;
    bool list_is_complete;
    char only_job[JOB_NAME_MAX + 1]; /* or empty */
    bool is_ending;
    struct parked *parked;
    size_t parked_count;
    bool adoption_is_due;
};

struct heartbeat *heartbeat_new(sd_event *loop, const struct heartbeat_callbacks *callbacks) {
    struct heartbeat *heartbeat = xcalloc(1, sizeof *heartbeat);
    monitors_init(&heartbeat->monitors, loop, callbacks);
    pulse_init(&heartbeat->pulse, loop, &heartbeat->monitors);
    return heartbeat;
}

static void free_parked(struct parked *parked, size_t count) {
    for (size_t i = 0; i < count; i++) {
        free(parked[i].job);
        free(parked[i].row);
    }
    free(parked);
}

void heartbeat_free(struct heartbeat *heartbeat) {
    if (!heartbeat)
        return;
    pulse_free(&heartbeat->pulse);
    monitors_free(&heartbeat->monitors);
    free_parked(heartbeat->parked, heartbeat->parked_count);
    free(heartbeat);
}

static int compare_name_to_job(const void *name, const void *job) {
    return strcmp(name, (*(struct job *const *) job)->name);
}

static struct job *find_job(const struct heartbeat *heartbeat, const char *name) {
    if (strcmp(name, DAEMON_JOB_NAME) == 0)
        return heartbeat->pulse.job;
    if (heartbeat->job_count == 0)
        return NULL;
    struct job *const *found = bsearch(name, heartbeat->jobs, heartbeat->job_count,
                                       sizeof *heartbeat->jobs, compare_name_to_job);
    return found ? *found : NULL;
}

/* The monitor that an address leads to now; or NULL. */
static struct monitor *find_monitor(struct heartbeat *heartbeat, const char *name,
                                    const json_t *address) {
    struct job *job = find_job(heartbeat, name);
    int place = job ? address_find(address, &job->options->heartbeats) : -1;
    return place < 0 ? NULL : monitor_get(&heartbeat->monitors, job, (size_t) place);
}

static void enqueue(struct monitor *monitor, struct ping *ping, int64_t since_us) {
    ping->waiting_since_us = since_us;
    ping->start_is_unsent |= !(monitor->job->options->heartbeat_events & HEARTBEAT_ON_START);
    if (ping->kind != PING_START)
        backlog_end_run(&monitor->backlog, ping->run_id);
    outbox_count(&monitor->all->outbox, ping);
    line_add(monitor, ping);
}

static bool wants_output(const struct job *job, enum heartbeat_event what) {
    enum heartbeat_output when = job->options->heartbeat_output;
    return (what == HEARTBEAT_ON_FAILURE && when != HEARTBEAT_OUTPUT_NEVER) ||
           (what == HEARTBEAT_ON_SUCCESS && when == HEARTBEAT_OUTPUT_ALWAYS);
}

/* `event` is NULL for a row that was parked. */
static void tell_monitor(struct monitor *monitor, const struct job *job, json_t *shared_row,
                         const struct event *event) {
    enum heartbeat_event what = row_event(shared_row);
    if (event && what != HEARTBEAT_ON_START)
        backlog_end_run(&monitor->backlog, event->run->id);
    if (!(job->options->heartbeat_events & what) ||
        (what == HEARTBEAT_ON_START && !monitor->target.service->hears_starts))
        return;
    CLEANUP(json_decrefp) json_t *row = json_copy(shared_row);
    CLEANUP(json_decrefp) json_t *address = monitor_address(monitor);
    (void) address_put(row, address);
    if (event && wants_output(job, what) && wants_output(monitor->job, what))
        row_put_output(row, event->output, event->output_size, monitor->text_limit);
    struct ping *ping = ping_new(row);
    outbox_save(&monitor->all->outbox, job->name, ping);
    enqueue(monitor, ping, event ? clock_steady_us() : LONG_AGO);
}

/* `job` may be an old definition. Then the monitors that it has lost hear how the run ends, since
 * they heard it start, and so do all that it has now. */
static void tell_monitors(struct heartbeat *heartbeat, struct job *job, json_t *row,
                          const struct event *event) {
    struct job *current = find_job(heartbeat, job->name);
    const struct strings *kept = current ? &current->options->heartbeats : &(struct strings){ 0 };
    const struct strings *had = &job->options->heartbeats;
    for (size_t place = 0; place < had->count; place++) {
        struct monitor *monitor = strings_contain(kept, had->items[place])
                                      ? NULL
                                      : monitor_get(&heartbeat->monitors, job, place);
        if (!monitor)
            continue;
        monitor->is_retired = true;
        tell_monitor(monitor, job, row, event);
    }
    for (size_t place = 0; place < kept->count; place++) {
        struct monitor *monitor = monitor_get(&heartbeat->monitors, current, place);
        if (monitor)
            tell_monitor(monitor, job, row, event);
    }
}

static void park(struct heartbeat *heartbeat, int64_t serial, const char *job, const char *row) {
    *APPEND(heartbeat->parked, heartbeat->parked_count) =
        (struct parked){ serial, xstrdup(job), xstrdup(row) };
}

static void adopt(struct heartbeat *heartbeat, int64_t serial, const char *name, const char *text) {
    struct job *job = find_job(heartbeat, name);
    bool is_for_later = heartbeat->only_job[0] != '\0' && strcmp(name, heartbeat->only_job) != 0;
    if (is_for_later || (!job && !heartbeat->list_is_complete)) {
        park(heartbeat, serial, name, text);
        return;
    }
    CLEANUP(json_decrefp) json_t *row = row_parse(text);
    struct monitor *monitor = row ? find_monitor(heartbeat, name, row) : NULL;
    if (monitor) {
        CLEANUP(json_decrefp) json_t *address = monitor_address(monitor);
        bool has_moved = address_put(row, address);
        struct ping *ping = ping_new(row);
        ping->serial = serial;
        ping->may_have_arrived = true;
        if (has_moved)
            outbox_save(&heartbeat->monitors.outbox, name, ping);
        enqueue(monitor, ping, LONG_AGO);
        return;
    }
    outbox_drop(&heartbeat->monitors.outbox, serial);
    if (!row || !address_is_for_all(row))
        log_say(LEVEL_WARNING, "heartbeat.failed", name, "a saved ping is dropped: %s",
                row ? "its monitor is no longer configured" : "it cannot be read");
    else if (job)
        tell_monitors(heartbeat, job, row, NULL);
}

void heartbeat_restore(struct heartbeat *heartbeat, int64_t serial, const char *job,
                       const char *ping) {
    struct outbox *outbox = &heartbeat->monitors.outbox;
    if (serial > outbox->last_serial)
        outbox->last_serial = outbox->released_serial = serial;
    /* A row for all monitors becomes new rows, whose serials must follow all that are restored. */
    CLEANUP(json_decrefp) json_t *row = row_parse(ping);
    if (row && address_is_for_all(row)) {
        park(heartbeat, serial, job, ping);
        heartbeat->adoption_is_due = true;
    } else {
        adopt(heartbeat, serial, job, ping);
    }
}

static void adopt_parked(struct heartbeat *heartbeat) {
    struct parked *parked = TAKE(heartbeat->parked);
    size_t count = heartbeat->parked_count;
    heartbeat->parked_count = 0;
    heartbeat->adoption_is_due = false;
    for (size_t i = 0; i < count; i++)
        adopt(heartbeat, parked[i].serial, parked[i].job, parked[i].row);
    free_parked(parked, count);
}

void heartbeat_report(struct heartbeat *heartbeat, const struct event *event) {
    if (event->kind != EVENT_FINISHED && event->kind != EVENT_MISSED && !event_begins_run(event))
        return;
    if (heartbeat->adoption_is_due)
        adopt_parked(heartbeat);
    /* A run recovered while its job was faulty has no definition that names its monitors. */
    bool names_monitors = event->job && event->job->options->heartbeats.count > 0;
    struct job *job = names_monitors ? event->job : find_job(heartbeat, event->run->job);
    if (job ? job->options->heartbeats.count == 0 : heartbeat->list_is_complete)
        return;
    CLEANUP(json_decrefp) json_t *entry = event_to_json(event);
    CLEANUP(json_decrefp) json_t *row = row_new(entry, clock_wall_us());
    if (job) {
        tell_monitors(heartbeat, job, row, event);
        return;
    }
    struct ping *ping = ping_new(row);
    outbox_save(&heartbeat->monitors.outbox, event->run->job, ping);
    park(heartbeat, ping->serial, event->run->job, ping->row);
    ping_free(ping);
}

void heartbeat_release(struct heartbeat *heartbeat) {
    if (heartbeat->adoption_is_due)
        adopt_parked(heartbeat);
    lines_release(&heartbeat->monitors);
}

void heartbeat_save_all(struct heartbeat *heartbeat) {
    const struct outbox *outbox = &heartbeat->monitors.outbox;
    const struct heartbeat_callbacks *callbacks = &outbox->callbacks;
    const struct ping *ping;
    TAILQ_FOREACH(ping, &outbox->pings, in_outbox)
        callbacks->save(callbacks->context, ping->serial, ping->backlog->job, ping->row);
    for (size_t i = 0; i < heartbeat->parked_count; i++) {
        const struct parked *parked = &heartbeat->parked[i];
        callbacks->save(callbacks->context, parked->serial, parked->job, parked->row);
    }
}

static void carry_over(struct heartbeat *heartbeat, struct monitor *monitor, bool site_is_new) {
    if (monitor->check && site_is_new) {
        provisioner_withdraw(&heartbeat->monitors.provisioner, monitor->check);
        check_forget(monitor->check);
    }
    CLEANUP(json_decrefp) json_t *before = monitor_address(monitor);
    struct monitor *heir = find_monitor(heartbeat, monitor->job->name, before);
    bool lingers = !heir && !monitor_is_own(monitor) && !TAILQ_EMPTY(&monitor->backlog.pings);
    if (heir != monitor && !lingers) {
        monitor_remove(monitor, heir);
        return;
    }
    if (lingers)
        monitor->is_retired |=
            heartbeat->list_is_complete || find_job(heartbeat, monitor->job->name);
    CLEANUP(json_decrefp) json_t *after = monitor_address(monitor);
    if (!json_equal(before, after))
        monitor_readdress(monitor);
    line_forgive(monitor->line);
}

static void set_up_checks(struct heartbeat *heartbeat, struct job *job) {
    const struct strings *urls = &job->options->heartbeats;
    for (size_t place = 0; place < urls->count && job->options->enabled; place++) {
        if (strcmp(urls->items[place], "auto") != 0)
            continue;
        struct check *check = monitor_get(&heartbeat->monitors, job, place)->check;
        if (!check->ping_url && !check->is_waiting)
            provisioner_submit(&heartbeat->monitors.provisioner, check, false);
    }
}

void heartbeat_configure(struct heartbeat *heartbeat, const struct settings *settings,
                         struct job *const *jobs, size_t job_count, bool list_is_complete,
                         const char *only_job) {
    struct monitors *all = &heartbeat->monitors;
    all->settings = settings;
    heartbeat->jobs = jobs;
    heartbeat->job_count = job_count;
    heartbeat->list_is_complete = list_is_complete;
    COPY_TEXT(heartbeat->only_job, only_job ? only_job : "");
    http_trust(all->http, settings->ca_file);
    pulse_configure(&heartbeat->pulse,
                    only_job || heartbeat->is_ending ? NULL : settings->heartbeat,
                    settings->heartbeat_interval_us);

    bool site_is_new = provisioner_configure(&all->provisioner, settings);
    for (struct monitor *monitor = TAILQ_FIRST(&all->list), *next; monitor; monitor = next) {
        next = TAILQ_NEXT(monitor, link);
        carry_over(heartbeat, monitor, site_is_new);
    }
    adopt_parked(heartbeat);
    for (size_t i = 0; i < job_count; i++)
        if (!only_job || strcmp(only_job, jobs[i]->name) == 0)
            set_up_checks(heartbeat, jobs[i]);
}

void heartbeat_hurry(struct heartbeat *heartbeat) {
    heartbeat->is_ending = true;
    pulse_configure(&heartbeat->pulse, NULL, 0);
    provisioner_hurry(&heartbeat->monitors.provisioner);
    struct monitor *monitor;
    TAILQ_FOREACH(monitor, &heartbeat->monitors.list, link)
        line_hurry(monitor->line);
}

void heartbeat_set_trouble(struct heartbeat *heartbeat, const char *trouble) {
    pulse_set_trouble(&heartbeat->pulse, trouble);
}

struct outbox_status heartbeat_outbox_status(const struct heartbeat *heartbeat) {
    const struct outbox *outbox = &heartbeat->monitors.outbox;
    const struct ping *oldest = TAILQ_FIRST(&outbox->pings);
    return (struct outbox_status){ outbox->depth, oldest ? oldest->queued_us : 0 };
}

json_t *heartbeat_job_status(const struct heartbeat *heartbeat, const struct job *job) {
    json_t *list = json_array();
    for (size_t place = 0; place < job->options->heartbeats.count; place++)
        (void) json_array_append_new(list, inspect_monitor(&heartbeat->monitors, job, place));
    return list;
}

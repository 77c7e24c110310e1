#include "config/jobs.h"

#include "base/words.h"
#include "config/entries.h"
#include "config/lines.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    STEPS_MAX = 1000,
    ENTRY_OVERHEAD_BYTES = 40, /* a pointer and the least allocation: most of a short variable */
};

/* What a first pass over the entries finds. */
struct draft {
    const struct section *section;
    uint64_t keys;
    struct schedule *schedule;
    uint32_t schedule_line;
    struct strings steps;
    bool is_whole; /* no entry is missing from its signature */
};

static bool has(const struct draft *draft, const struct key *key) {
    return draft->keys & key_bit(&job_keys, key);
}

static uint32_t line_of(const struct section *section, const char *key, const char *value) {
    for (size_t i = 0; i < section->entry_count; i++)
        if (strcasecmp(section->entries[i].key, key) == 0 &&
            (!value || strcmp(section->entries[i].value, value) == 0))
            return section->entries[i].line;
    return section->line;
}

static void read_schedule(struct load *load, struct draft *draft, const struct entry *entry) {
    const char *text = entry_text(load, &job_keys.keys[KEY_SCHEDULE], entry);
    struct cause cause;
    draft->schedule_line = entry->line;
    if (text && strstr(text, "://"))
        load_error(load, entry->line, "schedule: it holds a URL; a command goes in 'command'");
    else if (text && load_schedule(load, text, &draft->schedule, &cause) < 0)
        load_error(load, entry->line, "schedule: %s", cause.text);
}

static void read_entries(struct load *load, struct draft *draft) {
    const struct section *section = draft->section;
    load->places.size = 0;
    for (size_t i = 0; i < section->entry_count; i++) {
        const struct entry *entry = &section->entries[i];
        const struct key *key = entry_key(load, &job_keys, entry, &draft->keys);
        buffer_add(&load->places, &(char){ (char) (key ? key - job_keys.keys : 0) }, 1);
        if (key == &job_keys.keys[KEY_SCHEDULE])
            read_schedule(load, draft, entry);
        else if (key && !key->type && entry_text(load, key, entry))
            strings_add(&draft->steps, xstrdup(entry->value));
    }
}

static void check_required(struct load *load, const struct draft *draft) {
    const struct section *section = draft->section;
    bool has_schedule = has(draft, &job_keys.keys[KEY_SCHEDULE]);
    bool has_command = has(draft, &job_keys.keys[KEY_COMMAND]);
    bool has_steps = has(draft, &job_keys.keys[KEY_STEP]);
    if (!has_schedule)
        load_error(load, section->line, "job '%s' has no schedule", section->name);
    if (!has_command && !has_steps)
        load_error(load, section->line, "job '%s' has no command", section->name);
    if (has_command && has_steps)
        load_error(load, line_of(section, "step", NULL), "a job has a command or steps, not both");
    if (draft->steps.count > STEPS_MAX)
        load_error(load, section->line, "a job may have %d steps at most", STEPS_MAX);
}

/* Applies the section's options, less those whose keys are in `replaced`. */
static void apply_options(struct load *load, const struct section *section, uint64_t replaced,
                          struct job_options *options) {
    for (size_t i = 0; i < section->entry_count; i++) {
        const struct key *key = key_find(&job_keys, section->entries[i].key);
        if (key && key->type && (!(replaced & key_bit(&job_keys, key)) || (key->flags & KEY_ADDS)))
            entry_apply(load, key, &section->entries[i], options);
    }
}

/* The line of `heartbeat = word`, or 0. */
static uint32_t find_heartbeat(struct load *load, const struct section *section, const char *word) {
    const struct key *key = key_find(&job_keys, "heartbeat");
    for (size_t i = 0; i < section->entry_count; i++) {
        const struct entry *entry = &section->entries[i];
        const char *text = strcasecmp(entry->key, key->name) ? NULL : entry_text(load, key, entry);
        if (text && strcasecmp(text, word) == 0)
            return entry->line;
    }
    return 0;
}

void jobs_check_auto(struct load *load, const struct section *section) {
    uint32_t line = find_heartbeat(load, section, "auto");
    if (line != 0 && !load->config->settings.healthchecks_api_key)
        load_error(load, line, "heartbeat: auto needs healthchecks_api_key under [daemon]");
}

static void check_none(struct load *load, const struct section *section,
                       const struct job_options *options) {
    uint32_t line = find_heartbeat(load, section, "none");
    if (line != 0 && options->heartbeats.count > 0)
        load_error(load, line, "heartbeat: none cannot stand beside a monitor");
}

/* The zone of the schedule's prefix, else the one that is set, else the system's. */
static void settle_zone(struct load *load, const struct draft *draft, struct job_options *options) {
    const char *name = draft->schedule ? schedule_zone_name(draft->schedule) : NULL;
    if (!name && (options->zone || has(draft, key_find(&job_keys, "timezone"))))
        return;
    struct zone *zone;
    struct cause cause;
    if (load_zone(load, name ? name : "", &zone, &cause) < 0) {
        load_error(load, name ? draft->schedule_line : draft->section->line, "%s: %s",
                   name ? "schedule" : "the system's time zone", cause.text);
        return;
    }
    if (options->zone && has(draft, key_find(&job_keys, "timezone")) &&
        strcmp(zone_name(zone), zone_name(options->zone)) != 0)
        load_error(load, draft->schedule_line, "the schedule names the zone %s, but timezone is %s",
                   zone_name(zone), zone_name(options->zone));
    zone_unref(options->zone);
    options->zone = zone_ref(zone);
}

static struct job_options *build_options(struct load *load, const struct draft *draft) {
    struct job_options *options = job_options_new();
    size_t errors = load->errors_seen, warnings = load->warnings_seen;
    load->is_quiet = true;
    apply_options(load, &load->defaults, draft->keys, options);
    load->is_quiet = false;
    load->warnings_seen = warnings;
    if (load->errors_seen > errors)
        load_error(load, draft->section->line, "what it takes from [defaults] is no longer valid");

    apply_options(load, draft->section, 0, options);
    settle_zone(load, draft, options);
    check_none(load, draft->section, options);
    jobs_check_auto(load, draft->section);
    return options;
}

/* Text that is the same for two jobs if their options are, in whatever order they are written. */
static const char *sign_options(struct load *load, const struct draft *draft) {
    struct buffer *signature = &load->signature;
    const char *zone = draft->schedule ? schedule_zone_name(draft->schedule) : NULL;
    signature->size = 0;
    buffer_add_text(signature, zone ? zone : "");
    const char *places = load->places.data;
    for (uint64_t left = draft->keys >> KEY_FIRST_OPTION; left != 0; left &= left - 1) {
        const char mark[] = { '\n', (char) (KEY_FIRST_OPTION + __builtin_ctzll(left)) };
        for (size_t i = 0; i < load->places.size; i++)
            if (places[i] == mark[1]) {
                buffer_add(signature, mark, sizeof mark);
                buffer_add_text(signature, draft->section->entries[i].value);
            }
    }
    return signature->data;
}

static struct job_options *share_options(struct load *load, const struct draft *draft) {
    struct memo_slot *slot = memo_at(&load->options, sign_options(load, draft));
    load->option_bytes_in_file += load->signature.size + load->places.size * ENTRY_OVERHEAD_BYTES +
                                  (slot->value ? 0 : load->default_bytes);
    if (slot->value)
        return job_options_ref(slot->value);
    size_t problems = load->errors_seen + load->warnings_seen;
    struct job_options *options = build_options(load, draft);
    /* Otherwise the next job with the same fault would not hear of it. */
    if (load->errors_seen + load->warnings_seen == problems && draft->is_whole)
        slot->value = job_options_ref(options);
    return options;
}

/* As when all of its times fall into the hour that the zone skips. */
static void check_fires(struct load *load, const struct draft *draft, const struct zone *zone) {
    int64_t next;
    if (draft->schedule && zone && schedule_kind(draft->schedule) == SCHEDULE_CRON &&
        schedule_next(draft->schedule, zone, load->now, &next) < 0)
        load_error(load, draft->schedule_line, "schedule: it never fires in %s", zone_name(zone));
}

static bool is_set(const struct load *load, const struct draft *draft, const char *name) {
    return (draft->keys | load->default_keys) & key_bit(&job_keys, key_find(&job_keys, name));
}

/* A guess would run a job on every host that was meant for one, or the reverse. */
static void check_scope(struct load *load, const struct draft *draft,
                        const struct job_options *options) {
    bool has_cluster = load->config->settings.cluster || load->cluster_lacks_variable;
    if (has_cluster && !is_set(load, draft, "scope"))
        load_error(load, draft->section->line,
                   "in a cluster, a job or [defaults] must set scope to host or cluster");
    if (options->scope != SCOPE_CLUSTER || !draft->schedule)
        return;
    uint32_t line = line_of(draft->section, "scope", NULL);
    if (!has_cluster) /* the daemon may have it as a flag */
        (load->sources->runs_jobs ? load_error : load_warning)(
            load, line, "scope: cluster needs the cluster setting under [daemon]");
    if (!is_set(load, draft, "timezone") && !schedule_zone_name(draft->schedule))
        load_error(load, line, "scope: a cluster job needs a timezone, so that its hosts agree");
    if (schedule_kind(draft->schedule) == SCHEDULE_REBOOT)
        load_error(load, line, "scope: a cluster has no @reboot");
}

static void check_words(struct load *load, const struct section *section, const char *key,
                        const char *command) {
    CLEANUP(strings_free) struct strings words = { 0 };
    if (command && strpbrk(command, "\"'") && words_split(command, &words) < 0)
        load_error(load, line_of(section, key, command), "%s: a quote is left open", key);
}

static void check_without_shell(struct load *load, const struct draft *draft,
                                const struct job_options *options) {
    const char *key = has(draft, &job_keys.keys[KEY_STEP]) ? "step" : "command";
    for (size_t i = 0; i < draft->steps.count && i < STEPS_MAX; i++)
        check_words(load, draft->section, key, draft->steps.items[i]);
    check_words(load, draft->section, "on_success", options->on_success);
    check_words(load, draft->section, "on_failure", options->on_failure);
}

static bool name_is_valid(const char *name) {
    return consists_of(name, NAME_CHARACTERS) && strlen(name) <= JOB_NAME_MAX;
}

static bool is_misplaced_settings(const struct section *section) {
    return text_lookup(section->name, (const char *[]){ "defaults", "daemon" }, 2) >= 0 &&
           line_of(section, "schedule", NULL) == section->line;
}

struct job *jobs_build(struct load *load, const struct section *section) {
    if (load->option_bytes_in_file > OPTIONS_MAX_BYTES) {
        load_error(load, 0,
                   "with their variables and defaults, its jobs are larger than %d MiB; the rest "
                   "are not loaded",
                   OPTIONS_MAX_BYTES >> 20);
        return NULL;
    }
    size_t errors = load->errors_seen;
    if (!name_is_valid(section->name))
        load_error(load, section->line,
                   "a job's name is 1 to %d ASCII letters, digits, '_', '.' or '-'", JOB_NAME_MAX);
    struct draft draft = { .section = section };
    read_entries(load, &draft);
    draft.is_whole = load->errors_seen == errors;
    /* After a mistyped key or a broken line, the cause is already told. */
    if (load->errors_seen == errors && !section->is_faulty)
        check_required(load, &draft);
    CLEANUP(job_options_unrefp) struct job_options *options = share_options(load, &draft);
    check_fires(load, &draft, options->zone);
    check_scope(load, &draft, options);
    if (options->shell.count == 0)
        check_without_shell(load, &draft, options);
    bool is_good = load->errors_seen == errors && !section->is_faulty;
    struct job *job =
        is_good ? job_new(section->name, draft.schedule, options, &draft.steps) : NULL;
    strings_free(&draft.steps);
    return job;
}

bool jobs_define(struct load *load, const struct section *section) {
    if (load->sources->on_progress)
        load->sources->on_progress(load->sources->context);
    if (is_misplaced_settings(section)) {
        load_error(load, section->line, "[%s] belongs in hbcron.conf", section->name);
        return false;
    }
    if (load->definition_count == JOBS_MAX) {
        load_error(load, 0, "there are more than %d jobs; the rest are not loaded", JOBS_MAX);
        return false;
    }
    struct job *job = jobs_build(load, section);
    if (job || name_is_valid(section->name))
        *APPEND(load->definitions, load->definition_count) = (struct definition){
            .name = job ? job->name : xstrdup(section->name),
            .job = job,
            .origin = { load->file_at, section->line },
            .is_named_by_content = section->is_named_by_content,
        };
    return job;
}

void jobs_set_defaults(struct load *load, const struct section *section) {
    CLEANUP(job_options_unrefp) struct job_options *trial = job_options_new();
    for (size_t i = 0; i < section->entry_count; i++) {
        const struct entry *entry = &section->entries[i];
        size_t errors = load->errors_seen;
        const struct key *key = entry_key(load, &job_keys, entry, &load->default_keys);
        if (key && !key->type)
            load_error(load, entry->line, "'%s' can only stand in a job", key->name);
        else if (key)
            entry_apply(load, key, entry, trial);
        load->default_bytes += strlen(entry->value) + ENTRY_OVERHEAD_BYTES;
        /* Text that was good before is kept whole: a job must not lose its zone or its user. */
        if (load->errors_seen == errors || load->is_quiet)
            *APPEND(load->defaults.entries, load->defaults.entry_count) = *entry;
    }
    check_none(load, section, trial);
}

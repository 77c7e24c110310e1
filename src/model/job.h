/* A job's definition. It is immutable and reference-counted, so a run outlives a reload; jobs with
 * the same options or schedule share them, so an idle job costs little more than its text. */
#pragma once

#include "base/text.h"
#include "schedule/schedule.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

enum {
    JOB_NAME_MAX = 48,
    NODE_NAME_MAX = 64,
};

enum overlap {
    OVERLAP_SKIP,
    OVERLAP_QUEUE,
    OVERLAP_REPLACE,
    OVERLAP_ALLOW,
};

enum catch_up_mode {
    CATCH_UP_NONE,
    CATCH_UP_LATEST,
    CATCH_UP_ALL,
};

struct catch_up {
    enum catch_up_mode mode;
    int64_t max_age_us; /* or NEVER */
};

enum on_interrupt {
    ON_INTERRUPT_REPORT,
    ON_INTERRUPT_RESUME,
};

enum heartbeat_type {
    HEARTBEAT_FROM_URL,
    HEARTBEAT_HEALTHCHECKS,
    HEARTBEAT_UPTIME_KUMA,
    HEARTBEAT_CRONITOR,
    HEARTBEAT_SENTRY,
    HEARTBEAT_BETTERSTACK,
    HEARTBEAT_DEADMANSSNITCH,
    HEARTBEAT_GATUS,
    HEARTBEAT_GENERIC,
    HEARTBEAT_WEBHOOK,
};
extern const char *const heartbeat_type_names[HEARTBEAT_WEBHOOK + 1];

enum heartbeat_event {
    HEARTBEAT_ON_START = 1 << 0,
    HEARTBEAT_ON_SUCCESS = 1 << 1,
    HEARTBEAT_ON_FAILURE = 1 << 2, /* every result but success and missed */
    HEARTBEAT_ON_MISSED = 1 << 3,
};

enum heartbeat_output {
    HEARTBEAT_OUTPUT_NEVER,
    HEARTBEAT_OUTPUT_FAILURE,
    HEARTBEAT_OUTPUT_ALWAYS,
};

enum mail_on {
    MAIL_ON_FAILURE,
    MAIL_ON_OUTPUT,
    MAIL_ON_ALWAYS,
};

enum scope {
    SCOPE_HOST,
    SCOPE_CLUSTER,
};

struct exit_codes {
    uint64_t bits[4];
};

/* A string that is not set is NULL. */
struct job_options {
    uint32_t references;
    char *description;
    bool enabled;
    struct zone *zone;

    char *user, *group;
    struct strings shell; /* the program and its options; empty for `none` */
    char *directory;
    bool starts_at_home; /* without `directory`: at home, if there is one, as under cron */
    uint32_t umask;
    int32_t nice;
    struct strings env; /* NAME=value; the last of a name wins */
    char *env_file;
    int64_t timeout_us; /* or NEVER */
    bool timeout_is_set;
    int64_t kill_timeout_us;

    enum overlap overlap;
    char *lock;
    int64_t jitter_us;
    bool run_at_start;
    struct catch_up catch_up;
    uint32_t retries;
    int64_t retry_delay_us;
    enum on_interrupt on_interrupt;
    struct exit_codes success_codes;

    struct strings heartbeats; /* each "auto", or a URL with {job} and {node} still in it */
    enum heartbeat_type heartbeat_type;
    char *heartbeat_token;
    uint32_t heartbeat_events;
    enum heartbeat_output heartbeat_output;
    int64_t heartbeat_grace_us; /* 0: derive it */

    char *on_success, *on_failure;
    char *mail_to;
    enum mail_on mail_on;
    bool log_output;
    uint32_t keep_runs;
    enum scope scope;
};

struct job {
    uint32_t references;
    uint32_t step_count; /* 1 for a `command` */
    struct job_options *options;
    struct schedule *schedule;
    char name[]; /* followed by each step's command */
};

/* Options with every default but the zone, which the caller sets. */
struct job_options *job_options_new(void);
struct job_options *job_options_ref(struct job_options *options);
void job_options_unref(struct job_options *options);
DEFINE_CLEANUP(struct job_options *, job_options_unref)

/* Takes references of its own to `schedule` and `options`. */
struct job *job_new(const char *name, struct schedule *schedule, struct job_options *options,
                    const struct strings *steps);
struct job *job_ref(struct job *job);
void job_unref(struct job *job);
DEFINE_CLEANUP(struct job *, job_unref)

/* Whether hosts share it, through the cluster. */
bool job_is_shared(const struct job *job);
/* The command of a step, counted from 0. */
const char *job_step(const struct job *job, uint32_t step);
/* Its fixed delay on that node. */
int64_t job_jitter_us(const struct job *job, const char *node_name);
/* The wait after the failure of `attempt`, counted from 1. */
int64_t job_retry_delay_us(const struct job *job, uint32_t attempt);
/* `url` with {job} and {node} filled in, percent-encoded. The caller frees it. */
char *job_fill_url(const char *url, const char *job_name, const char *node_name);

void exit_codes_add(struct exit_codes *codes, uint8_t code);
bool exit_codes_contain(const struct exit_codes *codes, int32_t code);

/* What the ledger remembers of a job. */
struct job_state {
    int64_t cursor;              /* its newest decided instant */
    uint64_t fingerprint;        /* of the schedule and zone that the cursor belongs to */
    int64_t paused_until_us;     /* 0, a time, or NEVER */
    int64_t unrecorded_until_us; /* what was due by then may have run without a record; or 0 */
    bool retired;                /* removed or disabled: it owes nothing for the time since */
};

#include "model/run.h"

#include "base/duration.h"

#include <inttypes.h>
#include <string.h>

const char *const trigger_names[] = {
    [TRIGGER_SCHEDULE] = "schedule", [TRIGGER_CATCH_UP] = "catch_up",
    [TRIGGER_START] = "start",       [TRIGGER_REBOOT] = "reboot",
    [TRIGGER_MANUAL] = "manual",     [TRIGGER_BACKFILL] = "backfill",
};

bool trigger_serves_occurrence(enum trigger trigger) {
    return trigger == TRIGGER_SCHEDULE || trigger == TRIGGER_CATCH_UP ||
           trigger == TRIGGER_BACKFILL;
}

const char *const result_names[] = {
    [RESULT_SUCCESS] = "success",         [RESULT_FAILURE] = "failure",
    [RESULT_TIMEOUT] = "timeout",         [RESULT_KILLED] = "killed",
    [RESULT_INTERRUPTED] = "interrupted", [RESULT_MISSED] = "missed",
};

const char *const reason_names[] = {
    [REASON_OVERLAP] = "overlap",
    [REASON_DOWNTIME] = "downtime",
    [REASON_UNRECORDED] = "unrecorded",
    [REASON_CLUSTER] = "cluster",
};

static const char *const reason_texts[] = {
    [REASON_OVERLAP] = "an earlier run had not ended",
    [REASON_DOWNTIME] = "hbcron was not running, or the clock jumped",
    [REASON_UNRECORDED] = "the ledger was unwritable, so it may have run",
    [REASON_CLUSTER] = "the cluster's database could not be reached",
};

static void put_stretch(const struct run_record *run, json_t *object) {
    json_put_text(object, "reason", reason_names[run->reason]);
    json_put_integer(object, "count", run->missed_count);
    if (run->count_is_lower_bound)
        json_put(object, "count_is_lower_bound", json_true());
    json_put_text(object, "last_scheduled", time_format(run->last_missed, 0).text);
}

static void put_ending(const struct run_record *run, json_t *object) {
    if (run->exit_code >= 0)
        json_put_integer(object, "exit_code", run->exit_code);
    if (run->signal > 0)
        json_put_integer(object, "signal", run->signal);
    json_put_integer(object, "duration_ms", run->duration_us / MILLISECOND_US);
    json_put_integer(object, "cpu_ms", run->cpu_us / MILLISECOND_US);
    json_put_integer(object, "max_rss_kb", run->max_rss_kb);
}

void run_put_json(const struct run_record *run, json_t *object) {
    json_put_text(object, "job", run->job);
    json_put_text(object, "run_id", SD_ID128_TO_UUID_STRING(run->id));
    json_put_text(object, "scheduled", time_format(run->scheduled, 0).text);
    json_put_text(object, "timezone", run->timezone);
    json_put_text(object, "trigger", trigger_names[run->trigger]);
    json_put_text(object, "node", run->node);
    if (run->attempt > 0)
        json_put_integer(object, "attempt", run->attempt);
    if (run->attempt > 0 && run->step_count > 1)
        json_put_integer(object, "step", run->steps_done + (run->steps_done < run->step_count));
    if (run->result == RESULT_NONE)
        return;
    json_put_text(object, "result", result_names[run->result]);
    json_put_text(object, "detail", run->detail);
    if (run->result == RESULT_MISSED)
        put_stretch(run, object);
    else
        put_ending(run, object);
}

static void summarize_stretch(const struct run_record *run, struct buffer *out) {
    if (run->missed_count > 1)
        buffer_printf(out, "%s%" PRId64 " occurrences from %s to ",
                      run->count_is_lower_bound ? "at least " : "", run->missed_count,
                      time_format(run->scheduled, 0).text);
    buffer_printf(out, "%s (%s: %s)", time_format(run->last_missed, 0).text,
                  reason_names[run->reason],
                  run->detail[0] != '\0' ? run->detail : reason_texts[run->reason]);
}

static void summarize_ending(const struct run_record *run, struct buffer *out) {
    const char *signal_name = run->signal > 0 ? sigabbrev_np(run->signal) : NULL;
    if (run->detail[0] != '\0')
        buffer_add_text(out, run->detail);
    else if (signal_name)
        buffer_printf(out, "signal SIG%s", signal_name);
    else if (run->signal > 0)
        buffer_printf(out, "signal %" PRId32, run->signal);
    else if (run->exit_code >= 0)
        buffer_printf(out, "exit code %" PRId32, run->exit_code);
    else
        buffer_add_text(out, "no exit status");
    if (run->attempt > 0 && run->step_count > 1 && run->steps_done < run->step_count)
        buffer_printf(out, ", in step %" PRIu32 " of %" PRIu32, run->steps_done + 1,
                      run->step_count);
    if (run->attempt > 1)
        buffer_printf(out, ", on attempt %" PRIu32, run->attempt);
    if (run->duration_us > 0)
        buffer_printf(out, ", after %s", duration_format_roughly(run->duration_us).text);
}

char *run_summary(const struct run_record *run) {
    struct buffer out = { 0 };
    if (run->result == RESULT_NONE)
        return xstrdup(run->phase == PHASE_WAITING ? "waiting" : "running");
    buffer_printf(&out, "%s: ", result_names[run->result]);
    if (run->result == RESULT_MISSED)
        summarize_stretch(run, &out);
    else
        summarize_ending(run, &out);
    return buffer_take(&out);
}

int run_exit_status(const struct run_record *run) {
    if (run->result == RESULT_SUCCESS)
        return 0;
    if (run->signal > 0)
        return 128 + run->signal;
    return run->exit_code > 0 ? run->exit_code : 1;
}

/* Between runs and their children: what a child is given, and where its output and end go. */
#include "engine/internal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct trace *trace_get(struct engine *engine, sd_id128_t run_id) {
    struct trace *trace = index_find(&engine->traces, &run_id);
    if (trace)
        return trace;
    trace = xcalloc(1, sizeof *trace);
    trace->run_id = run_id;
    return index_add(&engine->traces, trace);
}

void trace_free(void *trace) {
    buffer_free(&((struct trace *) trace)->output);
    free(trace);
}

void trace_drop(struct engine *engine, sd_id128_t run_id) {
    struct trace *trace = index_find(&engine->traces, &run_id);
    if (!trace)
        return;
    index_remove(&engine->traces, trace);
    trace_free(trace);
}

const char *engine_output(const struct engine *engine, sd_id128_t run_id, size_t *ret_size) {
    const struct trace *trace = index_find(&engine->traces, &run_id);
    *ret_size = trace ? MIN(trace->output.size, OUTPUT_TAIL_BYTES) : 0;
    return *ret_size > 0 ? trace->output.data + trace->output.size - *ret_size : NULL;
}

static void keep_tail(struct buffer *output, const char *bytes, size_t size) {
    size_t kept = MIN(size, OUTPUT_TAIL_BYTES);
    if (output->size + kept > 2 * OUTPUT_TAIL_BYTES)
        buffer_drop_front(output, output->size + kept - OUTPUT_TAIL_BYTES);
    buffer_add(output, bytes + size - kept, kept);
}

void engine_hold_run(struct engine *engine, sd_id128_t run_id, bool hold) {
    processes_hold_step(engine->processes, run_id, hold);
}

static void on_output(void *context, const struct child_tag *tag, enum stream stream,
                      const char *bytes, size_t size) {
    struct engine *engine = context;
    struct trace *trace = index_find(&engine->traces, &tag->run_id);
    if (tag->role != CHILD_STEP || !trace)
        return;
    keep_tail(&trace->output, bytes, size);
    if (engine->setup.listener.on_output)
        engine->setup.listener.on_output(engine->setup.listener.context, tag, stream, bytes, size);
}

static json_t *child_entry(enum log_level level, const char *event, const char *message,
                           const struct child_tag *tag) {
    json_t *entry = log_entry(level, event, message);
    json_put_text(entry, "job", tag->job);
    json_put_text(entry, "run_id", SD_ID128_TO_UUID_STRING(tag->run_id));
    json_put_text(entry, "child", child_role_names[tag->role]);
    return entry;
}

static void on_lines(void *context, const struct child_tag *tag, enum stream stream,
                     const char *lines, size_t size) {
    struct engine *engine = context;
    if (engine->setup.only_job && tag->role == CHILD_STEP)
        return; /* the listener shows it as it is */
    json_t *entry = child_entry(LEVEL_INFO, "run.output", "", tag);
    json_put_text(entry, "stream", stream == STREAM_STDOUT ? "stdout" : "stderr");
    log_write_lines(entry, lines, size);
    processes_set_lag(engine->processes, log_lag());
}

static void log_failed_follower(const struct child_tag *tag, const struct child_exit *exit) {
    struct run_record ending = {
        .result = exit->timed_out ? RESULT_TIMEOUT
                  : exit->stopped ? RESULT_KILLED
                                  : RESULT_FAILURE,
        .exit_code = exit->exit_code,
        .signal = exit->signal,
    };
    COPY_TEXT(ending.detail, exit->error);
    CLEANUP(freep) char *summary = run_summary(&ending);
    CLEANUP(freep) char *message = xasprintf("%s: %s", child_role_names[tag->role], summary);
    log_write(child_entry(LEVEL_ERROR, tag->role == CHILD_HOOK ? "hook.failed" : "mail.failed",
                          message, tag));
}

static void on_child_exit(void *context, const struct child_tag *tag,
                          const struct child_exit *exit) {
    struct engine *engine = context;
    size_t output_size;
    (void) engine_output(engine, tag->run_id, &output_size);
    if (tag->role == CHILD_STEP)
        scheduler_exited(engine->scheduler, tag->run_id, exit, output_size > 0, engine_now());
    else if (exit->exit_code != 0 || exit->stopped)
        log_failed_follower(tag, exit);
}

struct process_callbacks children_callbacks(struct engine *engine) {
    return (struct process_callbacks){
        .on_output = on_output, .on_lines = on_lines, .on_exit = on_child_exit, .context = engine
    };
}

static struct child_tag tag_for(const struct engine *engine, const struct action *action) {
    struct child_tag tag = {
        .run_id = action->run->id,
        .role = action->role,
        /* Output that is shown goes through the log's queue too, and must wait like the rest. */
        .logs_output = action->job->options->log_output || action->role == CHILD_MAIL ||
                       (engine->setup.only_job && action->role == CHILD_STEP),
    };
    COPY_TEXT(tag.job, action->name);
    return tag;
}

static struct strings run_variables(const struct run_record *run) {
    struct strings variables = { 0 };
    strings_add(&variables, xasprintf("HBCRON_JOB=%s", run->job));
    strings_add(&variables, xasprintf("HBCRON_ATTEMPT=%" PRIu32, run->attempt));
    strings_add(&variables,
                xasprintf("HBCRON_SCHEDULED_TIME=%s", time_format(run->scheduled, 0).text));
    strings_add(&variables, xasprintf("HBCRON_SCHEDULED_EPOCH=%" PRId64, run->scheduled));
    if (run->fence > 0)
        strings_add(&variables, xasprintf("HBCRON_FENCE=%" PRId64, run->fence));
    return variables;
}

static void add_result_variables(struct strings *variables, const struct run_record *run) {
    CLEANUP(freep) char *summary = run_summary(run);
    strings_add(variables, xasprintf("HBCRON_RESULT=%s", result_names[run->result]));
    strings_add(variables, xasprintf("HBCRON_SUMMARY=%s", summary));
    strings_add(variables,
                xasprintf("HBCRON_DURATION_MS=%" PRId64, run->duration_us / MILLISECOND_US));
    if (run->exit_code >= 0)
        strings_add(variables, xasprintf("HBCRON_EXIT_CODE=%" PRId32, run->exit_code));
    if (run->signal > 0)
        strings_add(variables, xasprintf("HBCRON_SIGNAL=%" PRId32, run->signal));
    if (run->reason != REASON_NONE)
        strings_add(variables, xasprintf("HBCRON_REASON=%s", reason_names[run->reason]));
}

/* Whatever kept the job from starting must not also keep the news of it from going out. */
static void spawn_mail(struct engine *engine, const struct action *action,
                       struct spawn_request request) {
    const struct run_record *run = action->run;
    struct job_options options = *request.options;
    if (run->result == RESULT_FAILURE && run->exit_code < 0 && run->signal == 0) {
        options.user = options.group = NULL;
        options.env = (struct strings){ 0 };
        options.nice = 0;
    }
    CLEANUP(strings_free) struct strings arguments = { 0 };
    strings_add(&arguments, xstrdup("sendmail"));
    strings_add(&arguments, xstrdup("-i"));
    strings_add(&arguments, xstrdup("-t"));
    struct event event = {
        .run = run, .job = action->job, .output = request.input, .output_size = request.input_size
    };
    CLEANUP(freep) char *message = mail_compose(&event, engine->config->settings.node_name);

    request.options = &options;
    request.arguments = &arguments;
    request.input = message;
    request.input_size = strlen(message);
    processes_spawn(engine->processes, &request, 1, &(struct session){ 0 });
}

static struct spawn_request request_for(const struct engine *engine, const struct action *action,
                                        struct strings *variables) {
    *variables = run_variables(action->run);
    return (struct spawn_request){
        .tag = tag_for(engine, action),
        .options = action->job->options,
        .command = action->text,
        .variables = variables,
        .start_us = engine->start_us,
        .timeout_us = action->timeout_us,
    };
}

void children_spawn_steps(struct engine *engine, const struct action *actions, size_t count) {
    CLEANUP(freep) struct spawn_request *requests = xcalloc(count, sizeof *requests);
    CLEANUP(freep) struct strings *variables = xcalloc(count, sizeof *variables);
    CLEANUP(freep) struct session *sessions = xcalloc(count, sizeof *sessions);
    for (size_t i = 0; i < count; i++)
        requests[i] = request_for(engine, &actions[i], &variables[i]);
    processes_spawn(engine->processes, requests, count, sessions);
    for (size_t i = 0; i < count; i++) {
        strings_free(&variables[i]);
        trace_get(engine, actions[i].run->id)->session = sessions[i];
        store_put_session(engine->store, actions[i].run->id, &sessions[i]);
        commit_want(engine, URGENCY_LOW);
    }
}

void children_spawn_follower(struct engine *engine, const struct action *action) {
    CLEANUP(strings_free) struct strings variables = { 0 };
    struct spawn_request request = request_for(engine, action, &variables);
    add_result_variables(&variables, action->run);
    request.input = engine_output(engine, action->run->id, &request.input_size);
    if (action->role == CHILD_MAIL)
        spawn_mail(engine, action, request);
    else
        processes_spawn(engine->processes, &request, 1, &(struct session){ 0 });
}

void children_stop(struct engine *engine, const struct action *action) {
    sd_id128_t run_id = action->run->id;
    int64_t grace_us = action->job->options->kill_timeout_us;
    if (action->run->fence > 0 && engine->cluster)
        grace_us = MIN(grace_us, cluster_grace_us(engine->cluster));
    struct child_tag tag = tag_for(engine, action);
    if (processes_have_step(engine->processes, run_id))
        processes_stop(engine->processes, run_id, grace_us);
    else
        processes_stop_survivors(engine->processes, &tag, &trace_get(engine, run_id)->session,
                                 grace_us);
}

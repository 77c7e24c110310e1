/* The ledger has a finished run's output; only the daemon has that of one in progress. */
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/remote.h"
#include "cli/runs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ID_PREFIX_MIN = 4,
    RUNS_SEARCHED = 100, /* for one that had a child, among missed and waiting ones */
};

struct subject {
    const struct invocation *invocation;
    struct past *past;
    const char *job; /* NULL if a run was named */
    struct run_record run;
    bool has_run;
    struct buffer output; /* for --json */
};

static bool looks_like_id(const char *word) {
    return strlen(word) >= ID_PREFIX_MIN && word[strspn(word, "0123456789abcdefABCDEF-")] == '\0';
}

static void choose(struct subject *subject, const struct run_record *run) {
    subject->run = *run;
    subject->has_run = true;
}

/* A job's name wins over a run's id. */
static int find_subject(struct subject *subject, const char *word) {
    CLEANUP(run_list_free) struct run_list runs = { 0 };
    struct history_query query = { .job = word, .limit = RUNS_SEARCHED };
    int status = run_list_read(&runs, subject->past, &query);
    if (status == 0 && runs.count == 0 && looks_like_id(word)) {
        query = (struct history_query){ .id_prefix = word, .limit = 2 };
        status = run_list_read(&runs, subject->past, &query);
        if (runs.count > 1)
            return cli_fail("several runs begin with %s; give more of the id", word);
        if (runs.count == 1) {
            choose(subject, &runs.runs[0].record);
            return 0;
        }
    }
    subject->job = word;
    for (size_t i = 0; i < runs.count && !subject->has_run; i++)
        if (runs.runs[i].record.attempt > 0)
            choose(subject, &runs.runs[i].record);
    if (status == 0 && runs.count == 0)
        status = cli_check_job_name(subject->invocation, subject->past->store, word);
    return status;
}

/* Read afresh: the run may have ended since it was found. */
static int show_stored(struct subject *subject) {
    CLEANUP(run_list_free) struct run_list runs = { 0 };
    struct history_query query = { .id_prefix = SD_ID128_TO_UUID_STRING(subject->run.id),
                                   .with_output = true };
    int status = subject->has_run ? run_list_read(&runs, subject->past, &query) : 0;
    if (runs.count == 0)
        return status;
    subject->run = runs.runs[0].record;
    if (subject->invocation->json)
        buffer_add(&subject->output, runs.runs[0].output, runs.runs[0].output_size);
    else
        output_print(stdout, runs.runs[0].output, runs.runs[0].output_size);
    return 0;
}

static bool on_reply(void *context, json_t *reply) {
    struct subject *subject = context;
    const json_t *event = json_object_get(reply, "event");
    if (event)
        log_write(json_deep_copy(event));
    if (json_get_text(reply, "tail"))
        buffer_add_text(&subject->output, json_get_text(reply, "tail"));
    if (!json_is_false(json_object_get(reply, "has_tail")))
        return true;
    return show_stored(subject) == 0 && (subject->job || subject->run.phase != PHASE_FINISHED);
}

static int ask_daemon(struct subject *subject, int fd, bool follows) {
    const char *id = SD_ID128_TO_UUID_STRING(subject->run.id);
    json_t *request = json_pack("{sssbsb}", "command", "logs", "follow", follows, "as_text",
                                subject->invocation->json);
    json_put_text(request, "tail_of", subject->has_run ? id : NULL);
    if (follows)
        json_put_text(request, subject->job ? "job" : "run_id", subject->job ? subject->job : id);
    return remote_ask(fd, request, follows ? PATIENCE_ENDLESS : PATIENCE_SHORT, on_reply, subject);
}

static bool is_elsewhere(const struct subject *subject) {
    CLEANUP(run_list_free) struct run_list here = { 0 };
    struct history_query query = { .id_prefix = SD_ID128_TO_UUID_STRING(subject->run.id) };
    return subject->run.fence > 0 &&
           run_list_read(&here, &(struct past){ subject->past->store, NULL, false }, &query) == 0 &&
           here.count == 0;
}

static int show(struct subject *subject) {
    const struct invocation *invocation = subject->invocation;
    bool follows = cli_flag(invocation, "follow");
    bool is_live = subject->has_run && subject->run.phase != PHASE_FINISHED;
    if (!subject->has_run && !follows)
        return cli_fail("%s has not run yet", subject->job);
    if (subject->has_run && is_elsewhere(subject) && !(follows && subject->job))
        return cli_fail("run %.8s was on %s, which has its output",
                        SD_ID128_TO_STRING(subject->run.id), subject->run.node);
    if (!is_live && !(follows && subject->job))
        return show_stored(subject);
    int fd = remote_connect(invocation, true);
    if (fd != -ECONNREFUSED)
        return fd < 0 ? EXIT_FAILURE : ask_daemon(subject, fd, follows);
    int status = show_stored(subject);
    return status == 0 && follows ? cli_fail("no daemon is running, so nothing can follow")
                                  : status;
}

static int run(const struct invocation *invocation) {
    if (invocation->json && cli_flag(invocation, "follow"))
        return cli_misuse(invocation, "--json prints one document, so it cannot follow");
    const char *word = invocation->arguments[0];
    CLEANUP(past_close) struct past past = { 0 };
    int status = past_open(&past, invocation, looks_like_id(word) ? NULL : word);
    struct subject subject = { .invocation = invocation, .past = &past };
    if (status == 0)
        status = find_subject(&subject, word);
    if (status == 0)
        status = show(&subject);
    if (status == 0 && invocation->json) {
        json_t *document = run_to_json(&subject.run);
        json_put(document, "output", json_bytes(subject.output.data, subject.output.size));
        cli_print_json(document);
    }
    buffer_free(&subject.output);
    return status;
}

const struct command command_logs = {
    .name = "logs",
    .arguments = "JOB|RUN",
    .least_arguments = 1,
    .most_arguments = 1,
    .summary = "show the output of a run, or of a job's latest",
    .flags =
        (const struct flag[]){
            { "follow", 'f', NULL, "go on showing output as it comes" },
            { 0 },
        },
    .has_json = true,
    .run = run,
};

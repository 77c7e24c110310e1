/* Runs the occurrences of a span that have not succeeded, oldest first, one at a time. */
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/ledger.h"
#include "cli/runner.h"
#include "cli/shared.h"
#include "cli/survey.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    OCCURRENCES_MAX = 100000, /* more is surely a slip in a date */
};

struct plan {
    const char *job;
    struct schedule *schedule;
    struct zone *zone;
    int64_t from, to;
    int64_t *instants; /* ascending */
    bool *is_settled;  /* it has succeeded, or its run is unfinished */
    size_t count;
};

/* Between these instants the records tell what has succeeded. Either may be 0. */
struct bounds {
    const char *job;
    int64_t pruned_through, owed_after;
};

static void plan_free(struct plan *plan) {
    schedule_unref(plan->schedule);
    zone_unref(plan->zone);
    free(plan->instants);
    free(plan->is_settled);
}

/* As the daemon has it, if one runs: it may have been given other files than we were. */
static int read_schedule(const struct invocation *invocation, struct plan *plan) {
    CLEANUP(json_decrefp) json_t *document = NULL;
    int status = survey(invocation, plan->job, &document);
    if (status != 0)
        return status;
    const json_t *job = json_array_get(json_object_get(document, "jobs"), 0);
    const char *schedule = json_get_text(job, "schedule"), *zone = json_get_text(job, "timezone");
    if (!schedule || !zone)
        return cli_fail("job '%s' is faulty or removed; 'hbcron status %s' says more", plan->job,
                        plan->job);
    struct cause cause;
    int r = strcmp(zone, "localtime") == 0 ? zone_load_system(&plan->zone, &cause)
                                           : zone_load(zone, &plan->zone, &cause);
    if (r < 0 || schedule_parse(schedule, &plan->schedule, &cause) < 0)
        return cli_fail("%s", cause.text);
    return 0;
}

static int read_time(const struct invocation *invocation, const struct plan *plan, const char *flag,
                     int64_t *ret) {
    const char *text = cli_flag(invocation, flag);
    struct cause cause;
    if (!text)
        return cli_misuse(invocation, "backfill needs --%s", flag);
    if (zone_parse_time(plan->zone, text, ret, &cause) < 0)
        return cli_misuse(invocation, "--%s: %s", flag, cause.text);
    return 0;
}

static int list_instants(const struct invocation *invocation, struct plan *plan) {
    int status = read_time(invocation, plan, "from", &plan->from);
    if (status == 0)
        status = read_time(invocation, plan, "to", &plan->to);
    if (status != 0)
        return status;
    if (plan->to < plan->from)
        return cli_misuse(invocation, "--to is before --from");
    int64_t now = clock_wall_us() / SECOND_US, last = MIN(plan->to, now);
    for (int64_t next = plan->from - 1;
         schedule_next(plan->schedule, plan->zone, next, &next) == 0 && next <= last;) {
        if (plan->count == OCCURRENCES_MAX)
            return cli_fail("that span has more than %d occurrences", OCCURRENCES_MAX);
        *APPEND(plan->instants, plan->count) = next;
    }
    plan->is_settled = xcalloc(plan->count, sizeof *plan->is_settled);
    return 0;
}

static int compare_instants(const void *a, const void *b) {
    const int64_t *left = a, *right = b;
    return (*left > *right) - (*left < *right);
}

static void note_run(const struct plan *plan, const struct run_record *run) {
    const int64_t *instant =
        bsearch(&run->scheduled, plan->instants, plan->count, sizeof *instant, compare_instants);
    if (instant && trigger_serves_occurrence(run->trigger) &&
        (run->phase != PHASE_FINISHED || run->result == RESULT_SUCCESS))
        plan->is_settled[instant - plan->instants] = true;
}

static void note_summary(void *bounds, const struct job_summary *summary) {
    ((struct bounds *) bounds)->pruned_through = summary->pruned_through;
}

static void note_state(void *context, const char *name, const struct job_state *state) {
    struct bounds *bounds = context;
    if (strcmp(name, bounds->job) == 0)
        bounds->owed_after = owed_after(state);
}

static int ask_bounds(const char *cluster, struct bounds *bounds) {
    CLEANUP(json_decrefp) json_t *answer = NULL;
    int status = shared_ask(cluster, bounds->job, json_pack("{ss}", "ask", "status"), &answer);
    const json_t *job = json_object_get(json_object_get(answer, "jobs"), bounds->job);
    bounds->pruned_through = json_get_integer(job, "pruned_through");
    bounds->owed_after = owed_after(&(struct job_state){
        .cursor = json_get_integer(job, "cursor"),
        .paused_until_us = json_get_integer(job, "paused_until_us"),
        .retired = json_get_integer(job, "fingerprint") == 0,
    });
    return status;
}

static int read_bounds(const struct past *past, struct bounds *bounds) {
    struct cause cause;
    if (past->cluster)
        return ask_bounds(past->cluster, bounds);
    if (past->store &&
        (store_each_job(past->store, note_state, bounds, &cause) < 0 ||
         history_each_summary(past->store, bounds->job, note_summary, bounds, &cause) < 0))
        return cli_fail("%s", cause.text);
    return 0;
}

static int check_bounds(const struct plan *plan, int64_t pruned_through, int64_t last_decided) {
    if (plan->instants[0] <= pruned_through)
        return cli_fail("results up to %s have been pruned, so some may have been successes; "
                        "begin later than that",
                        time_format(pruned_through, 0).text);
    /* By their turn here, the schedule may have run them. */
    if (last_decided > 0 && plan->instants[plan->count - 1] > last_decided)
        return cli_fail("what comes after %s is still for the schedule to run or miss; end no "
                        "later than that",
                        time_format(last_decided, 0).text);
    return 0;
}

static int open_state_dir(const char *folder, int *ret) {
    struct cause cause;
    if (access(folder, F_OK) < 0) /* taking its lock makes it */
        closep(&(int){ store_lock(folder, false, &cause) });
    *ret = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return *ret < 0 ? cli_fail("cannot keep state in %s: %s", folder, strerror(errno)) : 0;
}

/* Two backfills of a job would each run what neither had yet seen succeed. So each marks the job's
 * byte of the state folder, for as long as `*ret` is open. A folder takes only shared locks: of two
 * that come at once both may give way, but both never go on. */
static int keep_others_out(const struct invocation *invocation, const char *job, int *ret) {
    CLEANUP(freep) char *folder = cli_state_dir(invocation);
    if (!folder || open_state_dir(folder, ret) != 0)
        return EXIT_FAILURE;
    struct flock ours = { .l_type = F_RDLCK,
                          .l_start = (off_t) (hash_text(HASH_START, job) >> 2),
                          .l_len = 1 };
    struct flock other = ours;
    other.l_type = F_WRLCK;
    if (fcntl(*ret, F_OFD_SETLK, &ours) < 0 || fcntl(*ret, F_OFD_GETLK, &other) < 0)
        return cli_fail("cannot lock %s: %s", folder, strerror(errno));
    return other.l_type == F_UNLCK ? 0 : cli_fail("another backfill of %s is under way", job);
}

static int drop_settled(const struct invocation *invocation, struct plan *plan) {
    CLEANUP(past_close) struct past past = { 0 };
    CLEANUP(run_list_free) struct run_list runs = { 0 };
    struct history_query query = { .job = plan->job, .since = plan->instants[0] };
    struct bounds before = { .job = plan->job }, after = before;
    /* In this order, what happens between the reads can only make us refuse. */
    if (past_open(&past, invocation, plan->job) != 0 || read_bounds(&past, &before) != 0 ||
        run_list_read(&runs, &past, &query) != 0 || past.is_partial ||
        read_bounds(&past, &after) != 0 ||
        check_bounds(plan, after.pruned_through, before.owed_after) != 0)
        return EXIT_FAILURE;
    for (size_t i = 0; i < runs.count; i++)
        note_run(plan, &runs.runs[i].record);
    size_t kept = 0;
    for (size_t i = 0; i < plan->count; i++)
        if (!plan->is_settled[i])
            plan->instants[kept++] = plan->instants[i];
    plan->count = kept;
    return 0;
}

static struct short_text local_time(const struct plan *plan, size_t place) {
    int64_t instant = plan->instants[place];
    return time_format(instant, zone_offset(plan->zone, instant));
}

static void list_plan(const struct invocation *invocation, const struct plan *plan, json_t *runs) {
    for (size_t i = 0; i < plan->count; i++)
        if (invocation->json)
            (void) json_array_append_new(
                runs, json_pack("{ss}", "scheduled", time_format(plan->instants[i], 0).text));
        else
            print_line(COLOUR_NONE, "%s", local_time(plan, i).text);
    if (!invocation->json)
        print_line(COLOUR_NONE, "%zu occurrence%s of %s would run.", plan->count,
                   plural(plan->count), plan->job);
}

static int run_plan(const struct invocation *invocation, const struct plan *plan, json_t *runs) {
    CLEANUP(runner_close) struct runner runner = { .fd = -1 };
    int status = runner_open(&runner, invocation);
    runner.is_quiet = true;
    size_t successes = 0;
    for (size_t i = 0; status == 0 && i < plan->count; i++) {
        status = runner_run(&runner, &plan->instants[i]);
        if (status != 0)
            break;
        json_t *event = json_object_get(runner.outcome, "event");
        bool succeeded = json_get_integer(runner.outcome, "status") == 0;
        successes += succeeded;
        if (invocation->json)
            (void) json_array_append(runs, event);
        else
            print_line(succeeded ? COLOUR_NONE : COLOUR_RED, "[%zu/%zu] %s  %s", i + 1, plan->count,
                       local_time(plan, i).text, json_get_text(event, "msg"));
        (void) fflush(stdout);
    }
    if (!invocation->json)
        print_line(COLOUR_NONE, "%zu of %zu succeeded.", successes, plan->count);
    return successes < plan->count;
}

static int run(const struct invocation *invocation) {
    CLEANUP(plan_free) struct plan plan = { .job = invocation->arguments[0] };
    CLEANUP(closep) int lock_fd = -1;
    bool is_dry = cli_flag(invocation, "dry-run");
    int status = read_schedule(invocation, &plan);
    if (status == 0)
        status = list_instants(invocation, &plan);
    if (status == 0 && plan.count > 0 && !is_dry)
        status = keep_others_out(invocation, plan.job, &lock_fd);
    if (status == 0 && plan.count > 0)
        status = drop_settled(invocation, &plan);
    if (status != 0)
        return status;
    CLEANUP(json_decrefp) json_t *runs = json_array();
    if (is_dry)
        list_plan(invocation, &plan, runs);
    else if (plan.count > 0)
        status = run_plan(invocation, &plan, runs);
    else if (!invocation->json)
        print_line(COLOUR_NONE, "No occurrence in that span is left to run.");
    if (invocation->json)
        cli_print_json(TAKE(runs));
    return status;
}

const struct command command_backfill = {
    .name = "backfill",
    .arguments = "JOB",
    .least_arguments = 1,
    .most_arguments = 1,
    .summary = "run the past occurrences that have not succeeded",
    .flags =
        (const struct flag[]){
            { "from", 0, "TIME", "the span's first instant" },
            { "to", 0, "TIME", "and its last; a date alone means its 00:00" },
            { "dry-run", 0, NULL, "only list them" },
            { 0 },
        },
    .has_json = true,
    .run = run,
};

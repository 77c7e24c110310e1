#include "scheduler/scenario.h"

#include "base/words.h"
#include "support/suite.h"

#include <inttypes.h>
#include <stdlib.h>

static struct buffer story;

static void begin_line(const struct host *host) {
    bool is_alone = host->world->host_count == 1;
    int64_t now_us = is_alone ? host_now(host).wall_us : host->world->now.wall_us;
    buffer_printf(&story, "%s%.12g", story.size > 0 ? "; " : "",
                  (double) (now_us - ORIGIN * SECOND_US) / SECOND_US);
    if (!is_alone)
        buffer_printf(&story, " %c", (int) ('A' + host_number(host)));
}

static void tell_start(const struct run_record *run) {
    if (run->trigger != TRIGGER_SCHEDULE)
        buffer_printf(&story, " %s", trigger_names[run->trigger]);
    if (run->attempt > 1)
        buffer_printf(&story, " #%u", run->attempt);
    if (run->steps_done > 0)
        buffer_printf(&story, " .%u", run->steps_done + 1);
}

static void tell(const struct host *host, const struct action *action) {
    const struct run_record *run = action->run;
    bool grows = action->kind == ACTION_RECORD && run && run->result == RESULT_MISSED &&
                 action->event == EVENT_NONE;
    if (action->kind == ACTION_NOTICE) {
        begin_line(host);
        buffer_add_text(&story, " notice");
    }
    if (!run || (action->event == EVENT_NONE && action->kind != ACTION_SPAWN && !grows))
        return;
    begin_line(host);
    buffer_printf(&story, " %s@%" PRId64, run->job, run->scheduled - ORIGIN);
    if (action->event == EVENT_STARTED)
        tell_start(run);
    else if (action->kind == ACTION_SPAWN)
        buffer_printf(&story, " %s", action->role == CHILD_MAIL ? "mail" : action->text);
    else if (run->result == RESULT_MISSED)
        buffer_printf(&story, "..%" PRId64 " %s %s%" PRId64, run->last_missed - ORIGIN,
                      reason_names[run->reason], grows ? "+" : "", run->missed_count);
    else
        buffer_printf(&story, " %s",
                      action->event == EVENT_RETRYING ? "retrying" : result_names[run->result]);
}

static int64_t microseconds(const char *seconds) {
    double number = seconds ? strtod(seconds, NULL) * SECOND_US : 0;
    return (int64_t) (number + (number < 0 ? -0.5 : 0.5));
}

static void do_to_job(struct host *host, const struct scenario *scenario, char *const *words) {
    const char *verb = words[0];
    size_t job = job_number(words[1]);
    struct run_request request = { .name = words[1], .trigger = TRIGGER_MANUAL };
    int r = 0;
    if (strcmp(verb, "edit") == 0) {
        host_write_job(host, job, &scenario->edits[job]);
    } else if (strcmp(verb, "revert") == 0) {
        host_write_job(host, job, &scenario->jobs[job]);
        host->is_faulty[job] = false;
    } else if (strcmp(verb, "spoil") == 0) {
        host->is_faulty[job] = true;
    } else if (strcmp(verb, "pause") == 0) {
        r = host_pause(host, job,
                       words[2] ? host_now(host).wall_us + microseconds(words[2]) : NEVER);
    } else if (strcmp(verb, "resume") == 0) {
        r = host_pause(host, job, 0);
    } else if (strcmp(verb, "kill") == 0) {
        r = host_kill(host, job);
    } else if (strcmp(verb, "backfill") == 0) {
        request.trigger = TRIGGER_BACKFILL;
        request.scheduled = ORIGIN + microseconds(words[2]) / SECOND_US;
        request.waits_its_turn = true;
        r = host_run(host, &request);
    } else {
        ck_assert_str_eq(verb, "run");
        r = host_run(host, &request);
    }
    if (r < 0) {
        begin_line(host);
        buffer_printf(&story, " %s", strerrorname_np(-r));
    }
}

static void do_to_host(struct host *host, const char *verb, const char *number) {
    if (strcmp(verb, "start") == 0)
        host_start_daemon(host);
    else if (strcmp(verb, "crash") == 0)
        host_crash(host);
    else if (strcmp(verb, "reboot") == 0)
        host_reboot(host);
    else if (strcmp(verb, "reload") == 0)
        host_reload(host);
    else if (strcmp(verb, "upgrade") == 0)
        ck_assert(host_upgrade(host));
    else if (strcmp(verb, "stop") == 0)
        host_shut_down(host, microseconds(number));
    else if (strcmp(verb, "freeze") == 0)
        host_freeze(host, microseconds(number));
    else if (strcmp(verb, "step") == 0)
        host_step_clock(host, microseconds(number));
    else if (strcmp(verb, "fill") == 0 || strcmp(verb, "clean") == 0)
        host->ledger.is_full = verb[0] == 'f';
    else if (strcmp(verb, "cut") == 0 || strcmp(verb, "deafen") == 0)
        host->reach = verb[0] == 'c' ? REACH_NONE : REACH_DEAF;
    else if (strcmp(verb, "wipe") == 0)
        arbiter_wipe(host->world);
    else if (strcmp(verb, "mend") == 0)
        host->reach = REACH_GOOD;
    else
        ck_assert_str_eq(verb, "end");
}

void scenario_check(const struct scenario *scenario) {
    CLEANUP(world_freep)
    struct world *world = world_new(1, scenario->hosts > 0 ? scenario->hosts : 1);
    world->listen = tell;
    for (struct host *host = world->hosts; host < world->hosts + world->host_count; host++) {
        if (scenario->max_running > 0)
            host->max_running = scenario->max_running;
        for (size_t job = 0; job < COUNT_OF(scenario->jobs); job++)
            host_write_job(host, job, &scenario->jobs[job]);
        host_start_daemon(host);
    }

    char *script = textf("%s", scenario->script);
    for (const char *line; (line = strsep(&script, ";"));) {
        CLEANUP(strings_free) struct strings words = { 0 };
        ck_assert_int_eq(words_split(line, &words), 0);
        world_run(world, microseconds(words.items[0]) - world->now.steady_us);
        char *const *rest = words.items + 1;
        struct host *host = &world->hosts[rest[0][0] < 'a' ? (*rest++)[0] - 'A' : 0];
        if (rest[1] && rest[1][0] >= 'a')
            do_to_job(host, scenario, rest);
        else
            do_to_host(host, rest[0], rest[1]);
    }
    const char *told = keep(buffer_take(&story));
    ck_assert_msg(world->fault[0] == '\0', "%s: %s", scenario->about, world->fault);
    ck_assert_msg(strcmp(told, scenario->story) == 0, "%s:\n got %.1500s\nwant %.1500s",
                  scenario->about, told, scenario->story);
}

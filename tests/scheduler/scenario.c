#include "scheduler/scenario.h"

#include "base/words.h"
#include "support/suite.h"

#include <inttypes.h>
#include <stdlib.h>

static struct buffer story;

static void begin_line(const struct world *world) {
    buffer_printf(&story, "%s%.12g", story.size > 0 ? "; " : "",
                  (double) (world->now.wall_us - ORIGIN * SECOND_US) / SECOND_US);
}

static void tell_start(const struct run_record *run) {
    if (run->trigger != TRIGGER_SCHEDULE)
        buffer_printf(&story, " %s", trigger_names[run->trigger]);
    if (run->attempt > 1)
        buffer_printf(&story, " #%u", run->attempt);
    if (run->steps_done > 0)
        buffer_printf(&story, " .%u", run->steps_done + 1);
}

static void tell(struct world *world, const struct action *action) {
    const struct run_record *run = action->run;
    bool grows = action->kind == ACTION_RECORD && run && run->result == RESULT_MISSED;
    if (action->kind == ACTION_NOTICE) {
        begin_line(world);
        buffer_add_text(&story, " notice");
    }
    if (!run || (action->event == EVENT_NONE && action->kind != ACTION_SPAWN && !grows))
        return;
    begin_line(world);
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
    double number = strtod(seconds, NULL) * SECOND_US;
    return (int64_t) (number + (number < 0 ? -0.5 : 0.5));
}

static void do_to_job(struct world *world, const struct scenario *scenario, char *const *words) {
    const char *verb = words[0];
    size_t job = job_number(words[1]);
    struct run_request request = { .name = words[1], .trigger = TRIGGER_MANUAL };
    int r = 0;
    if (strcmp(verb, "edit") == 0) {
        world_write_job(world, job, &scenario->edits[job]);
    } else if (strcmp(verb, "revert") == 0) {
        world_write_job(world, job, &scenario->jobs[job]);
        world->is_faulty[job] = false;
    } else if (strcmp(verb, "spoil") == 0) {
        world->is_faulty[job] = true;
    } else if (strcmp(verb, "pause") == 0) {
        r = host_pause(&world->host, job,
                       words[2] ? world->now.wall_us + microseconds(words[2]) : NEVER);
    } else if (strcmp(verb, "resume") == 0) {
        r = host_pause(&world->host, job, 0);
    } else if (strcmp(verb, "kill") == 0) {
        r = host_kill(&world->host, job);
    } else if (strcmp(verb, "backfill") == 0) {
        request.trigger = TRIGGER_BACKFILL;
        request.scheduled = ORIGIN + microseconds(words[2]) / SECOND_US;
        request.waits_its_turn = true;
        r = host_run(&world->host, &request);
    } else {
        ck_assert_str_eq(verb, "run");
        r = host_run(&world->host, &request);
    }
    if (r < 0) {
        begin_line(world);
        buffer_printf(&story, " %s", strerrorname_np(-r));
    }
}

static void do_to_host(struct world *world, const char *verb, const char *number) {
    struct host *host = &world->host;
    if (strcmp(verb, "start") == 0)
        host_start(host);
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
        host->frozen_until_us = world->now.steady_us + microseconds(number);
    else if (strcmp(verb, "step") == 0)
        world_step_clock(world, microseconds(number));
    else if (strcmp(verb, "fill") == 0 || strcmp(verb, "clean") == 0)
        world->ledger.is_full = verb[0] == 'f';
    else
        ck_assert_str_eq(verb, "end");
}

void scenario_check(const struct scenario *scenario) {
    CLEANUP(world_freep) struct world *world = world_new(1);
    world->listen = tell;
    if (scenario->max_running > 0)
        world->max_running = scenario->max_running;
    for (size_t job = 0; job < COUNT_OF(scenario->jobs); job++)
        world_write_job(world, job, &scenario->jobs[job]);
    host_start(&world->host);

    char *script = textf("%s", scenario->script);
    for (const char *line; (line = strsep(&script, ";"));) {
        CLEANUP(strings_free) struct strings words = { 0 };
        ck_assert_int_eq(words_split(line, &words), 0);
        world_run(world, microseconds(words.items[0]) - world->now.steady_us);
        if (words.count > 2 && words.items[2][0] >= 'a')
            do_to_job(world, scenario, words.items + 1);
        else
            do_to_host(world, words.items[1], words.items[2]);
    }
    const char *told = keep(buffer_take(&story));
    ck_assert_msg(world->checker.fault[0] == '\0', "%s: %s", scenario->about, world->checker.fault);
    ck_assert_msg(strcmp(told, scenario->story) == 0, "%s:\n got %.1500s\nwant %.1500s",
                  scenario->about, told, scenario->story);
}

#include "cluster/fleet.h"

#include <inttypes.h>

enum {
    DAEMONS_MAX = 8,
};

static struct {
    char name;
    struct instance *instance;
} daemons[DAEMONS_MAX];
static size_t daemon_count;
static int database_port;

int fleet_prepare(void) {
    scratch_write("jobs.d/fleet.ini", "%s",
                  "[tick]\nschedule = @every 1s\ncatch_up = all\noverlap = allow\n"
                  "command = echo $HBCRON_SCHEDULED_EPOCH >> tick.ran\n"
                  "[long]\nschedule = @every 1s\ncatch_up = none\n"
                  "command = echo $HBCRON_SCHEDULED_EPOCH >> long.ran; exec 9> long.lock; "
                  "flock -n 9 || echo $HBCRON_RUN_ID >> overlaps; "
                  "sleep $((HBCRON_SCHEDULED_EPOCH % 5 ? 0 : 1)).1\n"
                  "[beat]\nschedule = @every 1s\nscope = host\ncatch_up = all\noverlap = allow\n"
                  "command = echo $HBCRON_SCHEDULED_EPOCH >> beat.$NODE\n");
    return database_port = postgres_start();
}

static char *flags(char name) {
    return textf("--config %c.conf --state-dir %c.state --jobs jobs.d --jobs %c.d", name, name,
                 name);
}

char *host_configure(char name, struct host_setup setup) {
    scratch_write(textf("%c.d/.keep", name), "%s", "");
    scratch_write(textf("%c.conf", name),
                  "[daemon]\ncluster = %s\ncluster_lease = %s\nnode_name = %c\n"
                  "[defaults]\nscope = cluster\ntimezone = UTC\n",
                  postgres_url(setup.port ? setup.port : database_port, "${DB_PASSWORD}"),
                  setup.lease ? setup.lease : "30s", name);
    return flags(name);
}

struct started *host_ask_later(char name, const char *command) {
    return hbcron_start("DB_PASSWORD=" PASSWORD " NODE=%c %s %s", name, command, flags(name));
}

struct ran host_ask(char name, const char *command) {
    return started_finish(host_ask_later(name, command));
}

struct instance *host_launch(char name, struct host_setup setup) {
    ck_assert_uint_lt(daemon_count, DAEMONS_MAX);
    (void) host_configure(name, setup);
    const char *command = textf("%s daemon", setup.environment ? setup.environment : "");
    daemons[daemon_count].name = name;
    return daemons[daemon_count++].instance = instance_watch(host_ask_later(name, command));
}

struct instance *host_start(char name, struct host_setup setup) {
    instance_wait(host_launch(name, setup), 1, "event=cluster.connected");
    return host(name);
}

void fleet_start(struct host_setup setup) {
    for (const char *name = "abc"; *name; name++)
        (void) host_launch(*name, setup);
    for (const char *name = "abc"; *name; name++)
        instance_wait(host(*name), 1, "event=cluster.connected");
}

struct instance *host(char name) {
    size_t i = daemon_count;
    while (i > 0 && daemons[i - 1].name != name)
        i--;
    ck_assert_msg(i > 0, "there is no host '%c'", name);
    return daemons[i - 1].instance;
}

size_t fleet_count(const char *pattern, ...) {
    FORMATTED(wanted, pattern);
    size_t count = 0;
    for (size_t i = 0; i < daemon_count; i++)
        count += instance_count(daemons[i].instance, "%s", wanted);
    return count;
}

void fleet_wait_ticks(size_t count) {
    size_t goal = fleet_count("job=tick result=success") + count;
    WAIT_UNTIL(fleet_count("job=tick result=success") >= goal);
}

static void wait_for_work_under_way(void) {
    int64_t fence = sql_number("SELECT last_value FROM hbcron_fences");
    int64_t now = clock_wall_us() / SECOND_US;
    while (sql_number("SELECT count(*) FROM hbcron_unfinished WHERE place <= %" PRId64
                      " AND job IN ('tick', 'long')",
                      fence) > 0 ||
           sql_number("SELECT cursor FROM hbcron_jobs WHERE name = 'tick'") < now) {
        ck_assert_msg(clock_wall_us() < now * SECOND_US + PATIENCE_US,
                      "the cluster is stuck:\n%.3000s", sql("TABLE hbcron_unfinished"));
        fleet_wait_ticks(1);
    }
}

/* Yields whether all of them lived to the end. */
static bool stop_daemons(void) {
    bool all_lived = true;
    for (size_t i = 0; i < daemon_count; i++)
        if (!started_has_ended(daemons[i].instance->process))
            instance_signal(daemons[i].instance, SIGTERM);
    for (size_t i = 0; i < daemon_count; i++) {
        const struct started *process = daemons[i].instance->process;
        if (process->ended && process->status == 128 + SIGKILL)
            all_lived = false;
        else
            instance_finish(daemons[i].instance);
    }
    return all_lived;
}

void fleet_audit_job(const char *job) {
    const char *faults = sql(
        "CREATE TEMP TABLE ran (instant bigint);\n\\copy ran FROM %s.ran\n"
        "WITH decided AS ("
        "  SELECT generate_series((record->'scheduled')::bigint, latest) AS instant, result"
        "  FROM hbcron_runs WHERE job = '%s' UNION ALL"
        "  SELECT (record->'scheduled')::bigint, 'waiting' FROM hbcron_unfinished WHERE job = '%s')"
        "SELECT * FROM (SELECT second,"
        "  (SELECT count(*) FROM ran WHERE instant = second) AS starts,"
        "  (SELECT coalesce(string_agg(result, '+'), 'none') FROM decided WHERE instant = second)"
        "  FROM generate_series(least((SELECT min(instant) FROM decided), (SELECT min(instant) "
        "FROM ran)),"
        "    (SELECT cursor FROM hbcron_jobs WHERE name = '%s')) second) seconds (second, starts, "
        "result)"
        "WHERE (starts, result) NOT IN ((1, 'success'), (0, 'missed'), (0, 'waiting'),"
        "  (0, 'interrupted'), (1, 'interrupted'))",
        job, job, job, job);
    ck_assert_msg(*faults == '\0', "%s, as second, starts and results:\n%.3000s", job, faults);
}

/* A daemon that is killed may take a report with it. */
static void audit_reports(bool all_lived) {
    json_t *ids = keep(json_loads(sql("SELECT json_agg(id) FROM hbcron_runs"), 0, NULL)), *id;
    ck_assert_uint_gt(json_array_size(ids), 0);
    size_t i;
    json_array_foreach(ids, i, id) {
        const char *text = json_string_value(id);
        size_t count = fleet_count("event=run.finished run_id=%s", text) +
                       fleet_count("event=run.missed run_id=%s", text);
        ck_assert_msg(count == 1 || (count == 0 && !all_lived), "%s was reported %zu times", text,
                      count);
    }
}

/* A tick that has no line must be one that the daemon's death cut short. */
static void audit_host_job(char name) {
    struct ran ran =
        shell("touch beat.%c; sort -n beat.%c | awk 'NR > 1 && $1 != last + 1; { last = $1 }'",
              name, name);
    size_t gaps = 0;
    for (const char *at = ran.out; *at; at++)
        gaps += *at == '\n';
    ck_assert_msg(gaps <= instance_count(host(name), "job=beat result=interrupted"),
                  "the host job of %c is out of step at:\n%s", name, ran.out);
}

void fleet_audit(void) {
    wait_for_lines("tick.ran", 1);
    wait_for_lines("long.ran", 1);
    wait_for_work_under_way();
    bool all_lived = stop_daemons();
    fleet_audit_job("tick");
    fleet_audit_job("long");
    audit_reports(all_lived);
    ck_assert_msg(!scratch_has("overlaps"), "runs overlapped");
    ck_assert_uint_eq(fleet_count("job=tick event=run.missed"), 0);
    ck_assert_uint_eq(fleet_count("job=beat event=run.missed"), 0);
    for (size_t i = 0; i < daemon_count; i++)
        audit_host_job(daemons[i].name);
}

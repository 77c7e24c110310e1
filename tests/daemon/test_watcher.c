#include "daemon/peer.h"
#include "daemon/watcher.h"
#include "daemon/watches.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#define JOB(name) "printf '[" name "]\\nschedule = @manual\\ncommand = true\\n'"
#define ONE JOB("a")
#define TWO "(" JOB("a") "; " JOB("b") ")"

/* Each change is made twice over, there and back, since a watch must outlive what it was on. */
static const struct {
    const char *flags, *before, *to_two, *to_one;
} changes[] = {
    { "", ONE " > jobs.d/a.ini", JOB("b") " > jobs.d/b.ini", "rm jobs.d/b.ini" },
    { "", ONE " > jobs.d/a.ini", TWO " > jobs.d/a.ini", ONE " > new; mv new jobs.d/a.ini" },
    { "", ONE " > jobs.d/a.ini; " JOB("b") " > b", "ln b jobs.d/b.ini", "mv jobs.d/b.ini c" },
    { "--jobs a.ini", ONE " > a.ini", TWO " > new; mv new a.ini", ONE " > a.ini" },
    { "--jobs jobs.d --jobs x/y/z", ONE " > jobs.d/a.ini",
      "mkdir -p x/y/z; " JOB("b") " > x/y/z/b.ini", "rm x/y/z/b.ini" },
    { "--jobs x/y", "mkdir -p x/y w/y; " ONE " > x/y/a.ini; " TWO " > w/y/a.ini", "mv x v; mv w x",
      "rm -r x; mv v x" },
    { "", ONE " > real; ln -s ../real jobs.d/a.ini", TWO " > new; mv new real", ONE " > real" },
    { "--jobs current", "mkdir 1 2; " ONE " > 1/a.ini; " TWO " > 2/a.ini; ln -s 1 current",
      "ln -sfn 2 current", "ln -sfn $PWD/1 current" },
    /* A ConfigMap, as the kubelet swaps it. */
    { "", "cd jobs.d; mkdir ..1; " ONE " > ..1/a.ini; ln -s ..1 ..data; ln -s ..data/a.ini a.ini",
      "cd jobs.d; mkdir ..2; " TWO " > ..2/a.ini; ln -s ..2 ..new; mv -T ..new ..data",
      "cd jobs.d; mkdir ..3; " ONE " > ..3/a.ini; ln -s ..3 ..new; mv -T ..new ..data; rm -r ..2" },
    { "--crontab tabs", "mkdir tabs; echo '@yearly a' > tabs/t", "echo '@yearly b' >> tabs/t",
      "sed -i 2d tabs/t" },
};

START_TEST(follows_changes) {
    ASSERT_STATUS(shell("%s", changes[_i].before), 0);
    struct instance *daemon = instance_start("daemon %s", changes[_i].flags);
    ASSERT_STATUS(shell("%s", changes[_i].to_two), 0);
    instance_wait(daemon, 1, "event=config.loaded jobs=2 errors=0");
    size_t before = instance_count(daemon, "event=config.loaded jobs=1 errors=0");
    ASSERT_STATUS(shell("%s", changes[_i].to_one), 0);
    instance_wait(daemon, before + 1, "event=config.loaded jobs=1 errors=0");
    instance_stop(daemon);
}
END_TEST

START_TEST(waits_for_a_writer) {
    write_job("slow", "true", "description = old");
    struct instance *daemon = instance_start("daemon");
    int edited = open("jobs.d/slow.ini", O_WRONLY | O_TRUNC | O_CLOEXEC);
    int created = open("jobs.d/fresh.ini", O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    dprintf(edited, "[slow]\nschedule = @manual\ncommand = true\ndescription = ha");
    dprintf(created, "[fresh]\nschedule = @manual\ncommand = tr");

    write_job("other", "true", "");
    instance_wait(daemon, 1, "event=config.loaded jobs=2");
    ASSERT_MATCHES(job_status("slow"), "description=old");
    ASSERT_MATCHES(job_status("other"), "state=idle");

    dprintf(edited, "lves\n");
    dprintf(created, "ue\n");
    close(edited);
    close(created);
    instance_wait(daemon, 1, "event=config.loaded jobs=3 errors=0");
    ASSERT_MATCHES(job_status("slow"), "description=halves");
    instance_stop(daemon);
}
END_TEST

/* No event can tell of these: they come after the load, and before the first watch. */
static const char *const unseen_changes[] = {
    "true",    "echo >> x/a.ini", "rm x/a.ini",   "echo >> file",
    "rm file", "ln -sfn x link",  "mkdir y/none",
};

START_TEST(notices_what_came_before_its_watches) {
    ASSERT_STATUS(shell("mkdir x y; touch x/a.ini file; ln -s y link; sleep 0.03"), 0);
    struct watches none = { .fd = inotify_init1(IN_CLOEXEC), .by_number.compare = compare_int };
    struct watches watches = watches_begin(&none, watcher_now());
    ASSERT_STATUS(shell("%s", unseen_changes[_i]), 0);
    static const char *const paths[] = { "x", "file", "link", "y/none" };
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        watches_add(&watches, paths[i]);
    watches_end(&watches);
    ck_assert_int_eq(watches.is_stale, _i > 0);
    watches_free(&watches);
}
END_TEST

static const struct {
    const char *environment, *key, *file;
} zones[] = {
    { "TZ=UTC", "timezone = Test/Zone", "zones/Test/Zone" },
    { "TZ=:$PWD/localtime", "", "localtime" },
};

START_TEST(follows_time_zones) {
    const char *install = "cp /usr/share/zoneinfo/%s new && mv new %s";
    ASSERT_STATUS(shell("mkdir -p zones/Test && %s", textf(install, "Etc/GMT-1", zones[_i].file)),
                  0);
    scratch_write("jobs.d/a.ini", "[a]\nschedule = 0 12 1 1 *\ncommand = true\n%s\n",
                  zones[_i].key);
    struct instance *daemon = instance_watch(
        shell_start("TZDIR=zones %s exec $HBCRON daemon --config hbcron.conf --jobs jobs.d "
                    "--state-dir state",
                    zones[_i].environment));
    instance_wait(daemon, 1, "event=daemon.started");
    ASSERT_MATCHES(job_status("a"), "next~T11:00");
    ASSERT_STATUS(shell(install, "Etc/GMT-3", zones[_i].file), 0);
    WAIT_UNTIL(object_matches(job_status("a"), "next~T09:00"));
    instance_stop(daemon);
}
END_TEST

static char *wake_ups(const struct instance *daemon) {
    return textf("%s", shell("grep ^voluntary /proc/%d/status", daemon->pid).out);
}

static bool stays_asleep(const struct instance *daemon, const char *meanwhile) {
    const char *before = wake_ups(daemon);
    ASSERT_STATUS(shell("%s; sleep 0.2", meanwhile), 0);
    return strcmp(before, wake_ups(daemon)) == 0;
}

START_TEST(sleeps_through_busy_neighbours) {
    ASSERT_STATUS(shell(ONE " > a.ini"), 0);
    int port = free_port();
    struct instance *daemon = instance_start("daemon --jobs a.ini --state-dir . --listen %d", port);
    ASSERT_CONTAINS(http_get(port, "/metrics"), "hbcron_jobs 1\n");
    WAIT_UNTIL(stays_asleep(daemon, "cat a.ini"));
    ck_assert(stays_asleep(daemon, "echo >> b.ini; mv b.ini c.ini; chmod 600 c.ini; rm c.ini"));
    instance_stop(daemon);
}
END_TEST

START_TEST(goes_on_without_inotify) {
    const char *limited = "unshare -Ur sh -c 'echo 0 > /proc/sys/user/max_inotify_instances && %s'";
    SKIP_UNLESS(shell(limited, "true").status == 0, "user namespaces");
    struct instance *daemon = instance_watch(shell_start(
        "exec %s",
        textf(limited,
              "exec $HBCRON daemon --config hbcron.conf --jobs jobs.d --state-dir state")));
    instance_wait(daemon, 1, "event=config.unwatched msg~reload");
    instance_wait(daemon, 1, "event=daemon.started");
    write_job("a", "true", "");
    ASSERT_CONTAINS(hbcron("reload").out, "1 job");
    instance_stop(daemon);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("watcher");
    TCase *tests = tcase_create("watcher");
    ADD_TABLE_TEST(tests, follows_changes, changes);
    tcase_add_test(tests, waits_for_a_writer);
    ADD_TABLE_TEST(tests, notices_what_came_before_its_watches, unseen_changes);
    ADD_TABLE_TEST(tests, follows_time_zones, zones);
    tcase_add_test(tests, sleeps_through_busy_neighbours);
    tcase_add_test(tests, goes_on_without_inotify);
    suite_add_tcase(suite, tests);
    return suite;
}

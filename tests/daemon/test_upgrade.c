#include "daemon/peer.h"
#include "support/receiver.h"

#include <stdlib.h>
#include <string.h>

enum {
    RELOADS = 1000,
    UPGRADES = 20,
    TICKERS = 5,
};

static struct instance *start_copy(void) {
    ASSERT_STATUS(shell("cp $HBCRON copy"), 0);
    struct instance *daemon = instance_watch(
        shell_start("exec ./copy daemon --config hbcron.conf --jobs jobs.d --state-dir state"));
    instance_wait(daemon, 1, "event=daemon.started");
    return daemon;
}

START_TEST(runs_and_clients_go_on) {
    write_job("long", "seq 200000; " GATED "; echo last; exit 5", "log_output = no");
    write_job("hung", "sleep 1000", "timeout = 2s");
    struct instance *daemon = start_copy();
    struct started *hung = hbcron_start("run hung");
    /* This client is a megabyte behind at the upgrade. */
    struct started *run = shell_start("{ $HBCRON run long --state-dir state; echo $? >&2; } | "
                                      "{ until test -e go; do sleep 0.02; done; cat; }");
    wait_for_file("begun");
    instance_wait(daemon, 1, "event=run.started job=hung");
    ASSERT_STATUS(shell("cp $HBCRON new && mv new copy"), 0);
    ASSERT_STATUS(hbcron("upgrade"), 0);
    ASSERT_STATUS(shell("test /proc/%d/exe -ef copy", daemon->pid), 0);
    ASSERT_STATUS(hbcron("daemon"), 1);

    scratch_write("go", "\n");
    struct ran ran = started_finish(run);
    ck_assert(strcmp(ran.out, shell("seq 200000; echo last").out) == 0);
    ASSERT_CONTAINS(ran.err, "\n5\n");
    ASSERT_CONTAINS(hbcron("logs long").out, "200000\nlast\n");
    ASSERT_CONTAINS(started_finish(hung).err, "timeout");
    ck_assert_uint_eq(scratch_count_lines("begun"), 1);
    instance_stop(daemon);
}
END_TEST

static const struct {
    const char *change, *message;
} refusals[] = {
    { "rm copy", "cannot run" },
    { "rm copy; cp /bin/true copy", "failed its check" },
    { "rm copy; head -c 5000 $HBCRON > copy; chmod +x copy", "copy" },
    { "printf '[daemon]\\nlisen = 1\\n' > hbcron.conf", "lisen" },
    { "echo 'colour = red' >> jobs.d/a.ini", "colour" },
};

START_TEST(a_failed_check_changes_nothing) {
    write_job("a", "true", "");
    struct instance *daemon = start_copy();
    ASSERT_STATUS(shell("%s", refusals[_i].change), 0);
    struct ran ran = hbcron("upgrade");
    ASSERT_STATUS(ran, 1);
    ASSERT_CONTAINS(ran.err, refusals[_i].message);
    ASSERT_STATUS(hbcron("run a"), 0);
    instance_stop(daemon);
    ck_assert_uint_eq(instance_count(daemon, "event=daemon.started"), 1);
}
END_TEST

START_TEST(no_descriptor_is_left_behind) {
    struct receiver *monitor = receiver_start();
    write_job("a", "true", textf("heartbeat = %s/a", receiver_url(monitor)));
    struct instance *daemon = start_copy();
    for (size_t i = 1; i <= 3; i++) {
        ASSERT_STATUS(hbcron("run a"), 0);
        receiver_wait(monitor, 2 * i, "/a");
        ASSERT_STATUS(hbcron("upgrade"), 0);
    }
    /* The control socket, and at most those of one libcurl that repeats a ping. */
    WAIT_UNTIL(shell("test $(ls -l /proc/%d/fd | grep -c socket:) -le 4", daemon->pid).status == 0);
    instance_stop(daemon);
}
END_TEST

static int compare_times(const void *a, const void *b) {
    return (int) (*(const long *) a - *(const long *) b);
}

/* By the job's own record, each second from the first to the last has had one run. */
static size_t count_ticks(const char *file, long first, long last) {
    CLEANUP(freep) long *times = NULL;
    size_t count = 0;
    for (char *at = scratch_read(file); *at != '\0'; at++)
        *APPEND(times, count) = strtol(at, &at, 10);
    ck_assert_ptr_nonnull(times);
    qsort(times, count, sizeof *times, compare_times);
    ck_assert(times[0] <= first && times[count - 1] >= last);
    for (size_t i = 1; i < count; i++)
        ck_assert_int_eq(times[i], times[i - 1] + 1);
    return count;
}

static void write_tickers(int edition) {
    CLEANUP(buffer_free) struct buffer text = { 0 };
    for (int i = 0; i < TICKERS; i++)
        buffer_printf(&text,
                      "[tick%d]\ndescription = edition %d\nschedule = @every 1s\noverlap = allow\n"
                      "catch_up = all\njitter = %dms\ncommand = echo $HBCRON_SCHEDULED_EPOCH >> "
                      "$HBCRON_JOB; sleep 0.%d\n",
                      i, edition, i * 240, i * 2);
    scratch_write("jobs.d/ticks.ini", "%s", text.data);
}

START_TEST(reloads_and_upgrades_lose_and_double_nothing) {
    write_tickers(0);
    write_job("long", GATED "; echo over", "run_at_start = yes");
    struct instance *daemon = instance_start("daemon");
    long first = clock_wall_us() / SECOND_US + 1;
    for (int i = 1; i <= RELOADS; i++) {
        write_tickers(i);
        int fd = connect_control();
        send_text(fd, "{\"command\": \"reload\"}\n");
        ASSERT_CONTAINS(read_to_end(fd), "\"errors\":0");
        usleep(2000); /* so that they span several ticks on any machine */
        if (i % (RELOADS / UPGRADES) == 0)
            ASSERT_STATUS(hbcron("upgrade"), 0);
    }
    long last = clock_wall_us() / SECOND_US;
    for (int i = 0; i < TICKERS; i++)
        instance_wait(daemon, 1, "event=run.finished job=tick%d scheduled=%s", i,
                      time_format(last, 0).text);
    scratch_write("go", "\n");
    instance_stop(daemon);

    ck_assert_uint_eq(instance_count(daemon, "event=daemon.upgraded"), UPGRADES);
    ck_assert_uint_eq(instance_count(daemon, "result"), instance_count(daemon, "result=success"));
    ck_assert_uint_eq(scratch_count_lines("begun"), 1);
    ASSERT_MATCHES(hbcron("logs long --json").json, "result=success output~over");
    for (int i = 0; i < TICKERS; i++)
        ck_assert_uint_eq(count_ticks(textf("tick%d", i), first, last),
                          instance_count(daemon, "result=success job=tick%d", i));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("upgrade");
    TCase *tests = tcase_create("upgrade");
    tcase_add_test(tests, runs_and_clients_go_on);
    tcase_add_test(tests, no_descriptor_is_left_behind);
    ADD_TABLE_TEST(tests, a_failed_check_changes_nothing, refusals);
    tcase_add_test(tests, reloads_and_upgrades_lose_and_double_nothing);
    suite_add_tcase(suite, tests);
    return suite;
}

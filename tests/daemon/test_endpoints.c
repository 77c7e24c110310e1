#include "daemon/peer.h"

#include <string.h>

START_TEST(tells_of_jobs) {
    write_job("bad", "exit 3", "");
    write_job("broken", "true", "colour = red");
    write_job("busy", GATED, "");
    scratch_write("jobs.d/good.ini", "[good]\nschedule = @yearly\ncommand = true\n");
    int port = free_port();
    struct instance *daemon = instance_start("daemon --listen %d --shutdown-timeout 0", port);
    ASSERT_STATUS(hbcron("run good"), 0);
    ASSERT_STATUS(hbcron("run bad"), 3);
    ASSERT_STATUS(hbcron("pause bad"), 0);
    hbcron_start("run busy");
    wait_for_file("begun");

    const char *reply = http_get(port, "/metrics");
    static const char *const wanted[] = {
        "hbcron_jobs 3\n",
        "hbcron_config_errors 1\n",
        "hbcron_outbox_depth 0\n",
        "hbcron_start_lateness_seconds_count 0\n",
        "hbcron_job_running{job_name=\"busy\"} 1\n",
        "hbcron_job_paused{job_name=\"bad\"} 1\n",
        "hbcron_job_faulty{job_name=\"broken\"} 1\n",
        "hbcron_job_last_failed{job_name=\"bad\"} 1\n",
        "hbcron_job_last_failed{job_name=\"good\"} 0\n",
        "hbcron_job_last_success_timestamp_seconds{job_name=\"bad\"} 0\n",
        "hbcron_job_last_duration_seconds{job_name=\"good\"} ",
        "hbcron_job_next_run_timestamp_seconds{job_name=\"good\"} ",
        "hbcron_job_runs_total{job_name=\"bad\",result=\"failure\"} 1\n",
        "hbcron_job_runs_total{job_name=\"bad\",result=\"success\"} 0\n",
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        ASSERT_CONTAINS(reply, wanted[i]);
    instance_stop(daemon);

    scratch_write("metrics", "%s", strstr(reply, "\r\n\r\n") + 4);
    ASSERT_STATUS(
        shell("for name in $(sed -n 's/^# TYPE \\([a-z_]*\\).*/\\1/p' metrics); do "
              "grep -qw $name " SOURCE_ROOT "/man/hbcron.8 || { echo $name >&2; exit 1; }; done; "
              "for name in $(grep -o 'hbcron_[a-z_]*' " SOURCE_ROOT "/etc/examples/alerts.yml); do "
              "grep -qw ^$name metrics || { echo $name >&2; exit 1; }; done"),
        0);
    SKIP_UNLESS(shell("command -v promtool").status == 0, "promtool");
    ASSERT_STATUS(shell("promtool check metrics < metrics"), 0);
    ASSERT_STATUS(shell("promtool check rules " SOURCE_ROOT "/etc/examples/alerts.yml"), 0);
}
END_TEST

START_TEST(is_unhealthy_while_stopping) {
    write_job("busy", GATED, "run_at_start = yes");
    int port = free_port();
    struct instance *daemon = instance_start("daemon --listen %d", port);
    wait_for_file("begun");
    ASSERT_CONTAINS(http_get(port, "/healthz"), " 200 ");
    instance_signal(daemon, SIGTERM);
    instance_wait(daemon, 1, "event=daemon.stopping");
    ASSERT_CONTAINS(http_get(port, "/healthz"), " 503 ");
    ASSERT_CONTAINS(http_get(port, "/metrics"), "hbcron_job_running{job_name=\"busy\"} 1");
    scratch_write("go", "\n");
    instance_finish(daemon);
}
END_TEST

START_TEST(follows_settings_and_upgrades) {
    int first = free_port(), second = free_port(), taken = free_port();
    struct instance *daemon = instance_start("daemon");
    struct instance *other = instance_start("daemon --state-dir other --listen %d", taken);
    struct ran refused = hbcron("daemon --state-dir third --listen %d", taken);
    ASSERT_STATUS(refused, 1);
    ASSERT_CONTAINS(refused.out,
                    textf("cannot listen on 127.0.0.1, port %d: Address already", taken));

    const int ports[] = { first, second, taken };
    for (size_t i = 0; i < COUNT_OF(ports); i++) {
        scratch_write("hbcron.conf", "[daemon]\nlisten = %d\n", ports[i]);
        ASSERT_STATUS(hbcron("reload"), ports[i] == taken);
        ASSERT_STATUS(hbcron("upgrade"), 0);
        ASSERT_CONTAINS(http_get(i == 0 ? first : second, "/healthz"), " 200 ");
    }
    ASSERT_CONTAINS(hbcron("status").out, "cannot listen");
    ck_assert_int_eq(connect_port(first), -1);
    scratch_write("hbcron.conf", "\n");
    ASSERT_STATUS(hbcron("reload"), 0);
    ck_assert_int_eq(connect_port(second), -1);
    instance_stop(daemon);
    instance_stop(other);
}
END_TEST

START_TEST(bears_with_clients) {
    ASSERT_STATUS(
        shell(
            "seq 10000 | sed 's/.*/[j&]\\nschedule = @yearly\\ncommand = true/' > jobs.d/many.ini"),
        0);
    int port = free_port();
    struct instance *daemon = instance_start("daemon --listen %d", port);
    ASSERT_CONTAINS(http_get(port, "/other"), " 404 ");
    ASSERT_CONTAINS(http_get(port, textf("/%040000d", 0)), " 414 ");
    int fd = connect_port(port);
    send_text(fd, "POST /healthz HTTP/1.0\r\n\r\n");
    ASSERT_CONTAINS(read_to_end(fd), " 405 ");

    int slow = connect_port(port), silent = connect_port(port);
    send_text(slow, "GET /metrics HTTP/1.0\r\n\r\n");
    ck_assert_int_eq(read(slow, (char[1]){ 0 }, 1), 1);
    for (int i = 0; i < 100; i++)
        send_text(connect_port(port), "GET /hea");
    ASSERT_CONTAINS(http_get(port, "/healthz"), " 200 ");
    ck_assert_str_eq(read_to_end(silent), "");
    ASSERT_STATUS(hbcron("run j1"), 0);
    ASSERT_STATUS(shell("rm jobs.d/many.ini"), 0);
    instance_wait(daemon, 1, "event=config.loaded jobs=0");
    ASSERT_CONTAINS(read_to_end(slow), "# TYPE hbcron_job_runs_total");
    instance_stop(daemon);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("endpoints");
    TCase *tests = tcase_create("endpoints");
    tcase_add_test(tests, tells_of_jobs);
    tcase_add_test(tests, is_unhealthy_while_stopping);
    tcase_add_test(tests, follows_settings_and_upgrades);
    tcase_add_test(tests, bears_with_clients);
    suite_add_tcase(suite, tests);
    return suite;
}

/* What a client writes to the control socket of a daemon in this process. Its one job is `true`. */
#include "fuzz/fuzz.h"

#include "daemon/control.h"
#include "daemon/endpoints.h"
#include "daemon/socket.h"
#include "daemon/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

static struct daemon subject;

void fuzz_setup(void) {
    static const char settings[] = "[daemon]\nlog_level = error\n";
    static const char jobs[] = "[a]\nschedule = @yearly\nshell = none\ncommand = true\n";
    static struct config_sources sources = { .settings_file = "hbcron.conf" };
    (void) fuzz_write("hbcron.conf", settings, strlen(settings));
    strings_add(&sources.job_paths, xstrdup(fuzz_write("a.ini", jobs, strlen(jobs))));
    subject.setup = (struct daemon_setup){ .sources = &sources, .state_dir = "state" };
    REQUIRE(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
    log_configure(LOG_FORMAT_JSON, LEVEL_ERROR);

    struct cause cause;
    bool is_daemon;
    subject.lock_fd = socket_connect_or_lock("state", &is_daemon, &cause);
    REQUIRE(subject.lock_fd >= 0 && !is_daemon && sd_event_new(&subject.loop) >= 0);
    REQUIRE(control_new(&subject, NULL, &subject.control, &cause) == 0);
    subject.watcher = watcher_new(&subject, watcher_now());
    subject.endpoints = endpoints_new(&subject, NULL);
    struct engine_setup setup = { .loop = subject.loop,
                                  .state_dir = "state",
                                  .listener = request_listener(&subject) };
    REQUIRE(engine_new(&setup, config_load(&sources, NULL), &subject.engine, &cause) == 0);
}

static void step(void) {
    engine_step(subject.engine, clock_steady_us() + MILLISECOND_US);
}

/* Until the daemon hangs up or, with `wants_all` false, has said anything. libFuzzer's time limit
 * catches a daemon that does neither. */
static void converse(const char *text, size_t size, bool wants_all, struct buffer *replies) {
    struct cause cause;
    CLEANUP(closep) int fd = socket_connect("state", &cause);
    REQUIRE(fd >= 0 && write_all(fd, text, size) == 0 && fcntl(fd, F_SETFL, O_NONBLOCK) == 0);
    if (!memchr(text, '\n', size))
        REQUIRE(shutdown(fd, SHUT_WR) == 0);
    do
        step();
    while (buffer_read(replies, fd, SIZE_MAX / 2) == -EAGAIN && (wants_all || replies->size == 0));
}

/* Each is an object on a line, and the last alone says "done". Yields that one. */
static json_t *last_of(char *replies) {
    json_t *reply = NULL;
    for (char *line; replies && *(line = strsep(&replies, "\n")) != '\0';) {
        REQUIRE(!json_get_boolean(reply, "done"));
        json_decref(reply);
        reply = json_loads(line, 0, NULL);
        REQUIRE(json_is_object(reply));
    }
    return reply;
}

void fuzz_one(char *text, size_t size) {
    const char *end = memchr(text, '\n', size);
    CLEANUP(json_decrefp)
    json_t *request = end ? json_loadb(text, (size_t) (end - text), 0, NULL) : NULL;
    const char *command = json_get_text(request, "command");
    if (command && strcmp(command, "upgrade") == 0) /* it would execute the fuzzer */
        return;
    bool may_go_on = json_get_boolean(request, "follow");

    CLEANUP(buffer_free) struct buffer replies = { 0 };
    converse(text, size, !may_go_on, &replies);
    CLEANUP(json_decrefp) json_t *last = last_of(replies.data);
    if (end && !may_go_on)
        REQUIRE(json_get_boolean(last, "done"));
    if (end && !command)
        REQUIRE(json_get_text(last, "error"));
    while (subject.control->client_count > 0)
        step();
}

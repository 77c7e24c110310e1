#include "limits/flood.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

struct instance *start_by_shell(const char *line) {
    struct instance *daemon = instance_watch(shell_start("%s", line));
    instance_wait(daemon, 1, "event=daemon.started");
    return daemon;
}

void assert_it_goes_on(struct instance *daemon) {
    ck_assert_msg(!started_has_ended(daemon->process), "the daemon ended with status %d",
                  daemon->process->status);
    write_job("after", "echo still here", "");
    ASSERT_STATUS(hbcron("reload"), 0);
    ck_assert_str_eq(hbcron("run after").out, "still here\n");
    instance_kill(daemon); /* a shutdown would wait for monitors */
}

bool flood_is_cut_off(int fd, const char *opening, const char *filler) {
    struct timeval patience = { .tv_sec = PATIENCE_US / SECOND_US };
    ck_assert_int_eq(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience), 0);
    CLEANUP(buffer_free) struct buffer block = { 0 };
    while (block.size < 64 * 1024)
        buffer_add_text(&block, filler);
    send_text(fd, opening);
    for (size_t sent = 0; sent < FLOOD_BYTES;) {
        size_t from = sent % block.size;
        ssize_t size = send(fd, block.data + from, block.size - from, MSG_NOSIGNAL);
        if (size < 0)
            return errno == EPIPE || errno == ECONNRESET;
        sent += (size_t) size;
    }
    return false;
}

int64_t outbox_depth(void) {
    const json_t *daemon = json_object_get(hbcron("status --json").json, "daemon");
    ASSERT_MATCHES(daemon, "running=true");
    return json_get_integer(daemon, "outbox_depth");
}

#include "daemon/acceptor.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#define PAUSE_US (100 * MILLISECOND_US)

static int on_pause_end(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context) {
    struct acceptor *acceptor = context;
    acceptor->pause = sd_event_source_disable_unref(acceptor->pause);
    return sd_event_source_set_enabled(acceptor->source, SD_EVENT_ON);
}

static int on_ready(sd_event_source *source, int fd, UNUSED uint32_t events, void *context) {
    struct acceptor *acceptor = context;
    int connection = accept4(fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection >= 0) {
        acceptor->on_connection(acceptor->context, connection);
        return 0;
    }
    /* Out of descriptors, the socket stays ready and would keep the loop spinning. */
    if (errno != EAGAIN &&
        sd_event_add_time_relative(sd_event_source_get_event(source), &acceptor->pause,
                                   CLOCK_MONOTONIC, PAUSE_US, 0, on_pause_end, acceptor) >= 0)
        (void) sd_event_source_set_enabled(source, SD_EVENT_OFF);
    return 0;
}

int acceptor_start(struct acceptor *acceptor, sd_event *loop) {
    return sd_event_add_io(loop, &acceptor->source, acceptor->fd, EPOLLIN, on_ready, acceptor);
}

void acceptor_close(struct acceptor *acceptor) {
    sd_event_source_disable_unref(TAKE(acceptor->source));
    sd_event_source_disable_unref(TAKE(acceptor->pause));
    closep(&acceptor->fd);
    acceptor->fd = -1;
}

json_t *descriptor_hand_over(int fd) {
    (void) fcntl(fd, F_SETFD, 0);
    return json_pack("{si}", "fd", fd);
}

int descriptor_take_over(const json_t *handed) {
    int fd = (int) json_get_integer(handed, "fd");
    (void) fcntl(fd, F_SETFD, FD_CLOEXEC);
    return fd;
}

#include "daemon/peer.h"

#include "daemon/socket.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

int connect_control(void) {
    struct cause cause;
    int fd = socket_connect(scratch_path("state"), &cause);
    ck_assert_msg(fd >= 0, "%s", cause.text);
    return fd;
}

int connect_port(int port) {
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons((uint16_t) port),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (struct sockaddr *) &address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

void send_text(int fd, const char *text) {
    ck_assert_int_gt(send(fd, text, strlen(text), MSG_NOSIGNAL), 0);
}

char *read_to_end(int fd) {
    struct timeval patience = { .tv_sec = PATIENCE_US / SECOND_US };
    ck_assert_int_eq(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience), 0);
    struct buffer all = { 0 };
    ck_assert_int_ne(buffer_read(&all, fd, INT32_MAX), -EAGAIN);
    close(fd);
    return keep(buffer_take(&all));
}

char *http_get(int port, const char *path) {
    int fd = connect_port(port);
    send_text(fd, textf("GET %s HTTP/1.0\r\n\r\n", path));
    return read_to_end(fd);
}

void write_job(const char *name, const char *command, const char *more) {
    scratch_write(textf("jobs.d/%s.ini", name), "[%s]\nschedule = @manual\ncommand = %s\n%s\n",
                  name, command, more);
}

json_t *job_status(const char *name) {
    struct ran ran = hbcron("status %s --json", name);
    ASSERT_STATUS(ran, 0);
    return json_array_get(json_object_get(ran.json, "jobs"), 0);
}

/* Stands in for a monitoring service. It prints its URL, on a free loopback port, and then a line
 * for each ping: the path, and the first line of the body. */
#include "base/memory.h"

#include <err.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BODY_SHOWN_BYTES = 80,
};

/* Called for the headers, for each piece of the body, and once more at its end. */
static enum MHD_Result on_request(UNUSED void *context, struct MHD_Connection *connection,
                                  const char *path, UNUSED const char *method,
                                  UNUSED const char *version, const char *data, size_t *size,
                                  void **state) {
    char *body = *state;
    if (!body) {
        *state = calloc(1, BODY_SHOWN_BYTES + 1);
        return *state ? MHD_YES : MHD_NO;
    }
    if (*size > 0) {
        size_t room = BODY_SHOWN_BYTES - strlen(body);
        strncat(body, data, *size < room ? *size : room);
        *size = 0;
        return MHD_YES;
    }
    printf("%s %.*s\n", path, (int) strcspn(body, "\n"), body);

    static char ok[] = "OK";
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(ok), ok, MHD_RESPMEM_PERSISTENT);
    enum MHD_Result result = MHD_queue_response(connection, MHD_HTTP_OK, response);
    MHD_destroy_response(response);
    return result;
}

static void on_completed(UNUSED void *context, UNUSED struct MHD_Connection *connection,
                         void **state, UNUSED enum MHD_RequestTerminationCode code) {
    free(*state);
}

int main(void) {
    setlinebuf(stdout);
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    struct MHD_Daemon *server = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, on_request, NULL, MHD_OPTION_SOCK_ADDR,
        &address, MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_END);
    if (!server)
        err(EXIT_FAILURE, "cannot listen on loopback");
    printf("http://127.0.0.1:%u\n", MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port);
    for (;;)
        pause();
}

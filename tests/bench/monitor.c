#include "bench/monitor.h"

#include "bench/system.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <stdatomic.h>

static atomic_size_t successes;
static atomic_bool down;

/* Called for the headers, for each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *response, struct MHD_Connection *connection,
                                  const char *path, UNUSED const char *method,
                                  UNUSED const char *version, UNUSED const char *data, size_t *size,
                                  void **state) {
    if (!*state || *size > 0) {
        *state = connection;
        *size = 0;
        return MHD_YES;
    }
    if (down)
        return MHD_queue_response(connection, MHD_HTTP_SERVICE_UNAVAILABLE, response);
    successes += !text_ends_with(path, "/start") && !text_ends_with(path, "/fail");
    return MHD_queue_response(connection, MHD_HTTP_OK, response);
}

char *monitor_start(bool tls, bool closes) {
    static char ok[] = "OK";
    struct MHD_Response *response =
        must(MHD_create_response_from_buffer(sizeof ok - 1, ok, MHD_RESPMEM_PERSISTENT));
    if (closes)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
    struct MHD_OptionItem options[] = {
        { MHD_OPTION_SOCK_ADDR, 0, &address },
        { tls ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, file_read("../monitor.key") },
        { MHD_OPTION_HTTPS_MEM_CERT, 0, file_read("../monitor.pem") },
        { MHD_OPTION_END, 0, NULL },
    };
    struct MHD_Daemon *server =
        MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | (tls ? MHD_USE_TLS : 0), 0, NULL, NULL,
                         on_request, response, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (!server)
        err(EXIT_FAILURE, "cannot listen on loopback");
    return xasprintf("http%s://127.0.0.1:%u/beat", tls ? "s" : "",
                     MHD_get_daemon_info(server, MHD_DAEMON_INFO_BIND_PORT)->port);
}

char *monitor_key(const char *url) {
    return xasprintf("heartbeat = %s/{job}\n", url);
}

void monitor_set_down(bool is_down) {
    down = is_down;
}

size_t monitor_successes(void) {
    return successes;
}

void monitor_forget(void) {
    successes = 0;
}

#include "daemon/responder.h"

#include "daemon/metrics.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <unistd.h>

enum {
    CONNECTIONS_MAX = 32,
    SCRAPES_MAX = 8,
    CONNECTION_MEMORY_BYTES = 32 * 1024, /* which also bounds a request */
};

/* Whole times, not silences, so that trickling bytes keeps nobody connected. */
#define REQUEST_TIMEOUT_US (10 * SECOND_US)
#define REPLY_TIMEOUT_US MINUTE_US

struct visit {
    TAILQ_ENTRY(visit) link;
    int fd;
    sd_event_source *timer; /* NULL once it has been hung up on */
    bool is_scrape;
};

struct responder {
    const struct daemon *daemon;
    struct MHD_Daemon *server;
    sd_event_source *source, *timer;
    TAILQ_HEAD(, visit) visits; /* oldest first */
};

/* The library finds the connection ended, and clears it away. */
static void hang_up(struct visit *visit) {
    visit->timer = sd_event_source_disable_unref(visit->timer);
    (void) shutdown(visit->fd, SHUT_RDWR);
}

static int on_overdue(UNUSED sd_event_source *source, UNUSED uint64_t time, void *visit) {
    hang_up(visit);
    return 0;
}

static size_t count_visits(const struct responder *responder, bool scrapes_only) {
    size_t count = 0;
    const struct visit *visit;
    TAILQ_FOREACH(visit, &responder->visits, link)
        count += visit->timer && (visit->is_scrape || !scrapes_only);
    return count;
}

/* Connections that say nothing must not keep out a health check. */
static void make_room(const struct responder *responder) {
    struct visit *visit;
    TAILQ_FOREACH(visit, &responder->visits, link)
        if (visit->timer && !visit->is_scrape && count_visits(responder, false) >= CONNECTIONS_MAX)
            hang_up(visit);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **own,
                          enum MHD_ConnectionNotificationCode code) {
    struct responder *responder = context;
    struct visit *visit = *own;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        TAILQ_REMOVE(&responder->visits, visit, link);
        sd_event_source_disable_unref(visit->timer);
        free(visit);
        return;
    }
    *own = visit = xcalloc(1, sizeof *visit);
    visit->fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    TAILQ_INSERT_TAIL(&responder->visits, visit, link);
    if (sd_event_add_time_relative(responder->daemon->loop, &visit->timer, CLOCK_MONOTONIC,
                                   REQUEST_TIMEOUT_US, 0, on_overdue, visit) < 0)
        hang_up(visit);
}

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *type,
                             struct MHD_Response *response) {
    (void) MHD_add_response_header(must(response), MHD_HTTP_HEADER_CONTENT_TYPE, type);
    (void) MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        (void) MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result say(struct MHD_Connection *connection, unsigned status, const char *text) {
    char *line = xasprintf("%s\n", text);
    return reply(connection, status, "text/plain; charset=utf-8",
                 MHD_create_response_from_buffer(strlen(line), line, MHD_RESPMEM_MUST_FREE));
}

static ssize_t read_scrape(void *scrape, UNUSED uint64_t offset, char *to, size_t capacity) {
    size_t size = scrape_read(scrape, to, capacity);
    return size > 0 ? (ssize_t) size : MHD_CONTENT_READER_END_OF_STREAM;
}

static void free_scrape(void *scrape) {
    scrape_free(scrape);
}

static enum MHD_Result serve_metrics(const struct responder *responder,
                                     struct MHD_Connection *connection) {
    if (count_visits(responder, true) >= SCRAPES_MAX)
        return say(connection, MHD_HTTP_TOO_MANY_REQUESTS, "too many scrapes at once");
    struct visit *visit =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!visit->timer)
        return MHD_NO;
    visit->is_scrape = true;
    (void) sd_event_source_set_time_relative(visit->timer, REPLY_TIMEOUT_US);
    return reply(connection, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                 MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, CONNECTION_MEMORY_BYTES,
                                                   read_scrape, scrape_new(responder->daemon),
                                                   free_scrape));
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
                                  const char *method, UNUSED const char *version,
                                  UNUSED const char *upload, UNUSED size_t *upload_size,
                                  UNUSED void **own) {
    const struct responder *responder = context;
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return say(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET and HEAD are served");
    if (strcmp(url, "/metrics") == 0)
        return serve_metrics(responder, connection);
    if (strcmp(url, "/healthz") != 0)
        return say(connection, MHD_HTTP_NOT_FOUND, "there are /healthz and /metrics");
    if (responder->daemon->is_stopping)
        return say(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "stopping");
    if (engine_ledger_error(responder->daemon->engine))
        return say(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "the ledger cannot be written");
    return say(connection, MHD_HTTP_OK, "ok");
}

/* A timer, unlike a deferred source, takes its turn among the loop's other events. */
static void run_server(const struct responder *responder) {
    MHD_UNSIGNED_LONG_LONG wait_ms;
    (void) MHD_run(responder->server);
    if (MHD_get_timeout(responder->server, &wait_ms) != MHD_YES)
        return;
    (void) sd_event_source_set_time_relative(responder->timer, wait_ms * MILLISECOND_US);
    (void) sd_event_source_set_enabled(responder->timer, SD_EVENT_ONESHOT);
}

static int on_ready(UNUSED sd_event_source *source, UNUSED int fd, UNUSED uint32_t events,
                    void *responder) {
    run_server(responder);
    return 0;
}

static int on_turn(UNUSED sd_event_source *source, UNUSED uint64_t time, void *responder) {
    run_server(responder);
    return 0;
}

static int start_server(struct responder *responder) {
    errno = 0; /* the library does not always set it */
    responder->server =
        MHD_start_daemon(MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, on_request,
                         responder, MHD_OPTION_NOTIFY_CONNECTION, on_connection, responder,
                         MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t) CONNECTION_MEMORY_BYTES,
                         MHD_OPTION_CONNECTION_LIMIT, 2U * CONNECTIONS_MAX, MHD_OPTION_END);
    if (!responder->server)
        return errno > 0 ? -errno : -EIO;
    sd_event *loop = responder->daemon->loop;
    int fd = MHD_get_daemon_info(responder->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    int r = sd_event_add_io(loop, &responder->source, fd, EPOLLIN, on_ready, responder);
    if (r < 0)
        return r;
    return sd_event_add_time(loop, &responder->timer, CLOCK_MONOTONIC, UINT64_MAX, 1, on_turn,
                             responder);
}

int responder_new(const struct daemon *daemon, struct responder **ret) {
    struct responder *responder = xmalloc(sizeof *responder);
    *responder = (struct responder){ .daemon = daemon };
    TAILQ_INIT(&responder->visits);
    int r = start_server(responder);
    if (r < 0) {
        responder_free(responder);
        return r;
    }
    *ret = responder;
    return 0;
}

void responder_free(struct responder *responder) {
    if (!responder)
        return;
    sd_event_source_disable_unref(responder->source);
    sd_event_source_disable_unref(responder->timer);
    if (responder->server)
        MHD_stop_daemon(responder->server);
    free(responder);
}

void responder_serve(struct responder *responder, int fd) {
    const struct sockaddr anyone = { .sa_family = AF_UNSPEC }; /* no answer depends on who asks */
    make_room(responder);
    (void) MHD_add_connection(responder->server, fd, &anyone, sizeof anyone);
    run_server(responder);
}

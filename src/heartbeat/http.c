#include "heartbeat/http.h"

#include "heartbeat/transfer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    CONNECTIONS_MAX = 128, /* idle ones too; with REQUESTS_MAX, under 256 descriptors */
    STARTS_PER_TURN = 4,   /* a TLS handshake takes milliseconds, and a job may be due */
    LOOKUPS_MAX = 1024,    /* two for each request, and those that outlive theirs */
    CA_CACHE_MAX_SECONDS = 24 * 3600,
};

struct http {
    sd_event *loop;
    CURLM *multi;
    struct alarm curl_alarm, start_alarm;
    struct admission admission;
    struct trust trust;
    int64_t trusted_since_us;
};

static void finish_transfer(CURL *easy, CURLcode result) {
    char *owner;
    (void) curl_easy_getinfo(easy, CURLINFO_PRIVATE, &owner);
    struct call *call = (struct call *) (void *) owner;
    struct transfer *transfer = TAKE(call->transfer);
    struct reply reply = transfer_reply(transfer, result);
    (void) curl_multi_remove_handle(call->http->multi, easy);
    call_cancel(call);
    call->timed_out = reply.timed_out;
    call->finish(call, &reply);
    transfer_free(transfer);
}

static void drive(struct http *http, curl_socket_t fd, int events) {
    int count;
    (void) curl_multi_socket_action(http->multi, fd, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(http->multi, &count));)
        if (message->msg == CURLMSG_DONE)
            finish_transfer(message->easy_handle, message->data.result);
}

static int on_socket(UNUSED sd_event_source *source, int fd, uint32_t events, void *http) {
    drive(http, fd,
          (events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
              (events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
              (events & EPOLLERR ? CURL_CSELECT_ERR : 0));
    return 0;
}

static void on_curl_alarm(struct alarm *alarm) {
    drive(CONTAINER_OF(alarm, struct http, curl_alarm), CURL_SOCKET_TIMEOUT, 0);
}

/* A socket that cannot be watched is left to its transfer's timeout. */
static int watch_socket(UNUSED CURL *easy, curl_socket_t fd, int what, void *context, void *watch) {
    struct http *http = context;
    sd_event_source *source = watch;
    uint32_t events = (what & CURL_POLL_IN ? EPOLLIN : 0U) | (what & CURL_POLL_OUT ? EPOLLOUT : 0U);
    if (what == CURL_POLL_REMOVE)
        (void) sd_event_source_disable_unref(source);
    else if (source)
        (void) sd_event_source_set_io_events(source, events);
    else if (sd_event_add_io(http->loop, &source, fd, events, on_socket, http) >= 0)
        (void) curl_multi_assign(http->multi, fd, source);
    return 0;
}

static int set_curl_alarm(UNUSED CURLM *multi, long wait_ms, void *context) {
    struct http *http = context;
    alarm_set(&http->curl_alarm, wait_ms < 0    ? NEVER
                                 : wait_ms == 0 ? 0
                                                : clock_steady_us() + wait_ms * MILLISECOND_US);
    return 0;
}

static void set_up_curl(struct http *http) {
    (void) curl_global_init(CURL_GLOBAL_DEFAULT);
    http->trust.sessions = must(curl_share_init());
    curl_share_setopt(http->trust.sessions, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
    http->multi = must(curl_multi_init());
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, set_curl_alarm);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, (long) CONNECTIONS_MAX);
    curl_multi_setopt(http->multi, CURLMOPT_MAX_TOTAL_CONNECTIONS, (long) CONNECTIONS_MAX);
#if CURL_AT_LEAST_VERSION(8, 20, 0)
    /* Lookups share a pool of threads, which 20 that hang would fill, and cleanup waits for it. */
    curl_multi_setopt(http->multi, CURLMOPT_RESOLVE_THREADS_MAX, (long) LOOKUPS_MAX);
    curl_multi_setopt(http->multi, CURLMOPT_QUICK_EXIT, 1L);
#endif
}

static void start_call(struct http *http, struct call *call, int64_t now_us) {
    struct request request = { 0 };
    if (!call->prepare(call, &request)) {
        call_cancel(call);
        call->finish(call, NULL);
        return;
    }
    if (!http->multi)
        set_up_curl(http);
    /* Certificates loaded before the last http_trust have expired, by this measure. */
    int64_t trusted_seconds = (now_us - http->trusted_since_us) / SECOND_US;
    http->trust.cache_seconds = (long) MAX(1, MIN(trusted_seconds, CA_CACHE_MAX_SECONDS));
    call->transfer = transfer_new(&request, &http->trust, call);
    CURLMcode code = curl_multi_add_handle(http->multi, call->transfer->easy);
    if (code != CURLM_OK)
        finish_transfer(call->transfer->easy, CURLE_FAILED_INIT);
}

static void on_start_alarm(struct alarm *alarm) {
    struct http *http = CONTAINER_OF(alarm, struct http, start_alarm);
    int64_t now_us = clock_steady_us(), next_us;
    for (int i = 0; i < STARTS_PER_TURN; i++) {
        struct ticket *ticket = admission_next(&http->admission, now_us, &next_us);
        if (!ticket) {
            alarm_set(alarm, next_us);
            return;
        }
        start_call(http, CONTAINER_OF(ticket, struct call, ticket), now_us);
    }
    /* Later than curl's own alarm, so that these get under way before more are added. */
    alarm_set(alarm, clock_steady_us());
}

struct http *http_new(sd_event *loop) {
    struct http *http = xcalloc(1, sizeof *http);
    http->loop = loop;
    http->curl_alarm = (struct alarm){ .loop = loop, .ring = on_curl_alarm };
    http->start_alarm = (struct alarm){ .loop = loop, .ring = on_start_alarm };
    admission_init(&http->admission);
    return http;
}

/* No curl_global_cleanup: a thread may still be looking a name up. */
void http_free(struct http *http) {
    if (!http)
        return;
    if (http->multi) {
        (void) curl_multi_cleanup(http->multi);
        (void) curl_share_cleanup(http->trust.sessions);
    }
    alarm_free(&http->curl_alarm);
    alarm_free(&http->start_alarm);
    free(http->trust.ca_file);
    free(http);
}

void http_trust(struct http *http, const char *ca_file) {
    free(http->trust.ca_file);
    http->trust.ca_file = ca_file ? xstrdup(ca_file) : NULL;
    http->trusted_since_us = http->multi ? clock_steady_us() : -DAY_US;
}

static void get_in_line(struct alarm *alarm) {
    struct call *call = CONTAINER_OF(alarm, struct call, alarm);
    admission_enter(&call->http->admission, &call->ticket, call->server, call->timed_out);
    alarm_set(&call->http->start_alarm, 1);
}

void call_init(struct call *call, struct http *http) {
    call->http = http;
    call->alarm = (struct alarm){ .loop = http->loop, .ring = get_in_line };
}

void call_schedule(struct call *call, const char *server, int64_t time_us) {
    if (call->ticket.server)
        return;
    call_cancel(call);
    if (time_us == NEVER)
        return;
    call->server = xstrdup(server);
    if (time_us <= clock_steady_us())
        get_in_line(&call->alarm);
    else
        alarm_set(&call->alarm, time_us);
}

void call_cancel(struct call *call) {
    struct http *http = call->http;
    if (call->transfer)
        (void) curl_multi_remove_handle(http->multi, call->transfer->easy);
    transfer_free(TAKE(call->transfer));
    if (call->ticket.in_flight && !TAILQ_EMPTY(&http->admission.turns))
        alarm_set(&http->start_alarm, 1);
    admission_leave(&http->admission, &call->ticket);
    alarm_free(&call->alarm);
    free(TAKE(call->server));
}

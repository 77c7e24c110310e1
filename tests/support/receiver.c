#include "support/receiver.h"

#include "support/command.h"

#include <ctype.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

struct receiver {
    int port;
    const char *key, *certificate;
    struct MHD_Daemon *server;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t stalls_end;
    unsigned stall_round;
    bool down;
    struct scripted *script;
    size_t script_count;
    struct received **requests;
    size_t request_count;
};

/* A request that is still arriving. */
struct arrival {
    char *target;
    struct buffer body;
    bool begun;
};

static void *on_target(UNUSED void *context, const char *target,
                       UNUSED struct MHD_Connection *connection) {
    return xmemdup(&(struct arrival){ .target = xstrdup(target) }, sizeof(struct arrival));
}

static void on_completed(UNUSED void *context, UNUSED struct MHD_Connection *connection,
                         void **state, UNUSED enum MHD_RequestTerminationCode code) {
    struct arrival *arrival = TAKE(*state);
    if (!arrival)
        return;
    free(arrival->target);
    buffer_free(&arrival->body);
    free(arrival);
}

static enum MHD_Result add_header(void *headers, UNUSED enum MHD_ValueKind kind, const char *name,
                                  const char *value) {
    CLEANUP(freep) char *lower = xstrdup(name);
    for (char *c = lower; *c; c++)
        *c = (char) tolower((unsigned char) *c);
    json_put(headers, lower, json_text(value));
    return MHD_YES;
}

static const struct received *record(struct receiver *receiver, struct MHD_Connection *connection,
                                     const char *method, struct arrival *arrival) {
    struct received *request = xcalloc(1, sizeof *request);
    request->method = xstrdup(method);
    request->target = TAKE(arrival->target);
    request->body_size = arrival->body.size;
    request->body = buffer_take(&arrival->body);
    request->steady_us = clock_steady_us();
    request->headers = json_object();
    MHD_get_connection_values(connection, MHD_HEADER_KIND, add_header, request->headers);
    *APPEND(receiver->requests, receiver->request_count) = request;
    return request;
}

static struct scripted take_rule(struct receiver *receiver, const struct received *request) {
    for (size_t i = 0; i < receiver->script_count; i++) {
        struct scripted *place = &receiver->script[i], rule = *place;
        if ((rule.method && strcmp(rule.method, request->method) != 0) ||
            (rule.target && !strstr(request->target, rule.target)))
            continue;
        if (place->times > 0 && --place->times == 0)
            memmove(place, place + 1, (--receiver->script_count - i) * sizeof *place);
        return rule;
    }
    return (struct scripted){ 0 };
}

static enum MHD_Result reply(struct MHD_Connection *connection, const struct scripted *rule) {
    char *body = xstrdup(rule->body ? rule->body : "OK");
    struct MHD_Response *response =
        must(MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_FREE));
    if (rule->header) {
        size_t length = strcspn(rule->header, ":");
        CLEANUP(freep) char *name = xstrndup(rule->header, length);
        MHD_add_response_header(response, name, rule->header + length + strlen(": "));
    }
    enum MHD_Result result =
        MHD_queue_response(connection, rule->status ? rule->status : MHD_HTTP_OK, response);
    MHD_destroy_response(response);
    return result;
}

/* Connecting to AF_UNSPEC aborts a TCP connection. */
static enum MHD_Result reset(struct MHD_Connection *connection) {
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    (void) connect(fd, &(struct sockaddr){ .sa_family = AF_UNSPEC }, sizeof(struct sockaddr));
    return MHD_NO;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  UNUSED const char *path, const char *method,
                                  UNUSED const char *version, const char *data, size_t *size,
                                  void **state) {
    struct receiver *receiver = context;
    struct arrival *arrival = *state;
    if (!arrival->begun || *size > 0) {
        arrival->begun = true;
        buffer_add(&arrival->body, data ? data : "", *size);
        *size = 0;
        return MHD_YES;
    }

    pthread_mutex_lock(&receiver->lock);
    struct scripted rule = take_rule(receiver, record(receiver, connection, method, arrival));
    unsigned round = receiver->stall_round;
    while (rule.stall && !receiver->down && round == receiver->stall_round)
        pthread_cond_wait(&receiver->stalls_end, &receiver->lock);
    rule.reset |= rule.stall && receiver->down;
    pthread_mutex_unlock(&receiver->lock);
    return rule.reset ? reset(connection) : reply(connection, &rule);
}

void receiver_up(struct receiver *receiver) {
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t) receiver->port),
        .sin_addr = { htonl(INADDR_LOOPBACK) },
    };
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     (receiver->key ? MHD_USE_TLS : 0);
    receiver->down = false;

    /* The threads must not take signals that the code under test waits for. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    receiver->server = MHD_start_daemon(
        flags, 0, NULL, NULL, on_request, receiver, MHD_OPTION_SOCK_ADDR, &address,
        MHD_OPTION_URI_LOG_CALLBACK, on_target, NULL, MHD_OPTION_NOTIFY_COMPLETED, on_completed,
        NULL, receiver->key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, receiver->key,
        MHD_OPTION_HTTPS_MEM_CERT, receiver->certificate, MHD_OPTION_END);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    ck_assert_msg(receiver->server, "cannot listen on port %d", receiver->port);
}

void receiver_down(struct receiver *receiver) {
    pthread_mutex_lock(&receiver->lock);
    receiver->down = true;
    pthread_cond_broadcast(&receiver->stalls_end);
    pthread_mutex_unlock(&receiver->lock);
    MHD_stop_daemon(TAKE(receiver->server));
}

struct receiver *receiver_start_tls(const char *key, const char *certificate) {
    struct receiver *receiver = keep(xmalloc(sizeof *receiver));
    *receiver = (struct receiver){
        .port = free_port(),
        .key = key,
        .certificate = certificate,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .stalls_end = PTHREAD_COND_INITIALIZER,
    };
    receiver_up(receiver);
    return receiver;
}

struct receiver *receiver_start(void) {
    return receiver_start_tls(NULL, NULL);
}

const char *receiver_url(const struct receiver *receiver) {
    return textf("%s://127.0.0.1:%d", receiver->key ? "https" : "http", receiver->port);
}

void receiver_script(struct receiver *receiver, struct scripted rule) {
    pthread_mutex_lock(&receiver->lock);
    *APPEND(receiver->script, receiver->script_count) = rule;
    pthread_mutex_unlock(&receiver->lock);
}

void receiver_forget_script(struct receiver *receiver) {
    pthread_mutex_lock(&receiver->lock);
    free(TAKE(receiver->script));
    receiver->script_count = 0;
    receiver->stall_round++;
    pthread_cond_broadcast(&receiver->stalls_end);
    pthread_mutex_unlock(&receiver->lock);
}

/* Yields the number of matches, and the nth of them in `ret`. */
static size_t search(struct receiver *receiver, size_t nth, const char *part,
                     const struct received **ret) {
    size_t count = 0;
    pthread_mutex_lock(&receiver->lock);
    for (size_t i = 0; i < receiver->request_count; i++)
        if (strstr(receiver->requests[i]->target, part) && ++count == nth)
            *ret = receiver->requests[i];
    pthread_mutex_unlock(&receiver->lock);
    return count;
}

size_t receiver_count(struct receiver *receiver, const char *part) {
    const struct received *unused;
    return search(receiver, 0, part, &unused);
}

const struct received *receiver_find(struct receiver *receiver, size_t nth, const char *part) {
    const struct received *request = NULL;
    search(receiver, nth, part, &request);
    return request;
}

const struct received *receiver_wait(struct receiver *receiver, size_t nth, const char *part) {
    WAIT_FOR_COUNT(receiver_count(receiver, part), nth, "request %zu to \"%s\"", nth, part);
    return receiver_find(receiver, nth, part);
}

/* The control socket's connections. Each brings one request; no client can make the daemon wait. */
#pragma once

#include "daemon/acceptor.h"
#include "daemon/internal.h"

#include <sys/queue.h>

struct client {
    TAILQ_ENTRY(client) link;
    struct control *control;
    int fd;
    sd_event_source *source;
    sd_event_source *timer; /* for the request to come, its run to start, or it to read */
    struct buffer in, out;
    size_t sent; /* of `out` */
    json_t *request;
    bool is_put_off; /* its request waits for the coming reload */
    bool is_done;    /* it is closed once `out` is sent */

    /* Adds a piece of a long reply, whenever the last has been sent. */
    void (*produce)(struct daemon *daemon, struct client *client);
    struct strings names;
    size_t next_name;
    bool holds_run, is_stalled;
    size_t skipped; /* bytes of output that it was too slow for */
};

struct control {
    struct daemon *daemon;
    struct acceptor acceptor;
    TAILQ_HEAD(, client) clients;
    size_t client_count;
};

/* With `handed` from control_hand_over, or NULL. */
int control_new(struct daemon *daemon, const json_t *handed, struct control **ret,
                struct cause *cause);
/* For a state folder that was made anew. */
int control_listen_again(struct control *control, struct cause *cause);
/* Sends what can be sent at once, and removes the socket. */
void control_free(struct control *control);
void control_serve_put_off(struct control *control);
/* Whether a request or a long reply is under way, which an upgrade would cut short. */
bool control_is_sending(const struct control *control);
json_t *control_hand_over(struct control *control);

/* These take `reply` over. */
void client_send(struct client *client, json_t *reply);
void client_finish(struct client *client, json_t *reply);
void client_fail(struct client *client, const char *format, ...) PRINTF_LIKE(2, 3);
void client_send_output(struct client *client, enum stream stream, const char *bytes, size_t size);
/* Whether it made this request, and still waits for the answer. */
bool client_awaits(const struct client *client, const char *command);

/* requests.c */
void request_serve(struct daemon *daemon, struct client *client);
struct engine_listener request_listener(struct daemon *daemon);

#include "daemon/control.h"

#include "daemon/socket.h"
#include "daemon/watcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CLIENTS_MAX = 64,
    REQUEST_MAX_BYTES = 4096,
    BACKLOG_HOLD_BYTES = 1024 * 1024,
    BACKLOG_MAX_BYTES = 8 * 1024 * 1024, /* past it a client misses output, but never the result */
};

#define REQUEST_TIMEOUT_US (10 * SECOND_US)
#define STALL_US (10 * SECOND_US)

static int on_stall(sd_event_source *source, uint64_t time, void *context);

/* `hbcron run` slows its run, as a pipe would; but not for long if it takes nothing at all. */
static void hold_run(struct client *client, bool hold) {
    const struct daemon *daemon = client->control->daemon;
    const char *text = json_get_text(client->request, "run_id");
    sd_id128_t id;
    if ((!hold && !client->holds_run) || !daemon->engine || !text ||
        sd_id128_from_string(text, &id) < 0)
        return;
    client->timer = sd_event_source_disable_unref(client->timer);
    client->holds_run =
        hold && sd_event_add_time_relative(daemon->loop, &client->timer, CLOCK_MONOTONIC, STALL_US,
                                           0, on_stall, client) >= 0;
    engine_hold_run(daemon->engine, id, client->holds_run);
}

static int on_stall(UNUSED sd_event_source *source, UNUSED uint64_t time, void *context) {
    struct client *client = context;
    client->is_stalled = true;
    hold_run(client, false);
    return 0;
}

static void client_free(struct client *client) {
    hold_run(client, false);
    TAILQ_REMOVE(&client->control->clients, client, link);
    client->control->client_count--;
    sd_event_source_disable_unref(client->source);
    sd_event_source_disable_unref(client->timer);
    (void) close(client->fd);
    buffer_free(&client->in);
    buffer_free(&client->out);
    json_decref(client->request);
    strings_free(&client->names);
    free(client);
}

static void watch_client(const struct client *client) {
    bool has_more = client->out.size > 0 || client->produce || client->is_done;
    bool reads = !client->request && !client->is_done;
    (void) sd_event_source_set_io_events(client->source,
                                         (reads ? EPOLLIN : 0U) | (has_more ? EPOLLOUT : 0U));
}

static size_t backlog(const struct client *client) {
    return client->out.size - client->sent;
}

void client_send(struct client *client, json_t *reply) {
    if (client->skipped > 0)
        json_put_integer(reply, "skipped", (int64_t) client->skipped);
    client->skipped = 0;
    json_add_line(&client->out, reply);
    json_decref(reply);
    /* One that takes nothing at all would otherwise grow by each event. */
    if (backlog(client) > 2 * BACKLOG_MAX_BYTES)
        (void) shutdown(client->fd, SHUT_RDWR);
    watch_client(client);
}

void client_finish(struct client *client, json_t *reply) {
    client->is_done = true;
    client->produce = NULL;
    json_put(reply, "done", json_true());
    client_send(client, reply);
}

void client_fail(struct client *client, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CLEANUP(freep) char *message = xvasprintf(format, arguments);
    va_end(arguments);
    client_finish(client, json_pack("{so}", "error", json_text(message)));
}

void client_send_output(struct client *client, enum stream stream, const char *bytes, size_t size) {
    /* One gap, until it has caught up, rather than many. */
    if (backlog(client) > (client->skipped > 0 ? 0 : BACKLOG_MAX_BYTES)) {
        client->skipped += size;
        return;
    }
    client_send(client,
                json_pack("{sIsb}", "size", (json_int_t) size, "stderr", stream == STREAM_STDERR));
    buffer_add(&client->out, bytes, size);
    if (backlog(client) > BACKLOG_HOLD_BYTES && !client->is_stalled && client_awaits(client, "run"))
        hold_run(client, true);
}

bool client_awaits(const struct client *client, const char *command) {
    const char *asked = json_get_text(client->request, "command");
    return !client->is_done && !client->is_put_off && asked && strcmp(asked, command) == 0;
}

/* Yields false if the connection is of no more use. */
static bool read_request(struct client *client) {
    int r = buffer_read(&client->in, client->fd, REQUEST_MAX_BYTES);
    const char *end = client->in.size > 0 ? memchr(client->in.data, '\n', client->in.size) : NULL;
    if (client->in.size > REQUEST_MAX_BYTES) {
        client_fail(client, "a request may have %d bytes at most", REQUEST_MAX_BYTES);
        return true;
    }
    if (!end)
        return r == -EAGAIN;
    client->timer = sd_event_source_disable_unref(client->timer);
    client->request = json_loadb(client->in.data, (size_t) (end - client->in.data), 0, NULL);
    buffer_free(&client->in);
    struct daemon *daemon = client->control->daemon;
    /* Whoever has just saved a job means the new one. To reload at once might find a deployment
     * half done, and take its jobs for removed. */
    if (client_awaits(client, "run") && watcher_will_reload(daemon->watcher))
        client->is_put_off = true;
    else
        request_serve(daemon, client);
    return true;
}

void control_serve_put_off(struct control *control) {
    struct client *client;
    TAILQ_FOREACH(client, &control->clients, link)
        if (client->is_put_off) {
            client->is_put_off = false;
            request_serve(control->daemon, client);
        }
}

static bool write_reply(struct client *client) {
    while (backlog(client) > 0) {
        ssize_t size = write(client->fd, client->out.data + client->sent, backlog(client));
        if (size < 0)
            return errno == EAGAIN;
        client->sent += (size_t) size;
        client->is_stalled = false;
        if (client->holds_run)
            hold_run(client, backlog(client) > BACKLOG_HOLD_BYTES / 2);
        if (client->sent >= backlog(client)) { /* so that no byte is moved twice */
            buffer_drop_front(&client->out, client->sent);
            client->sent = 0;
        }
    }
    return !client->is_done;
}

static int on_client(UNUSED sd_event_source *source, UNUSED int fd, uint32_t events,
                     void *context) {
    struct client *client = context;
    bool lives = !(events & EPOLLIN) || read_request(client);
    if (lives && client->produce && backlog(client) == 0)
        client->produce(client->control->daemon, client);
    if (lives && !(events & (EPOLLHUP | EPOLLERR)) && write_reply(client))
        watch_client(client);
    else
        client_free(client);
    return 0;
}

static int on_silence(UNUSED sd_event_source *source, UNUSED uint64_t time, void *client) {
    client_free(client);
    return 0;
}

/* Takes `fd` and `request` over. Yields NULL if the loop has no room for it. */
static struct client *client_new(struct control *control, int fd, json_t *request) {
    struct client *client = xmalloc(sizeof *client);
    *client = (struct client){ .control = control, .fd = fd, .request = request };
    TAILQ_INSERT_TAIL(&control->clients, client, link);
    control->client_count++;
    sd_event *loop = control->daemon->loop;
    if (sd_event_add_io(loop, &client->source, fd, 0, on_client, client) < 0 ||
        (!request && sd_event_add_time_relative(loop, &client->timer, CLOCK_MONOTONIC,
                                                REQUEST_TIMEOUT_US, 0, on_silence, client) < 0)) {
        client_free(client);
        return NULL;
    }
    watch_client(client);
    return client;
}

static bool is_trusted(int fd) {
    uid_t user = socket_peer(fd).uid;
    return user == 0 || user == geteuid();
}

/* Connections that have yet to say anything must not keep out one that will. */
static bool make_room(struct control *control) {
    struct client *client;
    if (control->client_count <= CLIENTS_MAX)
        return true;
    TAILQ_FOREACH(client, &control->clients, link)
        if (!client->request && TAILQ_NEXT(client, link)) {
            client_free(client);
            return true;
        }
    return false;
}

static void on_connection(void *control, int fd) {
    struct client *client = client_new(control, fd, NULL);
    if (client && !is_trusted(fd))
        client_fail(client, "only root and the daemon's own user may do this");
    else if (client && !make_room(control))
        client_fail(client, "the daemon has %d clients already", CLIENTS_MAX);
}

static void client_take_over(struct control *control, const json_t *handed) {
    const json_t *unsent = json_object_get(handed, "unsent");
    CLEANUP(closep) const int unsent_fd = unsent ? descriptor_take_over(unsent) : -1;
    struct client *client = client_new(control, descriptor_take_over(handed),
                                       json_incref(json_object_get(handed, "request")));
    if (!client)
        return;
    client->is_done = json_get_boolean(handed, "is_done");
    client->skipped = (size_t) json_get_integer(handed, "skipped");
    if (unsent &&
        (lseek(unsent_fd, 0, SEEK_SET) < 0 || buffer_read(&client->out, unsent_fd, SIZE_MAX) < 0))
        client_free(client);
    else
        watch_client(client);
}

static int accept_on(struct control *control, int fd, struct cause *cause) {
    control->acceptor = (struct acceptor){ fd, on_connection, .context = control };
    int r = acceptor_start(&control->acceptor, control->daemon->loop);
    return r < 0 ? cause_set(cause, r, "cannot watch the control socket: %s", strerror(-r)) : 0;
}

int control_new(struct daemon *daemon, const json_t *handed, struct control **ret,
                struct cause *cause) {
    int fd = handed ? descriptor_take_over(handed) : socket_listen(daemon->setup.state_dir, cause);
    if (fd < 0)
        return fd;
    struct control *control = xmalloc(sizeof *control);
    *control = (struct control){ .daemon = daemon };
    TAILQ_INIT(&control->clients);
    int r = accept_on(control, fd, cause);
    if (r < 0) {
        control_free(control);
        return r;
    }
    size_t i;
    json_t *client;
    json_array_foreach(json_object_get(handed, "clients"), i, client)
        client_take_over(control, client);
    *ret = control;
    return 0;
}

int control_listen_again(struct control *control, struct cause *cause) {
    int fd = socket_listen(control->daemon->setup.state_dir, cause);
    if (fd < 0)
        return fd;
    acceptor_close(&control->acceptor);
    return accept_on(control, fd, cause);
}

void control_free(struct control *control) {
    if (!control)
        return;
    if (control->daemon->retaken_lock_fd != -EBUSY)
        socket_remove(control->daemon->setup.state_dir);
    for (struct client *client = TAILQ_FIRST(&control->clients), *next; client; client = next) {
        next = TAILQ_NEXT(client, link);
        if (client_awaits(client, "run"))
            client_fail(client, "the daemon has stopped; the run goes on when it next starts");
        else if (!client->is_done)
            client_fail(client, "the daemon has stopped");
        (void) write_reply(client);
        client_free(client);
    }
    acceptor_close(&control->acceptor);
    free(control);
}

static bool is_midway(const struct client *client) {
    return client->produce || client->is_put_off || client->in.size > 0;
}

bool control_is_sending(const struct control *control) {
    const struct client *client;
    TAILQ_FOREACH(client, &control->clients, link)
        if (is_midway(client))
            return true;
    return false;
}

/* NULL if it cannot be. What it has yet to be sent goes in a file of its own, being raw bytes. */
static json_t *client_hand_over(const struct client *client) {
    int fd = backlog(client) > 0 ? memfd_create("hbcron-unsent", 0) : -1;
    if (backlog(client) > 0 &&
        write_all(fd, client->out.data + client->sent, backlog(client)) < 0) {
        closep(&fd);
        return NULL;
    }
    json_t *handed = descriptor_hand_over(client->fd);
    json_put(handed, "is_done", json_boolean(client->is_done));
    json_put_integer(handed, "skipped", (int64_t) client->skipped);
    if (fd >= 0)
        json_put(handed, "unsent", descriptor_hand_over(fd));
    if (client->request)
        json_put(handed, "request", json_incref(client->request));
    return handed;
}

json_t *control_hand_over(struct control *control) {
    json_t *handed = descriptor_hand_over(control->acceptor.fd), *clients = json_array();
    struct client *client;
    TAILQ_FOREACH(client, &control->clients, link)
        if (!is_midway(client) && (client->request || !client->is_done))
            (void) json_array_append_new(clients, client_hand_over(client));
    json_put(handed, "clients", clients);
    return handed;
}

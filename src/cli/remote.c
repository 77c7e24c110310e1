#include "cli/remote.h"

#include "cli/output.h"
#include "daemon/socket.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    OUTPUT_PIECE_MAX_BYTES = 16 * 1024 * 1024,
};

DEFINE_CLEANUP(FILE *, fclose)

int remote_connect(const struct invocation *invocation, bool may_be_absent) {
    CLEANUP(freep) char *state_dir = cli_state_dir(invocation);
    if (!state_dir)
        return -ENOENT;
    struct cause cause;
    int fd = socket_connect(state_dir, &cause);
    if (fd < 0 && !(fd == -ECONNREFUSED && may_be_absent))
        (void) cli_fail("%s", cause.text);
    return fd;
}

static bool relay_output(FILE *daemon, const json_t *reply) {
    int64_t size = json_get_integer(reply, "size"), skipped = json_get_integer(reply, "skipped");
    if (skipped > 0)
        (void) cli_fail("%" PRId64 " bytes of output came too fast to be shown", skipped);
    if (size <= 0 || size > OUTPUT_PIECE_MAX_BYTES)
        return size == 0;
    CLEANUP(freep) char *bytes = xmalloc((size_t) size);
    if (fread(bytes, (size_t) size, 1, daemon) != 1)
        return false;
    output_print(json_get_boolean(reply, "stderr") ? stderr : stdout, bytes, (size_t) size);
    return true;
}

static void send_request(int fd, const json_t *request, enum patience patience) {
    CLEANUP(buffer_free) struct buffer text = { 0 };
    json_add_line(&text, request);
    struct timeval timeout = { .tv_sec = patience };
    (void) setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    (void) send(fd, text.data, text.size, MSG_NOSIGNAL); /* a refusal may be waiting already */
}

static int read_replies(FILE *daemon, reply_handler *handle, void *context) {
    CLEANUP(freep) char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; (size = getline(&line, &capacity, daemon)) > 0;) {
        CLEANUP(json_decrefp) json_t *reply = json_loadb(line, (size_t) size, 0, NULL);
        if (!reply || !relay_output(daemon, reply))
            break;
        if (json_get_text(reply, "error"))
            return cli_fail("%s", json_get_text(reply, "error"));
        if (!handle(context, reply) || json_get_boolean(reply, "done"))
            return EXIT_SUCCESS;
    }
    if (ferror(daemon) && errno == EAGAIN)
        return -ETIMEDOUT;
    return cli_fail("the daemon went away before it had answered; 'hbcron status' says more");
}

int remote_try(int fd, json_t *request, enum patience patience, reply_handler *handle,
               void *context) {
    static bool is_silent; /* a command with several questions waits in vain only once */
    CLEANUP(fclosep) FILE *daemon = must(fdopen(fd, "r"));
    CLEANUP(json_decrefp) json_t *owned = request;
    if (is_silent && patience == PATIENCE_SHORT)
        return -ETIMEDOUT;
    send_request(fd, owned, patience);
    int status = read_replies(daemon, handle, context);
    is_silent = status == -ETIMEDOUT;
    return status;
}

int remote_ask(int fd, json_t *request, enum patience patience, reply_handler *handle,
               void *context) {
    int status = remote_try(fd, request, patience, handle, context);
    if (status != -ETIMEDOUT)
        return status;
    return cli_fail(
        "the daemon has not answered for %d seconds: is it stopped, or is its disk hung?%s",
        (int) patience, patience == PATIENCE_LONG ? " It may yet do this when it wakes" : "");
}

static bool keep_last(void *last, json_t *reply) {
    if (json_get_boolean(reply, "done"))
        *(json_t **) last = json_incref(reply);
    return true;
}

int remote_call(const struct invocation *invocation, json_t *request, json_t **ret) {
    int fd = remote_connect(invocation, false);
    if (fd >= 0)
        return remote_ask(fd, request, PATIENCE_LONG, keep_last, ret);
    json_decref(request);
    return EXIT_FAILURE;
}

#include "cli/remote.h"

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

void show_output(enum stream stream, const char *bytes, size_t size) {
    int fd = stream == STREAM_STDOUT ? STDOUT_FILENO : STDERR_FILENO;
    CLEANUP(buffer_free) struct buffer escaped = { 0 };
    if (size > 0 && isatty(fd)) {
        for (const char *end = bytes + size; bytes < end;) {
            const char *newline = memchr(bytes, '\n', (size_t) (end - bytes));
            text_add_escaped(&escaped, bytes, (size_t) ((newline ? newline : end) - bytes));
            buffer_add_text(&escaped, newline ? "\n" : "");
            bytes = newline ? newline + 1 : end;
        }
        bytes = escaped.data;
        size = escaped.size;
    }
    log_write_raw(fd, bytes, size);
    log_flush();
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
    show_output(json_get_boolean(reply, "stderr") ? STREAM_STDERR : STREAM_STDOUT, bytes,
                (size_t) size);
    return true;
}

int remote_ask(int fd, json_t *request, enum patience patience, reply_handler *handle,
               void *context) {
    CLEANUP(fclosep) FILE *daemon = must(fdopen(fd, "r"));
    CLEANUP(buffer_free) struct buffer text = { 0 };
    json_add_line(&text, request);
    json_decref(request);
    struct timeval timeout = { .tv_sec = patience };
    (void) setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    (void) send(fd, text.data, text.size, MSG_NOSIGNAL); /* a refusal may be waiting already */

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
        return cli_fail(
            "the daemon has not answered for %d seconds: is it stopped, or is its disk hung?",
            (int) patience);
    return cli_fail("the daemon went away before it had answered; 'hbcron status' says more");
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

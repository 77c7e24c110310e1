#include "heartbeat/ping.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

/* Where the last `limit` bytes or fewer begin, without splitting a character. */
static size_t tail_start(const char *text, size_t size, size_t limit) {
    size_t start = size - MIN(size, limit);
    for (int i = 0; i < 3 && start > 0 && start < size && continues_character(text[start]); i++)
        start++;
    return start;
}

json_t *row_new(json_t *event, int64_t now_us) {
    json_t *row = json_object();
    json_put(row, "event", json_incref(event));
    json_put_integer(row, "queued_us", now_us);
    return row;
}

void row_put_output(json_t *row, const char *output, size_t size, size_t limit) {
    if (size == 0 || limit == 0)
        return;
    CLEANUP(buffer_free) struct buffer clean = { 0 };
    size_t start = tail_start(output, size, limit);
    text_add_clean(&clean, output + start, size - start);
    /* Cleaning may have lengthened it. */
    json_put_text(row, "output", clean.data + tail_start(clean.data, clean.size, limit));
}

void row_put_folded(json_t *row, const struct folded *folded) {
    json_put_integer(row, "folded", folded->count);
    json_put_integer(row, "folded_bad", folded->bad_count);
    if (!sd_id128_is_null(folded->open_run))
        json_put_text(row, "open_run", SD_ID128_TO_UUID_STRING(folded->open_run));
}

json_t *row_parse(const char *text) {
    CLEANUP(json_decrefp) json_t *row = json_loads(text, 0, NULL);
    const json_t *event = json_object_get(row, "event");
    return json_get_text(event, "event") && json_get_text(event, "msg") ? TAKE(row) : NULL;
}

static bool event_has(const json_t *row, const char *key, const char *value) {
    const char *text = json_get_text(json_object_get(row, "event"), key);
    return text && strcmp(text, value) == 0;
}

enum heartbeat_event row_event(const json_t *row) {
    if (event_has(row, "event", "run.started"))
        return HEARTBEAT_ON_START;
    if (event_has(row, "result", "success"))
        return HEARTBEAT_ON_SUCCESS;
    return event_has(row, "result", "missed") ? HEARTBEAT_ON_MISSED : HEARTBEAT_ON_FAILURE;
}

static int exit_status_of(const json_t *event) {
    int64_t signal = json_get_integer(event, "signal");
    int64_t status =
        signal > 0 && signal < 128 ? 128 + signal : json_get_integer(event, "exit_code");
    return status > 0 && status <= UINT8_MAX ? (int) status : 0;
}

static sd_id128_t id_of(const char *text) {
    sd_id128_t id;
    return text && sd_id128_from_string(text, &id) >= 0 ? id : SD_ID128_NULL;
}

struct message message_of_row(const json_t *row) {
    json_t *event = json_object_get(row, "event");
    const json_t *duration = json_object_get(event, "duration_ms");
    enum heartbeat_event what = row_event(row);
    enum ping_kind kind = what == HEARTBEAT_ON_START     ? PING_START
                          : what == HEARTBEAT_ON_SUCCESS ? PING_SUCCESS
                                                         : PING_FAILURE;
    return (struct message){
        .kind = kind,
        .event = event,
        .run_id = json_get_text(event, "run_id"),
        .output = json_get_text(row, "output"),
        .exit_status = kind == PING_FAILURE ? exit_status_of(event) : 0,
        .duration_ms = duration ? json_integer_value(duration) : -1,
        .folded = { json_get_integer(row, "folded"), json_get_integer(row, "folded_bad"),
                    id_of(json_get_text(row, "open_run")) },
    };
}

char *message_text(const struct message *message, size_t limit) {
    struct buffer text = { 0 };
    const struct folded *folded = &message->folded;
    buffer_add_text(&text, json_get_text(message->event, "msg"));
    if (folded->count > 0)
        buffer_printf(&text, "; %" PRId64 " earlier result%s folded in, %" PRId64 " bad",
                      folded->count, folded->count == 1 ? "" : "s", folded->bad_count);
    if (message->output && text.size + 1 < limit) {
        size_t start = tail_start(message->output, strlen(message->output), limit - text.size - 1);
        buffer_printf(&text, "\n%s", message->output + start);
    }
    if (text.size > limit) {
        while (limit > 0 && continues_character(text.data[limit]))
            limit--;
        text.data[limit] = '\0';
    }
    return buffer_take(&text);
}

struct ping *ping_new(const json_t *row) {
    struct message message = message_of_row(row);
    struct ping *ping = xcalloc(1, sizeof *ping);
    ping->row = must(json_dumps(row, JSON_COMPACT));
    ping->queued_us = json_get_integer(row, "queued_us");
    ping->kind = message.kind;
    ping->folded = message.folded;
    ping->run_id = id_of(message.run_id);
    ping->start_is_unsent = row_event(row) == HEARTBEAT_ON_MISSED;
    return ping;
}

void ping_free(struct ping *ping) {
    if (!ping)
        return;
    free(ping->row);
    free(ping);
}

#include "support/instance.h"

#include "base/words.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static bool field_matches(const json_t *object, const char *word) {
    size_t length = strcspn(word, "=~");
    const json_t *field = json_object_getn(object, word, length);
    if (!field || word[length] == '\0')
        return field != NULL;
    CLEANUP(freep)
    char *value = json_is_string(field) ? xstrdup(json_string_value(field))
                                        : json_dumps(field, JSON_ENCODE_ANY | JSON_COMPACT);
    const char *wanted = word + length + 1;
    return word[length] == '=' ? strcmp(value, wanted) == 0 : strstr(value, wanted) != NULL;
}

bool object_matches(const json_t *object, const char *pattern) {
    CLEANUP(strings_free) struct strings words = { 0 };
    if (words_split(pattern, &words) < 0)
        ck_abort_msg("an open quote in: %s", pattern);
    for (size_t i = 0; i < words.count; i++)
        if (!field_matches(object, words.items[i]))
            return false;
    return true;
}

static void read_log(struct instance *instance) {
    CLEANUP(closep) int fd = open(instance->process->out_file, O_RDONLY | O_CLOEXEC);
    CLEANUP(buffer_free) struct buffer fresh = { 0 };
    ck_assert(fd >= 0 && lseek(fd, instance->log_offset, SEEK_SET) >= 0);
    ck_assert_int_ge(buffer_read(&fresh, fd, INT32_MAX), 0);

    for (size_t at = 0; at < fresh.size;) {
        const char *line = fresh.data + at, *end = memchr(line, '\n', fresh.size - at);
        if (!end)
            break;
        size_t length = (size_t) (end - line) + 1;
        json_t *entry = json_loadb(line, length, 0, NULL);
        if (!json_is_object(entry))
            ck_abort_msg("a log line is not a JSON object: %.500s", line);
        json_array_append_new(instance->log, entry);
        at += length;
        instance->log_offset += (off_t) length;
    }
}

struct instance *instance_watch(struct started *process) {
    struct instance *instance = keep(xmalloc(sizeof *instance));
    *instance = (struct instance){ .process = process, .pid = process->pid, .log = json_array() };
    return instance;
}

struct instance *instance_start(const char *format, ...) {
    FORMATTED(line, format);
    struct instance *instance = instance_watch(hbcron_start("%s", line));
    instance_wait(instance, 1, "event=daemon.started");
    return instance;
}

json_t *instance_wait(struct instance *instance, size_t nth, const char *pattern, ...) {
    FORMATTED(wanted, pattern);
    size_t seen = 0, found = 0;
    for (int64_t since_us = clock_steady_us();;) {
        bool ended = started_has_ended(instance->process);
        read_log(instance);
        while (seen < json_array_size(instance->log)) {
            json_t *entry = json_array_get(instance->log, seen++);
            if (!object_matches(entry, wanted))
                continue;
            if (++found == nth)
                return entry;
            since_us = clock_steady_us();
        }
        ck_assert_msg(!ended, "the daemon ended with status %d after %zu of %zu: %s",
                      instance->process->status, found, nth, wanted);
        ck_assert_msg(wait_a_little(since_us), "waited in vain after %zu of %zu: %s", found, nth,
                      wanted);
    }
}

json_t *instance_entries(struct instance *instance, const char *pattern, ...) {
    FORMATTED(wanted, pattern);
    read_log(instance);
    json_t *matches = keep(json_array()), *entry;
    size_t i;
    json_array_foreach(instance->log, i, entry) {
        if (object_matches(entry, wanted))
            json_array_append(matches, entry);
    }
    return matches;
}

size_t instance_count(struct instance *instance, const char *pattern, ...) {
    FORMATTED(wanted, pattern);
    return json_array_size(instance_entries(instance, "%s", wanted));
}

void instance_signal(struct instance *instance, int number) {
    started_signal(instance->process, number);
}

void instance_finish(struct instance *instance) {
    struct ran ran = started_finish(instance->process);
    ck_assert_msg(ran.status == 0, "the daemon ended with status %d\n%.3000s", ran.status, ran.err);
}

void instance_stop(struct instance *instance) {
    instance_signal(instance, SIGTERM);
    instance_finish(instance);
}

void instance_kill(struct instance *instance) {
    instance_signal(instance, SIGKILL);
    ck_assert_int_eq(started_finish(instance->process).status, 128 + SIGKILL);
}

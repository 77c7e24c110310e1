#include "store/audit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void write_ticker(const char *name, const char *keys) {
    scratch_write(textf("jobs.d/%s.ini", name),
                  "[%s]\nschedule = * * * * * *\nkeep_runs = 1000000\n%s\n"
                  "command = echo $HBCRON_SCHEDULED_EPOCH $HBCRON_RUN_ID >> out/%s\n",
                  name, keys, name);
}

size_t count_ticks(const char *name) {
    CLEANUP(freep) char *path = xasprintf("out/%s", name);
    return scratch_count_lines(path);
}

void wait_for_ticks(const char *name, size_t count) {
    (void) wait_for_lines(textf("out/%s", name), count_ticks(name) + count);
}

json_t *history_rows(const char *job, const char *pattern) {
    struct ran ran = hbcron("history %s -n 0 --json", job);
    ASSERT_STATUS(ran, 0);
    for (size_t i = json_array_size(ran.json); i-- > 0;)
        if (!object_matches(json_array_get(ran.json, i), pattern))
            json_array_remove(ran.json, i);
    return ran.json;
}

static int64_t time_in(const json_t *row, const char *key) {
    struct tm parts = { 0 };
    ck_assert_ptr_nonnull(strptime(json_get_text(row, key), "%Y-%m-%dT%H:%M:%SZ", &parts));
    return timegm(&parts);
}

/* Run ids by the epoch that the job saw. */
static json_t *read_ticks(const char *name) {
    json_t *ticks = json_object();
    char *text = scratch_read(textf("out/%s", name));
    for (char *line; (line = strsep(&text, "\n")) && *line;) {
        const char *epoch = strsep(&line, " ");
        ck_assert_msg(!json_object_get(ticks, epoch), "%s ran twice for %s", name, epoch);
        json_put_text(ticks, epoch, line);
    }
    return ticks;
}

static int64_t audit_stretch(const json_t *row, int64_t first, json_t *ticks,
                             struct audit *totals) {
    int64_t last = time_in(row, "last_scheduled"), count = last - first + 1;
    ck_assert_int_eq(json_get_integer(row, "count"), count);
    if (object_matches(row, "reason=unrecorded")) {
        totals->unrecorded += count;
        for (int64_t epoch = first; epoch <= last; epoch++)
            (void) json_object_del(ticks, textf("%" PRId64, epoch));
    } else {
        *(object_matches(row, "reason=overlap") ? &totals->overlapped : &totals->in_downtime) +=
            count;
    }
    return last;
}

static void audit_run(const json_t *row, int64_t epoch, json_t *ticks, struct audit *totals) {
    const char *key = textf("%" PRId64, epoch), *seen = json_get_text(ticks, key);
    if (seen)
        ck_assert_str_eq(seen, json_get_text(row, "run_id"));
    if (object_matches(row, "result=interrupted")) {
        totals->interrupted++;
        totals->interrupted_after_running += seen != NULL;
    } else if (object_matches(row, "state=waiting")) {
        ck_assert_msg(!seen, "%s ran, and would run again", key);
    } else {
        ASSERT_MATCHES(row, "result=success attempt=1");
        ck_assert_msg(seen, "%s is recorded as a success, and never ran", key);
        totals->succeeded++;
    }
    totals->caught_up += object_matches(row, "trigger=catch_up");
    (void) json_object_del(ticks, key);
}

void audit_ticker(const char *name, struct audit *totals) {
    json_t *rows = history_rows(name, "run_id"), *ticks = read_ticks(name);
    int64_t last = 0;
    for (size_t i = json_array_size(rows); i-- > 0;) {
        const json_t *row = json_array_get(rows, i);
        int64_t first = time_in(row, "scheduled");
        ck_assert_msg(last == 0 || first == last + 1, "%s: %" PRId64 " follows %" PRId64, name,
                      first, last);
        last = first;
        if (object_matches(row, "result=missed"))
            last = audit_stretch(row, first, ticks, totals);
        else
            audit_run(row, first, ticks, totals);
    }
    ck_assert_msg(json_object_size(ticks) == 0, "%s ran for %s, and the ledger denies it", name,
                  json_object_iter_key(json_object_iter(ticks)));
    json_decref(ticks);
}

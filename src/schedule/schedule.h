/* A schedule: from its expression to its instants, and to English. No I/O and no clock. */
#pragma once

#include "base/text.h"
#include "schedule/zone.h"

enum schedule_kind {
    SCHEDULE_CRON,
    SCHEDULE_EVERY,
    SCHEDULE_REBOOT,
    SCHEDULE_MANUAL,
};

struct schedule;

int schedule_parse(const char *text, struct schedule **ret, struct cause *cause);
struct schedule *schedule_ref(struct schedule *schedule);
void schedule_unref(struct schedule *schedule);
DEFINE_CLEANUP(struct schedule *, schedule_unref)

enum schedule_kind schedule_kind(const struct schedule *schedule);
/* The expression as written, less any zone prefix. */
const char *schedule_text(const struct schedule *schedule);
/* The zone named by a TZ= or CRON_TZ= prefix, or NULL. */
const char *schedule_zone_name(const struct schedule *schedule);
/* The same for two spellings of one schedule. The ledger stores it, so it must never change. */
uint64_t schedule_hash(const struct schedule *schedule);

/* The first instant strictly after `after`; -ENOENT if there is none. */
int schedule_next(const struct schedule *schedule, const struct zone *zone, int64_t after,
                  int64_t *ret);
/* The last instant strictly between `after` and `before`; -ENOENT if there is none. */
int schedule_previous(const struct schedule *schedule, const struct zone *zone, int64_t after,
                      int64_t before, int64_t *ret);

/* "At 02:30, Monday to Friday". The caller frees it. */
char *schedule_describe(const struct schedule *schedule);
/* Adds a sentence for each likely slip in the expression. */
void schedule_find_slips(const struct schedule *schedule, struct strings *slips);

/* The same instants in the five fields that monitors understand, or NULL where that cannot be
 * done, as for @every. The caller frees it. */
char *schedule_as_plain_cron(const struct schedule *schedule);
/* The longest wait between two instants from `from` on, in seconds; -ENOENT if there are none.
 * It looks 40 years ahead, or two for a schedule that is the same every week. */
int schedule_longest_gap(const struct schedule *schedule, const struct zone *zone, int64_t from,
                         int64_t *ret);

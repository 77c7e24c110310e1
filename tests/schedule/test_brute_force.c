/* Random expressions, against a clock that ticks through every second and asks libc for the rest.
 */
#include "schedule/fixtures.h"
#include "schedule/zone_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

enum {
    WINDOW = 3 * DAY,
};

static const struct {
    const char *zone, *change;
} changes[] = {
    { "UTC", "2100-03-01T00:00:00Z" },
    { "America/New_York", "2026-03-08T07:00:00Z" },
    { "America/New_York", "2026-11-01T06:00:00Z" },
    { "Europe/Dublin", "2540-10-30T01:00:00Z" },       /* past the unrolled rule */
    { "Australia/Lord_Howe", "2026-04-04T15:00:00Z" }, /* by half an hour */
    { "Australia/Lord_Howe", "2026-10-03T15:30:00Z" },
    { "Antarctica/Troll", "2026-10-25T01:00:00Z" }, /* by two hours */
    { "America/Havana", "2026-03-08T05:00:00Z" },   /* at midnight */
    { "America/Santiago", "2026-04-05T03:00:00Z" }, /* back into the day before */
    { "Pacific/Apia", "2011-12-30T10:00:00Z" },     /* a whole day is skipped */
};

static int64_t readings[WINDOW];

static void read_clock(const char *zone, int64_t start) {
    setenv("TZ", zone, 1);
    tzset();
    struct tm fields;
    for (int i = 0; i < WINDOW; i++) {
        if (i % MINUTE == 0)
            localtime_r(&(time_t){ start + i }, &fields);
        readings[i] = start + i + fields.tm_gmtoff;
    }
}

/* Yields the number of instants, as seconds into the window. The first second only sets the clock.
 */
static int tick_through(const struct sample *sample, int *fired) {
    int64_t first_day = readings[0] / DAY, highest = readings[0];
    bool days[8], wildcard = sample->starred[1] || sample->starred[2];
    for (size_t i = 0; i < COUNT_OF(days); i++)
        days[i] = sample_matches_day(sample, (first_day + (int64_t) i) * DAY);
    int count = 0;
    for (int i = 1; i < WINDOW; i++) {
        bool fires = false;
        for (int64_t reading = wildcard ? readings[i] : highest + 1; reading <= readings[i];
             reading++)
            fires |= days[reading / DAY - first_day] && sample_matches_time(sample, reading);
        highest = MAX(highest, readings[i]);
        if (fires)
            fired[count++] = i;
    }
    return count;
}

static void compare(const struct schedule *schedule, const struct zone *zone, int64_t start,
                    const int *fired, int count) {
    for (int i = 0; i <= count; i++) {
        int last = i > 0 ? fired[i - 1] : 0, want = i < count ? fired[i] : WINDOW;
        int64_t after = start + random_between(last, want - 1), next = INT64_MAX,
                previous = start + last;
        (void) schedule_next(schedule, zone, after, &next);
        if (i % 64 == 0 || want - last > MINUTE) {
            previous = start;
            (void) schedule_previous(schedule, zone, start, after + 1, &previous);
        }
        if (MIN(next, start + WINDOW) != start + want || previous != start + last)
            ck_abort_msg("%s at %" PRId64 ": previous %" PRId64 ", next %" PRId64,
                         schedule_text(schedule), after, previous, next);
    }
}

START_TEST(instants_around_a_change_of_the_clocks) {
    static int fired[WINDOW];
    const struct zone *zone = loaded(changes[_i].zone);
    int64_t start = instant(changes[_i].change) - WINDOW / 2;
    read_clock(changes[_i].zone, start);
    ck_assert(_i == 0 || readings[WINDOW / 2] != readings[WINDOW / 2 - 1] + 1);
    random_seed(_i);
    for (int round = 0; round < 150; round++) {
        struct sample sample;
        CLEANUP(schedule_unrefp) struct schedule *schedule = sample_draw(&sample);
        if (schedule)
            compare(schedule, zone, start, fired, tick_through(&sample, fired));
    }
}
END_TEST

START_TEST(days_over_the_years) {
    const struct zone *utc = loaded("UTC");
    random_seed(100);
    for (int round = 0; round < 3000; round++) {
        struct sample sample;
        CLEANUP(schedule_unrefp) struct schedule *schedule = sample_draw(&sample);
        int64_t day = random_between(1, 200 * 365), next;
        for (int i = 0; schedule && i < 12; i++, day++) {
            ck_assert_int_eq(schedule_next(schedule, utc, day * DAY - 1, &next), 0);
            while (!sample_matches_day(&sample, day * DAY))
                day++;
            if (next / DAY != day)
                ck_abort_msg("%s: %" PRId64 " is not on day %" PRId64, sample.text, next, day);
        }
    }
}
END_TEST

START_TEST(calendar_agrees_with_libc) {
    for (int64_t day = EARLIEST_TIME / DAY; day <= LATEST_TIME / DAY; day += 11) {
        struct tm want;
        gmtime_r(&(time_t){ day * DAY }, &want);
        struct date date = date_of_day(day);
        if (date.year != want.tm_year + 1900 || date.month != want.tm_mon + 1 ||
            date.day != want.tm_mday || weekday_of(day) != want.tm_wday || day_of_date(date) != day)
            ck_abort_msg("day %" PRId64, day);
    }
}
END_TEST

static int64_t walk_for_longest_gap(const struct schedule *schedule, const struct zone *zone,
                                    int64_t time, int years) {
    int64_t longest = 0, next;
    (void) schedule_next(schedule, zone, time - 1, &time);
    for (int64_t end = time + (int64_t) years * 366 * DAY;
         time < end && schedule_next(schedule, zone, time, &next) == 0; time = next)
        longest = MAX(longest, next - time);
    return longest;
}

START_TEST(longest_gap_agrees_with_a_full_walk) {
    const struct zone *zone = loaded(changes[_i].zone);
    int64_t from = instant("2026-01-01T00:00:00Z"), gap;
    random_seed(200 + _i);
    for (int compared = 0; compared < 20;) {
        struct sample sample;
        CLEANUP(schedule_unrefp) struct schedule *schedule = sample_draw(&sample);
        int times_a_day = 0;
        for (int time = 0; time < DAY && times_a_day <= 10; time++)
            times_a_day += sample_matches_time(&sample, time);
        if (!schedule || times_a_day > 10)
            continue;
        ck_assert_int_eq(schedule_longest_gap(schedule, zone, from, &gap), 0);
        ck_assert_msg(gap == walk_for_longest_gap(schedule, zone, from, 40), "%s: %" PRId64,
                      sample.text, gap);
        compared++;
    }
}
END_TEST

START_TEST(plain_cron_means_the_same) {
    random_seed(300);
    int converted = 0;
    for (int round = 0; round < 5000; round++) {
        struct sample sample;
        CLEANUP(schedule_unrefp) struct schedule *schedule = sample_draw(&sample);
        CLEANUP(freep) char *plain = schedule ? schedule_as_plain_cron(schedule) : NULL;
        if (!plain)
            continue;
        converted++;
        ck_assert_msg(schedule_hash(parsed(plain)) == schedule_hash(schedule), "%s is not %s",
                      plain, sample.text);
        ck_assert_uint_le(strlen(plain), 100);
        ck_assert_uint_eq(strspn(plain, "0123456789 */,-#LW"), strlen(plain));
    }
    ck_assert_int_gt(converted, 2500);
}
END_TEST

static int read_time(char **at) {
    int time = (int) strtol(*at, at, 10) * HOUR;
    time += (int) strtol(*at + 1, at, 10) * MINUTE;
    return **at == ':' ? time + (int) strtol(*at + 1, at, 10) : time;
}

/* Marks the times that "Every 5 minutes from 09:00 to 17:55" claims; false for other wording. */
static bool read_pace(char *at, bool *claimed) {
    if (!text_starts_with(at, "Every "))
        return false;
    int period = (int) strtol(at + strlen("Every"), &at, 10);
    period = MAX(period, 1) * (at[1] == 'h' ? HOUR : at[1] == 'm' ? MINUTE : 1);
    if (text_starts_with(at + 1 + strcspn(at + 1, " "), " of "))
        return false;
    char whole_day[] = "from 00:00 to 23:59:59";
    for (at = strstr(at, "from ") ? at : whole_day; (at = strstr(at, "from "));) {
        at += strlen("from ");
        int time = read_time(&at);
        at += strlen(" to ");
        for (int last = read_time(&at); time <= last; time += period)
            claimed[time] = true;
    }
    return true;
}

START_TEST(described_paces_are_true) {
    random_seed(400);
    for (int compared = 0; compared < 1000;) {
        struct sample sample;
        CLEANUP(schedule_unrefp) struct schedule *schedule = sample_draw(&sample);
        CLEANUP(freep) char *description = schedule ? schedule_describe(schedule) : NULL;
        bool claimed[DAY] = { false };
        if (!description || !read_pace(description, claimed))
            continue;
        compared++;
        for (int time = 0; time < DAY; time++)
            if (claimed[time] != sample_matches_time(&sample, time))
                ck_abort_msg("%s is not \"%s\" at second %d", sample.text, description, time);
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("brute_force");
    TCase *tcase = tcase_create("brute_force");
    ADD_TABLE_TEST(tcase, instants_around_a_change_of_the_clocks, changes);
    tcase_add_test(tcase, days_over_the_years);
    tcase_add_test(tcase, calendar_agrees_with_libc);
    ADD_TABLE_TEST(tcase, longest_gap_agrees_with_a_full_walk, changes);
    tcase_add_test(tcase, plain_cron_means_the_same);
    tcase_add_test(tcase, described_paces_are_true);
    suite_add_tcase(suite, tcase);
    return suite;
}

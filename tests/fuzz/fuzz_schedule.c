/* An expression and, on a second line, a time to start from. */
#include "fuzz/fuzz.h"

#include "base/clock.h"

static const char *const zone_names[] = {
    "UTC", "Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia",
};
static struct zone *zones[COUNT_OF(zone_names)];

void fuzz_setup(void) {
    struct cause cause;
    for (size_t i = 0; i < COUNT_OF(zones); i++)
        REQUIRE(zone_load(zone_names[i], &zones[i], &cause) == 0);
}

static void require_same_instants(const struct schedule *schedule, const char *spelling,
                                  const struct zone *zone, int64_t time) {
    CLEANUP(schedule_unrefp) struct schedule *twin = NULL;
    struct cause cause;
    REQUIRE(schedule_parse(spelling, &twin, &cause) == 0);
    for (int i = 0; i < 4 && time != NEVER; i++) {
        int64_t of_twin = NEVER;
        (void) schedule_next(twin, zone, time, &of_twin);
        time = fuzz_next(schedule, zone, time);
        REQUIRE(time == of_twin);
    }
}

static int64_t read_start(const struct zone *zone, const char *text) {
    int64_t start = 1806195000, again; /* minutes before Europe's clocks go forward */
    struct cause cause;
    /* RFC 3339 has no offsets of odd seconds and no years past 9999, so it is written in UTC. */
    if (text && zone_parse_time(zone, text, &start, &cause) == 0 && start >= 0 &&
        start < INT64_C(250000000000))
        REQUIRE(zone_parse_time(zone, time_format(start, 0).text, &again, &cause) == 0 &&
                again == start);
    return start;
}

void fuzz_one(char *text, size_t size) {
    const struct zone *zone = zones[size % COUNT_OF(zones)];
    const char *expression = strsep(&text, "\n");
    int64_t start = read_start(zone, text);
    CLEANUP(schedule_unrefp) struct schedule *schedule = NULL;
    struct cause cause = { "" };
    if (schedule_parse(expression, &schedule, &cause) < 0) {
        REQUIRE(!schedule && cause.text[0] != '\0');
        return;
    }
    CLEANUP(freep) char *words = schedule_describe(schedule);
    REQUIRE(*words >= 'A' && *words <= 'Z' && !strstr(words, "  ") && !strstr(words, "(null)"));
    CLEANUP(strings_free) struct strings slips = { 0 };
    schedule_find_slips(schedule, &slips);

    /* A schedule that is accepted fires. */
    if (schedule_kind(schedule) == SCHEDULE_CRON)
        REQUIRE(fuzz_next(schedule, zones[0], 0) != NEVER);
    require_same_instants(schedule, schedule_text(schedule), zone, start);
    CLEANUP(freep) char *plain = schedule_as_plain_cron(schedule);
    if (plain)
        require_same_instants(schedule, plain, zone, start);
}
